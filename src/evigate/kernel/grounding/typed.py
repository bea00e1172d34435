"""Put typed claims through the one check. Each may rest only on what it cites."""

from __future__ import annotations

from evigate.kernel.answer import searches, workings
from evigate.kernel.grounding.claims import Draft, is_picked, withdraw_unfounded
from evigate.kernel.grounding.examination import Sentence, examine
from evigate.kernel.grounding.rivals import compare
from evigate.kernel.grounding.view import View
from evigate.kernel.record.judgement import Excerpt, Statement
from evigate.kernel.record.state import State
from evigate.kernel.step import Step
from evigate.text.sentences import LIST_MARKER


def check_support(step: Step, drafts: list[Draft], *, with_rivals: bool = True) -> None:
    """Withhold each claim that its evidence does not support.

    All that needs a judge goes in one batch: the claims, and their comparison with other evidence.
    """
    state, view = step.state, View(step.state, step.policy)
    asked: dict[Draft, Sentence] = {}
    for draft in sorted(drafts, key=lambda draft: draft.claim.kind == "judgement"):
        if not (draft.by_code or draft.reason) and (sentence := _sentence(view, draft, drafts)):
            asked[draft] = sentence
    view.add_fruitless_searches()
    standing = [draft for draft in drafts if draft in asked and not draft.reason]
    comparisons = [
        compared.query
        for draft in drafts
        for compared in draft.compared
        if with_rivals and not (draft.reason or compared.ruling)
    ]
    examine(step, view, [asked[draft] for draft in standing], state.started.question, comparisons)
    for draft in standing:
        _take_finding(view, draft, asked[draft])
    withdraw_unfounded(drafts)


def _sentence(view: View, draft: Draft, drafts: list[Draft]) -> Sentence | None:
    """Make the sentence to examine. None if code has settled the claim."""
    state = view.state
    if draft.claim.kind == "judgement":
        return _conclusion(view, draft, drafts)
    if draft.claim.kind == "calculation":
        return _calculation(view, draft)
    if draft.claim.kind == "fact" and not draft.evidence:
        draft.withhold("no_evidence")
        return None
    compare(state, draft, draft.text, draft.evidence)
    if is_picked(state, draft):
        return None
    marker = LIST_MARKER.match(draft.text)
    statement = Statement(
        text=draft.text[marker.end() :] if marker else draft.text,
        role="prose" if draft.claim.kind == "aside" else "fact",
        sources=view.add_all(draft.evidence),
        line=drafts.index(draft),
        is_item=bool(marker),
    )
    return Sentence(statement)


def _calculation(view: View, draft: Draft) -> Sentence | None:
    state = view.state
    for operand in (operand for working in draft.workings for operand in working.quoted):
        compare(state, draft, operand.sentence or "", [state.evidence[operand.evidence or ""]])
    if foreign := workings.foreign_figures(draft.text, draft.workings):
        draft.withhold("figure_not_in_evidence", ", ".join(foreign))
        return None
    if not draft.text:
        draft.text = _in_words(state, draft)
    elif state.model_driven:
        result = view.add("", Excerpt(kind="utility", text=_in_words(state, draft)))
        statement = Statement(text=draft.text, role="conclusion", sources=[result])
        return Sentence(statement, has_checked_figures=True)
    return None


def _conclusion(view: View, draft: Draft, drafts: list[Draft]) -> Sentence | None:
    state = view.state
    draft.evidence = []  # it rests on claims; a citation of its own would go unchecked
    by_id = {other.id: other for other in reversed(drafts)}
    sources = []
    for name in draft.claim.rests_on:
        if premise := by_id.get(name):
            draft.premises.append(premise)
            topics = dict.fromkeys(
                filter(None, (cited.passage.context for cited in premise.evidence))
            )
            excerpt = Excerpt(kind="claim", text=premise.text, context="; ".join(topics))
            sources.append(view.add("", excerpt))
        elif attempt := state.attempts.get(name):
            told = searches.attempt_report(attempt, state.language)
            excerpt = Excerpt(kind="search", text=told, status=attempt.outcome or "")
            sources.append(view.add("", excerpt))
        else:
            draft.withhold("unknown_premise", name)
            return None
    if not draft.premises:
        draft.withhold("no_premises")
        return None
    return Sentence(
        Statement(text=draft.text, role="conclusion", sources=sources, line=drafts.index(draft))
    )


def _take_finding(view: View, draft: Draft, sentence: Sentence) -> None:
    state = view.state
    if draft.workings and sentence.reason:  # the runtime's figures can do without the model's words
        draft.text = _in_words(state, draft)
    elif sentence.reason:
        draft.withhold(sentence.reason, sentence.detail)
    draft.steps, draft.is_aside = sentence.steps, sentence.states_nothing
    proofs = {view.excerpts[at].text for at in sentence.sources}
    draft.proven_by = [cited for cited in draft.evidence if cited.passage.text in proofs]
    if draft.is_aside:
        draft.evidence, draft.compared = [], []
    elif sentence.finding.about_user and not _knows_user(view, draft, sentence):
        draft.withhold("fact_type_incompatible")


def _knows_user(view: View, draft: Draft, sentence: Sentence) -> bool:
    """General knowledge says nothing of this user, unless it is applied to what they have said."""
    if any(proof.excerpt in view.messages for proof in sentence.finding.proofs) or draft.workings:
        return True
    if not draft.premises:
        return any(cited.fact_type != "general" for cited in draft.proven_by)
    return _rests_on_the_user(draft, set())


def _rests_on_the_user(draft: Draft, seen: set[str]) -> bool:
    if not draft.premises:
        return any(cited.fact_type == "user" for cited in draft.evidence)
    unseen = (premise for premise in draft.premises if premise.id not in seen)
    return any(_rests_on_the_user(premise, seen | {draft.id}) for premise in unseen)


def _in_words(state: State, draft: Draft) -> str:
    return " ".join(workings.in_words(working, state.language) for working in draft.workings)
