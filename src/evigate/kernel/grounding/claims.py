"""Typed claims, and all that code alone can tell of them: what they cite, and what they rest on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evigate.kernel.answer import receipts, searches
from evigate.kernel.commands import Claim
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.research import Working
from evigate.kernel.record.result import DeliveredClaim, WithheldClaim
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import admissibility, conflicts
from evigate.kernel.rules.admissibility import gaps_served
from evigate.kernel.step import Step
from evigate.text.sentences import quotes_whole_sentences


@dataclass(eq=False)
class Draft:
    """A claim on its way through the checks. It stands until one of them gives a `reason`."""

    id: str
    claim: Claim
    text: str
    evidence: list[Evidence] = field(default_factory=list)
    proven_by: list[Evidence] = field(default_factory=list)  # the part that its proofs are from
    premises: list[Draft] = field(default_factory=list)
    workings: list[Working] = field(default_factory=list)
    compared: list[conflicts.Comparison] = field(default_factory=list)
    hearsay: bool = False  # it only repeats the user, and settles no gap
    steps: list[str] = field(default_factory=list)  # by which its figures follow from others
    quotes: list[str] = field(default_factory=list)
    is_aside: bool = False  # it states nothing
    reason: str | None = None
    detail: str | None = None

    @property
    def by_code(self) -> bool:
        return self.claim.kind in ("action", "search_report")

    @property
    def answers(self) -> bool:
        says_something = self.claim.kind != "search_report" and not (self.hearsay or self.is_aside)
        return self.reason is None and says_something

    def withhold(self, reason: str, detail: str | None = None) -> None:
        if self.reason is None:
            self.reason, self.detail = reason, detail


def delivered(drafts: Sequence[Draft]) -> list[DeliveredClaim]:
    return [
        DeliveredClaim(
            id=draft.id,
            text=draft.text,
            kind="fact" if draft.claim.kind == "aside" and not draft.is_aside else draft.claim.kind,
            steps=draft.steps,
            quotes=draft.quotes,
            evidence=[cited.id for cited in draft.evidence],
            rests_on=draft.claim.rests_on,
            conditional_on=draft.claim.conditional_on,
        )
        for draft in drafts
        if draft.reason is None
    ]


def withheld(drafts: Sequence[Draft]) -> list[WithheldClaim]:
    return [
        WithheldClaim(text=draft.text, reason=draft.reason, detail=draft.detail)
        for draft in drafts
        if draft.reason
    ]


def drafts_of(step: Step, claims: Sequence[Claim]) -> list[Draft]:
    """Look up what each claim cites and rests on."""
    drafts: list[Draft] = []
    for number, claim in enumerate(_with_calculations(step.state, claims), 1):
        draft = Draft(claim.id or f"claim{number}", claim, claim.text.strip())
        if any(other.id == draft.id for other in drafts):
            draft.withhold("duplicate_claim_id", draft.id)
        for gap in (gap for gap in claim.conditional_on if gap not in step.state.gaps):
            draft.withhold("unknown_gap", gap)
        if claim.kind == "action":
            _bind_receipt(step, draft, drafts)
        elif claim.kind == "search_report":
            _write_report(step.state, draft)
        elif claim.kind == "calculation":
            _bind_calculations(step.state, draft)
        elif not draft.text:
            draft.withhold("empty_claim")
        else:
            _cite(step, draft)
        drafts.append(draft)
    return drafts


def add_receipts(step: Step, drafts: list[Draft]) -> None:
    """What was done is said, whether or not it was claimed."""
    for name, action in step.state.actions.items():
        if action.status == "verified_applied" and not _claimed(name, drafts):
            text = receipts.told(action, step.policy, step.state.language)
            drafts.append(Draft(name, Claim(kind="action", rests_on=[name]), text))


def _claimed(receipt: str, drafts: list[Draft]) -> bool:
    return any(
        draft.claim.kind == "action" and draft.claim.rests_on == [receipt] and not draft.reason
        for draft in drafts
    )


def _bind_receipt(step: Step, draft: Draft, earlier: list[Draft]) -> None:
    state, named = step.state, [*draft.claim.rests_on, *draft.claim.evidence]
    names_one_receipt = len(draft.claim.rests_on) == 1 and not draft.claim.evidence
    action = state.actions.get(named[0]) if names_one_receipt else None
    if not action:
        read = any(name in state.attempts or name in state.evidence for name in named)
        draft.withhold("read_is_not_a_write" if read else "no_receipt")
    elif action.status != "verified_applied":
        draft.withhold("receipt_not_applied", action.status)
    elif receipts.names_another_object(draft.text, action):
        draft.withhold("receipt_for_another_object", named[0])
    elif _claimed(named[0], earlier):
        draft.withhold("receipt_already_claimed", named[0])
    else:
        draft.text = receipts.told(action, step.policy, state.language)


def _write_report(state: State, draft: Draft) -> None:
    attempts = [state.attempts.get(name) for name in draft.claim.rests_on]
    if not attempts or None in attempts:
        draft.withhold("unknown_attempt")
    else:
        draft.text = " ".join(
            searches.attempt_report(made, state.language) for made in attempts if made
        )


def _with_calculations(state: State, claims: Sequence[Claim]) -> Iterator[Claim]:
    """A calculation that only a judgement rests on is shown, and checked, as a claim of its own."""
    stated = {claim.id for claim in claims}
    for claim in claims:
        used = [name for name in claim.rests_on if name in state.calculations]
        is_calculation = used and claim.kind == "fact"
        yield claim.model_copy(update={"kind": "calculation"}) if is_calculation else claim
        for name in (name for name in used if claim.kind == "judgement" and name not in stated):
            stated.add(name)
            yield Claim(
                id=name, kind="calculation", rests_on=[name], conditional_on=claim.conditional_on
            )


def _bind_calculations(state: State, draft: Draft) -> None:
    found = (state.calculations.get(name) for name in draft.claim.rests_on)
    draft.workings = [one.working for one in found if one and one.working]
    if not draft.workings or len(draft.workings) < len(draft.claim.rests_on):
        return draft.withhold("unknown_calculation")
    cited = (operand.evidence or "" for working in draft.workings for operand in working.quoted)
    draft.evidence = [state.evidence[name] for name in dict.fromkeys(cited)]
    if any(_overturned(state, evidence) for evidence in draft.evidence):
        draft.withhold("resolution_overturned")
    return None


def _cite(step: Step, draft: Draft) -> None:
    state = step.state
    for cited in dict.fromkeys(draft.claim.evidence):
        if reason := admissibility.unusable(state, cited):
            draft.withhold(reason, cited)
        else:
            draft.evidence.append(state.evidence[cited])
    settling = {cited for gap in state.gaps.values() if not gap.name for cited in gap.evidence}
    draft.hearsay = draft.claim.kind in ("fact", "aside") and all(
        cited.is_message and cited.id not in settling for cited in draft.evidence
    )


def relied_on(state: State, draft: Draft) -> list[Gap]:
    """The gaps on whose evidence a claim stands."""
    found = []
    for evidence in draft.evidence:
        served = gaps_served(state, evidence.id)
        found += [gap for gap in served if _stands(gap, evidence)] or served
    return found


def other_period(state: State, draft: Draft) -> str | None:
    """When a claim's evidence is in effect, if that is not the time that the run asks about."""
    spans = (
        admissibility.out_of_effect(cited.passage, state.started.as_of) for cited in draft.evidence
    )
    return next(filter(None, spans), None)


def _stands(gap: Gap, evidence: Evidence) -> bool:
    return gap.state == "resolved" and evidence.id not in gap.overturned


def _overturned(state: State, evidence: Evidence) -> bool:
    served = gaps_served(state, evidence.id)
    return bool(served) and all(evidence.id in gap.overturned for gap in served)


def check_dependencies(step: Step, drafts: list[Draft]) -> None:
    """A claim may not outrun a gap that is not resolved, whatever kind it says that it is."""
    state = step.state
    blocking = [gap for gap in state.gaps.values() if gap.critical and not gap.settled]
    for draft in drafts:
        if draft.by_code:
            continue
        for gap in relied_on(state, draft):
            # A dismissed gap that stayed minor was a side question, and its evidence is admissible.
            is_done = gap.state == "resolved" or (gap.state == "dismissed" and not gap.critical)
            if not is_done and gap.id not in draft.claim.conditional_on:
                draft.withhold("depends_on_unresolved_gap", gap.id)
        standing = [cited for cited in draft.evidence if not _overturned(state, cited)]
        if draft.evidence and not standing:
            draft.withhold("resolution_overturned")
        draft.evidence = standing or draft.evidence
        for gap in (gap for gap in blocking if gap.id not in draft.claim.conditional_on):
            if not (draft.reason or draft.is_aside) and _concludes(step, draft, gap):
                draft.withhold("depends_on_unresolved_gap", gap.id)


def _concludes(step: Step, draft: Draft, gap: Gap) -> bool:
    """A source's own advice may be quoted, unless the configuration requires the gap."""
    if draft.claim.kind not in ("fact", "aside"):
        return True
    return bool(gap.name or not is_quotation(draft)) and step.means("advice", draft.text)


def is_picked(state: State, draft: Draft) -> bool:
    """Whether the judge chose these very sentences, and code has found them to be verbatim."""
    picks = (gap.judged[-1] for gap in state.gaps.values() if gap.settled and gap.judged)
    cited = [evidence.id for evidence in draft.evidence]
    return any(
        ([side.evidence], side.text.strip()) == (cited, draft.text)
        for pick in picks
        for side in pick.quoted
    )


def is_quotation(draft: Draft) -> bool:
    texts = [cited.passage.text for cited in draft.evidence if not cited.is_message]
    return bool(quotes_whole_sentences(draft.text, texts))


def withdraw_unfounded(drafts: list[Draft]) -> None:
    """A judgement falls with any of its premises, and claims cannot hold each other up."""
    founded: set[int] = set()
    for _ in drafts:
        for draft in drafts:
            if draft.reason is None and all(id(premise) in founded for premise in draft.premises):
                founded.add(id(draft))
    for draft in drafts:
        if id(draft) not in founded:
            draft.withhold("premise_withheld")
