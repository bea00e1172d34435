"""Whether a claim's evidence supports it: first by code, and then by a judge."""

from __future__ import annotations

from evigate.kernel.answer import reports, workings
from evigate.kernel.answer.claims import (
    Draft,
    is_picked,
    is_quotation,
    relied_on,
    withdraw_unfounded,
)
from evigate.kernel.answer.phrases import say
from evigate.kernel.record.events import SuccessWordingSeen
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import DROPPED_CONDITION, Excerpt, Judgement, Query
from evigate.kernel.record.state import State
from evigate.kernel.rules import conflicts, figures
from evigate.kernel.rules.admissibility import gaps_served
from evigate.kernel.rules.grounding import all_it_says, ungrounded_figures, usable_evidence
from evigate.kernel.step import Step, meaning_of
from evigate.text.dates import find_dates
from evigate.text.figures import Figure
from evigate.text.quantities import unsupported_quantities
from evigate.text.script import addresses_reader, language_of, mentions, speaks_of_self
from evigate.text.sentences import sentences
from evigate.text.terms import terms


def check_support(step: Step, drafts: list[Draft], *, with_rivals: bool = True) -> None:
    """All that needs a judge goes in one batch: support, and the comparison with other evidence."""
    state = step.state
    for each in sorted(drafts, key=lambda each: each.claim.kind == "judgement"):
        if each.by_code or each.reason:
            continue
        if each.claim.kind == "judgement":
            _prepare_judgement(step, each, drafts)
        elif each.claim.kind == "calculation":
            _prepare_calculation(step, each)
        elif each.is_aside:
            _prepare_aside(state, each, drafts)
        else:
            _prepare_fact(step, each, drafts)
        if each.reason in (None, "fact_type_incompatible") and each.text == each.claim.text.strip():
            _check_wording(step, each)
    standing = [each for each in drafts if not each.reason]
    asked = [(each, each.query) for each in standing if each.query]
    compared = [
        one.query for each in standing for one in each.compared if with_rivals and not one.ruling
    ]
    judgements = step.judge([*(query for _, query in asked), *compared], final=True)
    for (each, query), judgement in zip(asked, judgements, strict=False):
        _take_judgement(state, each, query, judgement)
    withdraw_unfounded(drafts)


def _check_wording(step: Step, draft: Draft) -> None:
    """What no evidence can support. It is the more telling reason, so it replaces any other."""
    if is_quotation(draft):
        return
    reading = step.reading(meaning_of("success", draft.text))
    boasts = bool(step.policy.actions) if reading is None else reading
    if boasts and step.policy.success_wording == "audit":
        step.emit(SuccessWordingSeen(text=draft.text))
    if boasts and step.policy.success_wording == "block":
        draft.reason = "success_without_receipt"
    elif blind := reassures_blindly(step, draft):
        draft.reason, draft.detail = "absence_is_not_evidence", blind


def reassures_blindly(step: Step, each: Draft) -> str | None:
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
    elif any(not cited.is_message and cited not in each.usable for cited in each.evidence):
        each.withhold("fact_type_incompatible", "the user's own evidence does not say this")
    else:
        reason = "contradicted" if judgement.label == "contradicts" else "not_supported"
        reason = DROPPED_CONDITION if judgement.cause == DROPPED_CONDITION else reason
        each.withhold(reason, "; ".join(judgement.missing) or None)


def check_conflicts(step: Step, drafts: list[Draft]) -> None:
    for each in (each for each in drafts if not each.reason):
        for one in each.compared:
            ruling = one.ruling or step.judge([one.query], final=True)[0]
            if problem := conflicts.weigh(step, one, ruling):
                each.withhold(*problem)
    withdraw_unfounded(drafts)


def compare(state: State, each: Draft, statement: str, cited: list[Evidence]) -> None:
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
        compare(state, each, operand.sentence or "", [state.evidence[operand.evidence or ""]])
    if foreign := workings.foreign_figures(each.text, each.workings):
        each.withhold("figure_not_in_evidence", ", ".join(foreign))
    elif each.text and step.reading(meaning_of("advice", each.text)):
        each.withhold("not_supported", "a calculation gives no advice")
    elif not each.text:
        each.text = _in_words(state, each)
    elif state.model_driven:
        stated = [Excerpt(text=_in_words(state, each))]
        each.query = Query(op="follows", statement=each.text, excerpts=stated)


def _prepare_fact(step: Step, draft: Draft, drafts: list[Draft]) -> None:
    state = step.state
    if not draft.evidence:
        return draft.withhold("no_evidence")
    if is_picked(state, draft):
        return compare(state, draft, draft.text, draft.evidence)
    is_reworded = not is_quotation(draft)
    if is_reworded:
        sourced = [cited for cited in draft.evidence if not cited.is_message]
        _account_for_figures(state, draft, drafts, sourced)
        if draft.reason and len(sourced) < len(draft.evidence):
            draft.reason = draft.detail = None
            _account_for_figures(state, draft, drafts, draft.evidence)
    draft.usable = [cited for cited in draft.evidence if _may_support(step, cited, draft)]
    if not draft.usable:
        draft.reason, draft.detail = "fact_type_incompatible", None
    elif is_reworded and len(draft.usable) < len(draft.evidence) and not draft.reason:
        _account_for_figures(state, draft, drafts, draft.usable)
        if draft.reason and all(cited.is_message for cited in draft.usable):
            draft.reason, draft.detail = "fact_type_incompatible", None
    if draft.reason:
        return None
    is_dated = is_reworded and any(find_dates(draft.text))
    excerpts = list(map(_dated if is_dated else Excerpt.of, draft.usable))
    draft.query = Query(op="supports", statement=draft.text, excerpts=excerpts)
    if is_reworded:
        others = [other.text for other in drafts if other is not draft and not other.by_code]
        at = drafts.index(draft)
        told = {
            "question": state.started.question,
            "claims": others[max(0, at - 3) : at + 3],
            "checked": [*draft.steps, *draft.users_figures],
        }
        draft.query = draft.query.model_copy(update=told)
    return compare(state, draft, draft.text, draft.usable)


def _dated(evidence: Evidence) -> Excerpt:
    """A claim may say since when its source holds, which the source's text does not."""
    excerpt, since = Excerpt.of(evidence), evidence.passage.effective_from
    if since is None or since in excerpt.text:
        return excerpt
    lead = say("since", language_of(excerpt.text), date=since)
    return excerpt.model_copy(update={"context": f"{excerpt.context} {lead}".strip()})


def _account_for_figures(
    state: State, draft: Draft, drafts: list[Draft], cited: list[Evidence]
) -> None:
    sources = [said for evidence in cited for said in all_it_says(evidence)]
    found = figures.account(state, draft.text, sources)
    if found.missing:
        found = figures.account(state, draft.text, sources, _stated_beside(draft, drafts))
    draft.steps, draft.users_figures = found.steps, found.users_own
    if found.missing:
        draft.withhold("figure_not_in_evidence", ", ".join(found.missing))


def _stated_beside(draft: Draft, drafts: list[Draft]) -> list[Figure]:
    """The supported figures of the other claims, the nearest first."""
    at, found = drafts.index(draft), []
    for _, other in sorted(enumerate(drafts), key=lambda pair: abs(pair[0] - at + 0.5)):
        if other is not draft and not other.reason and other.evidence:
            sources = [said for evidence in other.evidence for said in all_it_says(evidence)]
            unsourced = [] if other.steps else unsupported_quantities(other.text, sources)
            found += figures.stated_figures(other.text, but=unsourced)
    return found


def _may_support(step: Step, evidence: Evidence, draft: Draft) -> bool:
    """General knowledge says nothing of this user, and the user's word is not general knowledge."""
    if evidence.is_message:
        return evidence.asked is not None or step.means("about_user", draft.text)
    if evidence.fact_type != "general" or is_quotation(draft):
        return True
    # A rule may be applied to the user's own figure, and a text may be written to its reader.
    applies = draft.users_figures or draft.steps or _is_written_to_reader(evidence, draft)
    if applies or (reading := step.reading(meaning_of("about_user", draft.text))) is False:
        return True
    # "You can carry 8 kg" may be about this user. If they asked about themselves, it is the answer.
    return (
        reading is None
        and speaks_of_self(step.state.started.question)
        and addresses_reader(draft.text)
    )


def is_of_the_right_type(step: Step, cited: list[Evidence], draft: Draft) -> bool:
    return any(_may_support(step, evidence, draft) for evidence in cited)


def _is_written_to_reader(evidence: Evidence, draft: Draft) -> bool:
    """In the sentence that is closest to the claim."""
    wanted = set(terms(draft.text))
    parts = sentences(evidence.passage.text)
    closest = max(parts, key=lambda part: len(wanted.intersection(terms(part.text))), default=None)
    return bool(closest and addresses_reader(closest.text))


def _prepare_aside(state: State, draft: Draft, drafts: list[Draft]) -> None:
    """It needs no evidence, but a figure in it has to come from somewhere."""
    _account_for_figures(state, draft, drafts, usable_evidence(state))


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
    cited = (evidence for premise in each.premises for evidence in premise.evidence)
    topics = "; ".join(dict.fromkeys(filter(None, (x.passage.context for x in cited))))
    stated = [figure for ground in grounds for figure in figures.stated_figures(ground)]
    found = figures.account(state, each.text, grounds, stated)
    each.steps = found.steps
    knows_user = found.users_own or _knows_user(each, set())
    if not each.premises:
        each.withhold("no_premises")
    elif found.missing:
        each.withhold("figure_not_in_evidence", ", ".join(found.missing))
    elif not knows_user and _speaks_of_user(step, each.text):
        each.withhold("fact_type_incompatible")
    each.query = Query(
        op="follows",
        question=state.started.question,
        statement=each.text,
        excerpts=[Excerpt(text=ground, context=topics) for ground in grounds],
        checked=[*found.steps, *found.users_own],
    )


def _speaks_of_user(step: Step, judgement: str) -> bool:
    """It may add no fact in any case, so a doubt counts only where it addresses the user."""
    reading = step.reading(meaning_of("about_user", judgement))
    return addresses_reader(judgement) if reading is None else reading


def _knows_user(each: Draft, seen: set[str]) -> bool:
    if any(cited.fact_type == "user" for cited in each.evidence) and not each.premises:
        return True
    return any(_knows_user(p, seen | {each.id}) for p in each.premises if p.id not in seen)


def narrow_citations(drafts: list[Draft]) -> None:
    """Keep the evidence that the judge pointed to, where that holds all the claim's figures."""
    for each in drafts:
        if each.reason is None and each.judgement and each.claim.kind in ("fact", "aside"):
            usable = each.usable
            named = [cited for at, cited in enumerate(usable) if at in each.judgement.excerpts]
            each.evidence = named if named and not ungrounded_figures(each.text, named) else usable
