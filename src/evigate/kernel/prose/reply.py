"""The end of a guarded turn. The agent's words arrive as they are, less what failed."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.kernel import commands as c
from evigate.kernel.answer import claims, conclusion, reports
from evigate.kernel.answer.authority import Ground, authority
from evigate.kernel.answer.envelope import envelope_of
from evigate.kernel.answer.phrases import say
from evigate.kernel.answer.render import Renderer
from evigate.kernel.prose import writes
from evigate.kernel.prose.sentences import Sentence, examined
from evigate.kernel.record import events as e
from evigate.kernel.rules import actions
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import NeedWait, Refuse, Step
from evigate.text.layout import Layout

MAX_SENTENCES = 300


def reply(step: Step, command: c.Reply) -> None:
    state, policy = step.state, step.policy
    if any(work not in state.model_calls for work in state.leases):
        raise NeedWait
    layout = Layout(command.text)
    if len(layout.pieces) > MAX_SENTENCES:
        raise Refuse("too_long", f"a reply has at most {MAX_SENTENCES} sentences; shorten it")
    if conclusion.overruled_by_safety(step, []):
        return conclusion.conclude(step, c.Conclude())
    sentences = examined(step, layout)
    drafts = [sentence.draft for sentence in sentences]
    may_repair = state.used("replies") <= policy.replies.repairs and not command.audit
    if may_repair and any(draft.reason for draft in drafts):
        return step.emit(
            e.ClaimsChecked(claims=claims.delivered(drafts), withheld=claims.withheld(drafts))
        )
    actions.drop_unsent(step)
    _close_gaps(step, sentences)
    return _conclude(step, layout, sentences, audited=command.audit)


def _close_gaps(step: Step, sentences: Sequence[Sentence]) -> None:
    """The guard opened them only so that tools could be called. Each sentence has had its check."""
    state = step.state
    cited = {each.id for x in sentences if not x.draft.reason for each in x.draft.evidence}
    is_whole = not any(sentence.draft.reason for sentence in sentences)
    for gap in [gap for gap in state.gaps.values() if gap.origin == "proposed" and not gap.settled]:
        if used := [each.id for each in state.admitted_for(gap) if each.id in cited]:
            move(step, gap, "resolve", evidence=used)
        elif is_whole or state.admitted_for(gap):
            move(step, gap, "dismiss", note="The reply needed none of it.")
    conclusion.stop_open_gaps(step)


def _conclude(step: Step, layout: Layout, sentences: Sequence[Sentence], *, audited: bool) -> None:
    drafts = [sentence.draft for sentence in sentences]
    standing = [sentence for sentence in sentences if not sentence.draft.reason]
    unverified = [sentence.draft for sentence in standing if sentence.is_unverified]
    verified = [draft for draft in drafts if draft not in unverified]
    gone = [sentence.piece for sentence in sentences if sentence.draft.reason]
    kept = layout.without(gone) if gone else layout.text
    own = {"in_own_words": bool(standing), "unverified_claims": len(unverified), "audited": audited}
    envelope = envelope_of(step, verified).model_copy(update=own | {"no_question": False})
    outcome, grounds = authority(envelope, step.policy)
    renderer = Renderer(step, drafts)
    notes = writes.untold(step, kept, {name for x in standing for name in x.receipts})
    if outcome in ("AUTO", "ALLOW_DEGRADED") or not _is_overruled(grounds):
        text = "\n\n".join(
            filter(None, [kept, "\n".join(notes), *_left_out(step, sentences, notes)])
        )
    else:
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
            cited=[each.id for each in renderer.cited],
        )
    )


def _is_overruled(grounds: Sequence[Ground]) -> bool:
    """By more than that nothing was left to say."""
    return any(x.outcome != "ALLOW_DEGRADED" and x.code != "no_supported_claim" for x in grounds)


def _left_out(step: Step, sentences: Sequence[Sentence], notes: Sequence[str]) -> list[str]:
    """That something is missing, and each look-up that showed nothing. Never what it was."""
    state = step.state
    reasons = [sentence.draft.reason for sentence in sentences]
    if sentences and not any(reasons):
        return []
    lines = [
        say("reason.claim_withheld" if None in reasons or notes else "lead.ABSTAIN", state.language)
    ]
    if "success_without_receipt" in reasons and not state.actions:
        lines.insert(0, say("lead.not_done", state.language))
    empty = (x for x in state.attempts.values() if x.outcome not in ("admitted", "duplicate"))
    lines += dict.fromkeys(reports.attempt_report(attempt, state.language) for attempt in empty)
    return [" ".join(lines)] if sentences or not notes else []
