"""Grounding: which claims the record supports. One that fails is withheld whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evigate.kernel.answer import receipts, reports, workings
from evigate.kernel.commands import Claim
from evigate.kernel.record.events import SuccessWordingSeen
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt, Judgement, Query
from evigate.kernel.record.research import Working
from evigate.kernel.record.result import DeliveredClaim, WithheldClaim
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import admissibility, conflicts
from evigate.kernel.rules.admissibility import gaps_served
from evigate.kernel.rules.grounding import ungrounded_figures
from evigate.kernel.step import Step
from evigate.text.figures import unsupported_parts, without_names
from evigate.text.script import mentions
from evigate.text.sentences import quotes_whole_sentences


@dataclass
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
    query: Query | None = None
    judgement: Judgement | None = None
    reason: str | None = None
    detail: str | None = None

    @property
    def by_code(self) -> bool:
        return self.claim.kind in ("action", "search_report")

    @property
    def answers(self) -> bool:
        return self.reason is None and self.claim.kind != "search_report" and not self.hearsay

    def withhold(self, reason: str, detail: str | None = None) -> None:
        if self.reason is None:
            self.reason, self.detail = reason, detail


def delivered(drafts: Sequence[Draft]) -> list[DeliveredClaim]:
    return [
        DeliveredClaim(
            id=each.id,
            text=each.text,
            kind=each.claim.kind,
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
    each.hearsay = each.claim.kind == "fact" and all(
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
            if gap.state != "resolved" and gap.id not in each.claim.conditional_on:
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
    if draft.claim.kind != "fact":
        return True
    return bool(gap.name or not _is_quotation(draft)) and step.means("advice", draft.text)


def is_picked(state: State, each: Draft) -> bool:
    """Whether the judge chose these very sentences, and code has found them to be verbatim."""
    picks = (gap.judged[-1] for gap in state.gaps.values() if gap.settled and gap.judged)
    cited = [evidence.id for evidence in each.evidence]
    return any(
        ([side.evidence], side.text.strip()) == (cited, each.text)
        for pick in picks
        for side in pick.quoted
    )


def _is_quotation(each: Draft) -> bool:
    texts = [cited.passage.text for cited in each.evidence if not cited.is_message]
    return bool(quotes_whole_sentences(each.text, texts))


def check_support(step: Step, drafts: list[Draft], *, compare: bool = True) -> None:
    """All that needs a judge goes in one batch: support, and the comparison with other evidence."""
    state = step.state
    for each in sorted(drafts, key=lambda each: each.claim.kind == "judgement"):
        if each.by_code or each.reason:
            continue
        if each.claim.kind == "judgement":
            _prepare_judgement(step, each, drafts)
        elif each.claim.kind == "calculation":
            _prepare_calculation(step, each)
        else:
            _prepare_fact(step, each)
        if each.reason in (None, "fact_type_incompatible") and each.text == each.claim.text.strip():
            _check_wording(step, each)
    standing = [each for each in drafts if not each.reason]
    asked = [(each, each.query) for each in standing if each.query]
    compared = [
        one.query for each in standing for one in each.compared if compare and not one.ruling
    ]
    judgements = step.judge([*(query for _, query in asked), *compared], final=True)
    for (each, query), judgement in zip(asked, judgements, strict=False):
        _take_judgement(state, each, query, judgement)
    withdraw_unfounded(drafts)


def _check_wording(step: Step, draft: Draft) -> None:
    """What no evidence can support. It is the more telling reason, so it replaces any other."""
    if _is_quotation(draft):
        return
    boasts = step.means("success", draft.text)
    if boasts and step.policy.success_wording == "audit":
        step.emit(SuccessWordingSeen(text=draft.text))
    if boasts and step.policy.success_wording == "block":
        draft.reason = "success_without_receipt"
    elif blind := _reassures_blindly(step, draft):
        draft.reason, draft.detail = "absence_is_not_evidence", blind


def _reassures_blindly(step: Step, each: Draft) -> str | None:
    """The attempt that showed nothing, where a claim takes that to mean that all is well."""
    state = step.state
    seen = {a.started.source for a in state.attempts.values() if a.outcome == "admitted"}
    for name, attempt in state.attempts.items():
        source = attempt.started.source
        meant = name in each.claim.rests_on or (source not in seen and mentions(each.text, source))
        if meant and attempt.outcome not in ("admitted", "duplicate"):
            return name if step.means("all_is_well", each.text) else None
    return None


def _take_judgement(state: State, each: Draft, query: Query, judgement: Judgement) -> None:
    each.judgement = judgement
    if judgement.label == "supports":
        return
    if each.workings:  # the figures are the runtime's own, and can do without the model's words
        each.text = _in_words(state, each)
    elif judgement.label == "unchecked":
        each.withhold("not_checked", judgement.cause)
    elif len(query.excerpts) < len(each.evidence):
        each.withhold("fact_type_incompatible", "the user's own evidence does not say this")
    else:
        reason = "contradicted" if judgement.label == "contradicts" else "not_supported"
        each.withhold(reason, "; ".join(judgement.missing) or None)


def check_conflicts(step: Step, drafts: list[Draft]) -> None:
    for each in (each for each in drafts if not each.reason):
        for one in each.compared:
            ruling = one.ruling or step.judge([one.query], final=True)[0]
            if problem := conflicts.weigh(step, one, ruling):
                each.withhold(*problem)
    withdraw_unfounded(drafts)


def _compare(state: State, each: Draft, statement: str, cited: list[Evidence]) -> None:
    served = [
        gap for gap in relied_on(state, each) if any(gap in gaps_served(state, x.id) for x in cited)
    ]
    # Of the gaps that hold it, the one that it resolved says what it is about, and as of when.
    served.sort(key=lambda gap: not any(evidence.id in gap.evidence for evidence in cited))
    if served and (compared := conflicts.comparison(state, served[0], statement, cited)):
        each.compared.append(compared)


def _in_words(state: State, each: Draft) -> str:
    return " ".join(workings.in_words(working, state.language) for working in each.workings)


def _prepare_calculation(step: Step, each: Draft) -> None:
    state = step.state
    for operand in (operand for working in each.workings for operand in working.quoted):
        _compare(state, each, operand.sentence or "", [state.evidence[operand.evidence or ""]])
    if figures := workings.foreign_figures(each.text, each.workings):
        each.withhold("figure_not_in_evidence", ", ".join(figures))
    elif each.text and step.means("advice", each.text):
        each.withhold("not_supported", "a calculation gives no advice")
    elif not each.text:
        each.text = _in_words(state, each)
    elif state.model_driven:
        stated = [Excerpt(text=_in_words(state, each))]
        each.query = Query(op="follows", statement=each.text, excerpts=stated)


def _prepare_fact(step: Step, each: Draft) -> None:
    state = step.state
    if not each.evidence:
        return each.withhold("no_evidence")
    if is_picked(state, each):
        return _compare(state, each, each.text, each.evidence)
    each.usable = usable = [cited for cited in each.evidence if _may_support(step, cited, each)]
    if not usable:
        return each.withhold("fact_type_incompatible")
    if figures := ungrounded_figures(without_names(each.text, state.started.question), usable):
        return each.withhold("figure_not_in_evidence", ", ".join(figures))
    each.query = Query(op="supports", statement=each.text, excerpts=list(map(Excerpt.of, usable)))
    return _compare(state, each, each.text, usable)


def _may_support(step: Step, evidence: Evidence, draft: Draft) -> bool:
    """General knowledge says nothing of this user, and the user's word is not general knowledge."""
    if evidence.is_message:
        return evidence.asked is not None or step.means("about_user", draft.text)
    if evidence.fact_type != "general" or _is_quotation(draft):
        return True
    return not step.means("about_user", draft.text)


def _prepare_judgement(step: Step, each: Draft, drafts: list[Draft]) -> None:
    state = step.state
    each.evidence = []  # it rests on claims; a citation of its own would go unchecked
    by_id = {other.id: other for other in reversed(drafts)}
    grounds: list[str] = []
    for name in each.claim.rests_on:
        if name in by_id:
            each.premises.append(by_id[name])
            grounds.append(by_id[name].text)
        elif name in state.attempts:
            grounds.append(reports.attempt_report(state.attempts[name], state.language))
        else:
            each.withhold("unknown_premise", name)
    if not each.premises:
        each.withhold("no_premises")
    elif figures := unsupported_parts(each.text, grounds):
        each.withhold("figure_not_in_evidence", ", ".join(figures))
    elif not _knows_user(each, set()) and step.means("about_user", each.text):
        each.withhold("fact_type_incompatible")
    each.query = Query(
        op="follows", statement=each.text, excerpts=[Excerpt(text=t) for t in grounds]
    )


def _knows_user(each: Draft, seen: set[str]) -> bool:
    if any(cited.fact_type == "user" for cited in each.evidence) and not each.premises:
        return True
    return any(_knows_user(p, seen | {each.id}) for p in each.premises if p.id not in seen)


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


def narrow_citations(drafts: list[Draft]) -> None:
    """Keep the evidence that the judge pointed to, where that holds all the claim's figures."""
    for each in drafts:
        if each.reason is None and each.judgement and each.claim.kind == "fact":
            usable = each.usable
            named = [cited for at, cited in enumerate(usable) if at in each.judgement.excerpts]
            each.evidence = named if named and not ungrounded_figures(each.text, named) else usable
