"""The end of a guarded turn. The agent's words arrive as they are, are mended, cut, or replaced."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.kernel import commands as c
from evigate.kernel.answer import conclusion, receipts, searches
from evigate.kernel.answer.authority import Ground, authority
from evigate.kernel.answer.envelope import envelope_of
from evigate.kernel.answer.phrases import say
from evigate.kernel.answer.render import Renderer
from evigate.kernel.grounding import claims
from evigate.kernel.grounding.claims import Draft
from evigate.kernel.grounding.examination import Sentence, split
from evigate.kernel.grounding.prose import check_prose
from evigate.kernel.grounding.rivals import check_conflicts, compare
from evigate.kernel.grounding.view import View
from evigate.kernel.record import events as e
from evigate.kernel.record.judgement import Judgement
from evigate.kernel.record.policy import in_language
from evigate.kernel.record.research import Difference
from evigate.kernel.record.state import State
from evigate.kernel.rules import writes
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import NeedWait, Step
from evigate.text.json_fields import fields_of
from evigate.text.layout import Layout

CUT_WITH_ANOTHER = "premise_withheld"


def reply(step: Step, command: c.Reply) -> None:
    """Check a reply, and either hand its faults back to the agent or end the run with it."""
    state, policy = step.state, step.policy
    if any(work not in state.model_calls for work in state.leases):
        raise NeedWait
    layout = Layout(command.text)
    split(layout)  # too long a reply is refused before all else
    if command.beside:
        return _remark(step, layout, command.beside)
    if conclusion.overruled_by_safety(step, []):
        return conclusion.conclude(step, c.Conclude())
    view, sentences, drafts = check_prose(step, layout)
    unverified = []
    for sentence, draft in zip(sentences, drafts, strict=True):
        if sentence.is_only_unsure and policy.replies.unverified == "deliver":
            draft.reason = draft.detail = None
            unverified.append(draft)
        elif not draft.reason:
            _meet_rivals(view, sentence, draft)
    check_conflicts(step, drafts)
    can_be_mended = any(draft.reason not in (None, "not_checked") for draft in drafts)
    if can_be_mended and state.used("replies") <= policy.replies.repairs and not command.audit:
        return step.emit(
            e.ClaimsChecked(claims=claims.delivered(drafts), withheld=claims.withheld(drafts))
        )
    kept = _cut(layout, sentences, drafts)
    standing = (
        sentence for sentence, draft in zip(sentences, drafts, strict=True) if not draft.reason
    )
    told = {view.names[at] for sentence in standing for at in sentence.sources}
    writes.drop_unsent(step)
    _close_gaps(step, drafts)
    text = _with_notes(step, kept, drafts, told)
    return _conclude(step, text, drafts, unverified, audited=command.audit)


def _remark(step: Step, layout: Layout, tools: Sequence[str]) -> None:
    """Check what is said beside a call. The turn goes on, so what fails is only left out."""
    state, delivers_unsure = step.state, step.policy.replies.unverified == "deliver"
    _, sentences, drafts = check_prose(step, layout, calling=tools)
    is_held_back = state.flags or any(g.critical and not g.settled for g in state.gaps.values())
    for sentence, draft in zip(sentences, drafts, strict=True):
        if sentence.is_only_unsure and delivers_unsure:
            draft.reason = draft.detail = None
        if sentence.finding.disputes:
            draft.withhold("contradicted", sentence.finding.disputes[0].quote)
        if is_held_back:
            draft.withhold("safety_rule" if state.flags else "depends_on_unresolved_gap")
    text = _cut(layout, sentences, drafts)
    step.emit(
        e.Remarked(text=text, claims=claims.delivered(drafts), withheld=claims.withheld(drafts))
    )


def _meet_rivals(view: View, sentence: Sentence, draft: Draft) -> None:
    """What rests on a document is compared with the others. A judge may have done so as it read."""
    documents = [
        cited
        for cited in draft.evidence
        if cited.fact_type == "general" and cited.attempt and not fields_of(cited.passage.text)
    ]
    compare(view.state, draft, draft.text, documents)
    if (disputes := sentence.finding.disputes) is None:
        return
    disputing = {
        view.names[at.excerpt]: at.quote for at in disputes if 0 <= at.excerpt < len(view.names)
    }
    for number, compared in enumerate(draft.compared):
        differences = [
            Difference(rival=at, sentence=disputing.pop(rival.id))
            for at, rival in enumerate(compared.rivals)
            if rival.id in disputing
        ]
        ruling = Judgement(label="supports", differences=differences)
        draft.compared[number] = compared._replace(ruling=ruling)
    if disputing:  # by evidence to which no rule for conflicts applies
        draft.withhold("contradicted", "; ".join(disputing.values()))


def _cut(layout: Layout, sentences: Sequence[Sentence], drafts: Sequence[Draft]) -> str:
    """Give the reply without what failed, or nothing if the rest cannot stand alone.

    It can stand only if the judge found each failed sentence to be spare.
    """
    rows = list(zip(layout.pieces, sentences, drafts, strict=True))
    gone = {piece for piece, _, draft in rows if draft.reason}
    if not gone:
        return layout.text
    are_spare = all(sentence.finding.is_spare for piece, sentence, _ in rows if piece in gone)
    gone.update(layout.emptied(gone) if are_spare else layout.pieces)
    for piece, _, draft in rows:
        if piece in gone:
            draft.withhold(CUT_WITH_ANOTHER)
    return layout.without(gone) if are_spare else ""


def _with_notes(step: Step, kept: str, drafts: Sequence[Draft], told: set[str]) -> str:
    """Add code's own line for each write that the reply gives no true account of, and for a cut."""
    state, policy = step.state, step.policy
    untold = [
        action
        for action in receipts.final_tries(state, policy)
        if action.requested.id not in told or action.status == "unknown" or not kept
    ]
    notes = [receipts.told(action, policy, state.language, briefly=True) for action in untold]
    notes += receipts.inherited(state)
    reasons = {draft.reason for draft in drafts} - {None}
    closing = []
    if "success_without_receipt" in reasons and not state.actions:
        closing.append(say("lead.not_done", state.language))
    if kept and reasons:
        closing.append(say("reason.claim_withheld", state.language))
    elif not kept and (reasons or not notes):
        own = policy.replies.fallback and in_language(policy.replies.fallback, state.language)
        closing.append(own or say("lead.fallback", state.language))
    if closing:
        fruitless = (
            searches.attempt_report(attempt, state.language)
            for attempt in state.attempts.values()
            if attempt.outcome not in ("admitted", "duplicate")
        )
        closing += dict.fromkeys(fruitless)
    return "\n\n".join(filter(None, [kept, "\n".join(dict.fromkeys(notes)), " ".join(closing)]))


def _close_gaps(step: Step, drafts: Sequence[Draft]) -> None:
    """The guard opened them only so that tools could be called. Each sentence has had its check."""
    state = step.state
    cited = {evidence.id for draft in drafts if not draft.reason for evidence in draft.evidence}
    is_whole = not any(draft.reason for draft in drafts)
    for gap in [gap for gap in state.gaps.values() if gap.origin == "proposed" and not gap.settled]:
        if used := [evidence.id for evidence in state.admitted_for(gap) if evidence.id in cited]:
            move(step, gap, "resolve", evidence=used)
        elif is_whole or state.admitted_for(gap):
            move(step, gap, "dismiss", note="The reply needed none of it.")
    conclusion.stop_open_gaps(step)


def _conclude(
    step: Step, text: str, drafts: list[Draft], unsure: list[Draft], *, audited: bool
) -> None:
    unverified = [draft for draft in unsure if not draft.reason]
    verified = [draft for draft in drafts if draft not in unverified]
    own = {
        "in_own_words": any(not draft.reason for draft in drafts),
        "unverified_claims": len(unverified),
        "audited": audited,
        "no_question": False,
    }
    envelope = envelope_of(step, verified).model_copy(update=own)
    outcome, grounds = authority(envelope, step.policy)
    renderer = Renderer(step, drafts)
    if _is_overruled(step.state, grounds):
        for draft in drafts:
            draft.withhold("safety_rule" if step.state.flags else "depends_on_unresolved_gap")
        renderer, verified, unverified = Renderer(step, drafts), drafts, []
        text = renderer.text(outcome, grounds)
    step.emit(
        e.Concluded(
            outcome=outcome,
            reasons=[renderer.reason(ground) for ground in grounds],
            envelope=envelope.model_dump(mode="json", exclude={"facts"}),
            claims=claims.delivered(verified),
            unverified=claims.delivered(unverified),
            withheld=claims.withheld(drafts),
            text=text,
            cited=[evidence.id for evidence in renderer.cited],
        )
    )


def _is_overruled(state: State, grounds: Sequence[Ground]) -> bool:
    """By more than that nothing was left to say, or that an earlier turn's write is still unknown."""
    return any(
        ground.outcome != "ALLOW_DEGRADED"
        and ground.code != "no_supported_claim"
        and ground.subject not in state.inherited
        for ground in grounds
    )
