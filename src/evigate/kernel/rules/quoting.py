"""`quote`: one ruling finds the answer, vouches for it and compares it with the other evidence."""

from __future__ import annotations

import itertools

from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence, Passage
from evigate.kernel.record.judgement import NOT_READ, Excerpt, Judgement, Query
from evigate.kernel.record.research import Quotation, Side
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import budget, conflicts, gaps, topic
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Refuse, Step
from evigate.text.sentences import quotes_whole_sentences
from evigate.text.unread import marks_in

MAX_WEIGHED = 24


def quote(step: Step, command: c.Quote) -> None:
    """Resolve a gap with the sentences that the judge picks, if they are verbatim."""
    state, gap = step.state, gaps.closable(step, command.gap)
    if gap.origin == "conflict" or not (held := candidates(state, gap)):
        raise Refuse("no_admissible_evidence", f"{gap.id} holds nothing to quote; search first")
    can_search = not gap.judged and budget.attempts_left(state, step.policy.budget, gap) > 0
    query = query_for(state, gap, held).model_copy(update={"can_search": can_search})
    judgement = _if_verbatim(step.judge([query])[0], held)
    quoted = [Side(evidence=held[q.excerpt].id, text=q.text) for q in judgement.quotations]
    cited = list(dict.fromkeys(side.evidence for side in quoted))
    answer = "\n\n".join(side.text for side in quoted)
    step.emit(
        e.ResolutionJudged(
            gap=gap.id, aim="resolve", answer=answer, evidence=cited, rejected=[],
            label=judgement.label, cause=judgement.cause, missing=judgement.missing,
            score=judgement.score, threshold=judgement.threshold, quoted=quoted,
            weighed=[evidence.id for evidence in held],
            search=judgement.search if can_search and not quoted else None,
            near=judgement.near and [x for x in judgement.near if 0 <= x.excerpt < len(held)],
        )
    )  # fmt: skip
    for quotation in judgement.quotations:
        _meet_rivals(step, gap, held, quotation)
    if quoted:
        move(step, gap, "resolve", answer=answer, evidence=cited)


def candidates(state: State, gap: Gap, most: int | None = MAX_WEIGHED) -> list[Evidence]:
    """List what a gap has admitted and nothing has displaced, the best of each search first.

    A passage stands once, and not at all if the judge has read it, found it unrelated and asked
    for another search.
    """
    lost = conflicts.set_aside(state)
    admitted = [evidence for evidence in state.admitted_for(gap) if evidence.id not in lost]
    by_search = (list(found) for _, found in itertools.groupby(admitted, lambda x: x.attempt))
    in_turn = (evidence for rank in itertools.zip_longest(*by_search) for evidence in rank)
    unrelated = _unrelated(state, gap)
    first_found: dict[tuple[str, Passage], Evidence] = {}
    for evidence in filter(None, in_turn):
        if evidence.passage not in unrelated:
            first_found.setdefault((evidence.source, evidence.passage), evidence)
    return list(first_found.values())[:most]


def _unrelated(state: State, gap: Gap) -> set[Passage]:
    return {
        state.evidence[name].passage
        for pick in gap.judged
        if pick.search and pick.near is not None
        for at, name in enumerate(pick.weighed)
        if not any(near.excerpt == at for near in pick.near)
    }


def query_for(state: State, gap: Gap, held: list[Evidence]) -> Query:
    return Query(
        op="picks",
        question=gap.question,
        excerpts=list(map(_described, held)),
        history=topic.history_for(state, gap.question),
    )


def _described(evidence: Evidence) -> Excerpt:
    """Add its place, which tells a part of a long table from the whole."""
    excerpt, place = conflicts.located(evidence), evidence.passage.locator.place
    return (
        excerpt.model_copy(update={"about": excerpt.about | {"place": place}}) if place else excerpt
    )


def _if_verbatim(judgement: Judgement, held: list[Evidence]) -> Judgement:
    def is_verbatim(quotation: Quotation) -> bool:
        known = 0 <= quotation.excerpt < len(held)
        texts = [held[quotation.excerpt].passage.text] if known else []
        return bool(quotes_whole_sentences(quotation.text, texts))

    if judgement.label != "supports":
        return judgement.model_copy(update={"quotations": []})
    is_whole = not any(marks_in(quotation.text) for quotation in judgement.quotations)
    if judgement.quotations and is_whole and all(map(is_verbatim, judgement.quotations)):
        return judgement
    cause = "not_verbatim" if is_whole else NOT_READ
    refused = {"label": "irrelevant", "cause": cause, "quotations": []}
    return judgement.model_copy(update=refused)


def _meet_rivals(step: Step, gap: Gap, held: list[Evidence], quotation: Quotation) -> None:
    own = held[quotation.excerpt]
    compared = conflicts.comparison(step.state, gap, quotation.text, [own])
    if compared is None:
        return
    place = {rival.passage: at for at, rival in enumerate(compared.rivals)}
    differences = [
        found.model_copy(update={"rival": place[held[found.rival].passage]})
        for found in quotation.differences
        if 0 <= found.rival < len(held) and held[found.rival].passage in place
    ]
    conflicts.refuse_if_displaced(
        conflicts.weigh(step, compared, Judgement(label="supports", differences=differences))
    )
