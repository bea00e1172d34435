"""Grounding: which claims the record supports. One that fails is withheld whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evigate.kernel.answer import receipts, reports
from evigate.kernel.commands import Claim
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Judgement, Query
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
    usable: list[Evidence] = field(default_factory=list)  # of the right type for what it says
    premises: list[Draft] = field(default_factory=list)
    workings: list[Working] = field(default_factory=list)
    compared: list[conflicts.Comparison] = field(default_factory=list)
    hearsay: bool = False  # it only repeats the user, and settles no gap
    steps: list[str] = field(default_factory=list)  # by which its figures follow from others
    users_figures: list[str] = field(default_factory=list)
    is_aside: bool = False  # it states nothing
    query: Query | None = None
    judgement: Judgement | None = None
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
            id=each.id,
            text=each.text,
            kind="fact" if each.claim.kind == "aside" and not each.is_aside else each.claim.kind,
            steps=each.steps,
            evidence=[cited.id for cited in each.evidence],
            rests_on=each.claim.rests_on,
            conditional_on=each.claim.conditional_on,
        )
        for each in drafts
        if each.reason is None
    ]


def withheld(drafts: Sequence[Draft]) -> list[WithheldClaim]:
    return [
        WithheldClaim(text=d.text, reason=d.reason, detail=d.detail) for d in drafts if d.reason
    ]


def draft(step: Step, claims: Sequence[Claim]) -> list[Draft]:
    """Look up what each claim cites and rests on."""
    drafts: list[Draft] = []
    for number, claim in enumerate(_with_calculations(step.state, claims), 1):
        each = Draft(claim.id or f"claim{number}", claim, claim.text.strip())
        if any(other.id == each.id for other in drafts):
            each.withhold("duplicate_claim_id", each.id)
        for gap in (gap for gap in claim.conditional_on if gap not in step.state.gaps):
            each.withhold("unknown_gap", gap)
        if claim.kind == "action":
            _bind_receipt(step, each, drafts)
        elif claim.kind == "search_report":
            _write_report(step.state, each)
        elif claim.kind == "calculation":
            _bind_calculations(step.state, each)
        elif not each.text:
            each.withhold("empty_claim")
        elif claim.kind == "aside" and not step.means("statement", each.text):
            each.is_aside = True
        else:
            _cite(step, each)
        drafts.append(each)
    return drafts


def add_receipts(step: Step, drafts: list[Draft]) -> None:
    """What was done is said, whether or not it was claimed."""
    for name, action in step.state.actions.items():
        if action.status == "verified_applied" and not _claimed(name, drafts):
            text = receipts.told(action, step.policy, step.state.language)
            drafts.append(Draft(name, Claim(kind="action", rests_on=[name]), text))


def _claimed(receipt: str, drafts: list[Draft]) -> bool:
    return any(
        d.claim.kind == "action" and d.claim.rests_on == [receipt] and not d.reason for d in drafts
    )


def _bind_receipt(step: Step, each: Draft, earlier: list[Draft]) -> None:
    state, named = step.state, [*each.claim.rests_on, *each.claim.evidence]
    action = state.actions.get(named[0]) if named == each.claim.rests_on[:1] != [] else None
    if not action:
        read = any(name in state.attempts or name in state.evidence for name in named)
        each.withhold("read_is_not_a_write" if read else "no_receipt")
    elif action.status != "verified_applied":
        each.withhold("receipt_not_applied", action.status)
    elif receipts.names_another_object(each.text, action):
        each.withhold("receipt_for_another_object", named[0])
    elif _claimed(named[0], earlier):
        each.withhold("receipt_already_claimed", named[0])
    else:
        each.text = receipts.told(action, step.policy, state.language)


def _write_report(state: State, each: Draft) -> None:
    attempts = [state.attempts.get(name) for name in each.claim.rests_on]
    if not attempts or None in attempts:
        each.withhold("unknown_attempt")
    else:
        each.text = " ".join(reports.attempt_report(a, state.language) for a in attempts if a)


def _with_calculations(state: State, claims: Sequence[Claim]) -> Iterator[Claim]:
    """A calculation that only a judgement rests on is shown, and checked, as a claim of its own."""
    stated = {claim.id for claim in claims}
    for claim in claims:
        used = [name for name in claim.rests_on if name in state.calculations]
        for name in (name for name in used if claim.kind == "judgement" and name not in stated):
            stated.add(name)
            yield Claim(
                id=name, kind="calculation", rests_on=[name], conditional_on=claim.conditional_on
            )
        yield (
            claim.model_copy(update={"kind": "calculation"})
            if used and claim.kind == "fact"
            else claim
        )


def _bind_calculations(state: State, each: Draft) -> None:
    found = (state.calculations.get(name) for name in each.claim.rests_on)
    each.workings = [one.working for one in found if one and one.working]
    if not each.workings or len(each.workings) < len(each.claim.rests_on):
        return each.withhold("unknown_calculation")
    cited = (operand.evidence or "" for working in each.workings for operand in working.quoted)
    each.evidence = [state.evidence[name] for name in dict.fromkeys(cited)]
    if any(_overturned(state, evidence) for evidence in each.evidence):
        each.withhold("resolution_overturned")
    return None


def _cite(step: Step, each: Draft) -> None:
    state = step.state
    for cited in dict.fromkeys(each.claim.evidence):
        if reason := admissibility.unusable(state, cited):
            each.withhold(reason, cited)
        else:
            each.evidence.append(state.evidence[cited])
    settling = {cited for gap in state.gaps.values() if not gap.name for cited in gap.evidence}
    each.hearsay = each.claim.kind in ("fact", "aside") and all(
        cited.is_message and cited.id not in settling for cited in each.evidence
    )


def relied_on(state: State, each: Draft) -> list[Gap]:
    """The gaps on whose evidence a claim stands."""
    found = []
    for evidence in each.evidence:
        served = gaps_served(state, evidence.id)
        found += [gap for gap in served if _stands(gap, evidence)] or served
    return found


def other_period(state: State, each: Draft) -> str | None:
    """When a claim's evidence is in effect, if that is not the time that the run asks about."""
    spans = (
        admissibility.out_of_effect(cited.passage, state.started.as_of) for cited in each.evidence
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
    for each in drafts:
        if each.by_code:
            continue
        for gap in relied_on(state, each):
            # A dismissed gap that stayed minor was a side question, and its evidence is admissible.
            is_done = gap.state == "resolved" or (gap.state == "dismissed" and not gap.critical)
            if not is_done and gap.id not in each.claim.conditional_on:
                each.withhold("depends_on_unresolved_gap", gap.id)
        standing = [cited for cited in each.evidence if not _overturned(state, cited)]
        if each.evidence and not standing:
            each.withhold("resolution_overturned")
        each.evidence = standing or each.evidence
        for gap in (gap for gap in blocking if gap.id not in each.claim.conditional_on):
            if not each.reason and _concludes(step, each, gap):
                each.withhold("depends_on_unresolved_gap", gap.id)


def _concludes(step: Step, draft: Draft, gap: Gap) -> bool:
    """A source's own advice may be quoted, unless the configuration requires the gap."""
    if draft.claim.kind not in ("fact", "aside"):
        return True
    return bool(gap.name or not is_quotation(draft)) and step.means("advice", draft.text)


def is_picked(state: State, each: Draft) -> bool:
    """Whether the judge chose these very sentences, and code has found them to be verbatim."""
    picks = (gap.judged[-1] for gap in state.gaps.values() if gap.settled and gap.judged)
    cited = [evidence.id for evidence in each.evidence]
    return any(
        ([side.evidence], side.text.strip()) == (cited, each.text)
        for pick in picks
        for side in pick.quoted
    )


def is_quotation(each: Draft) -> bool:
    texts = [cited.passage.text for cited in each.evidence if not cited.is_message]
    return bool(quotes_whole_sentences(each.text, texts))


def withdraw_unfounded(drafts: list[Draft]) -> None:
    """A judgement falls with any of its premises, and claims cannot hold each other up."""
    founded: set[int] = set()
    for _ in drafts:
        for each in drafts:
            if each.reason is None and all(id(premise) in founded for premise in each.premises):
                founded.add(id(each))
    for each in drafts:
        if id(each) not in founded:
            each.withhold("premise_withheld")
