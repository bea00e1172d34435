"""`quote`: one ruling finds the answer, vouches for it and compares it with the other evidence."""

from __future__ import annotations

import itertools

from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.research import Quotation, Side
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import conflicts, gaps, topic
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Refuse, Step
from evigate.text.sentences import quotes_whole_sentences

MAX_WEIGHED = 15


def quote(step: Step, command: c.Quote) -> None:
    """Resolve a gap with the sentences that the judge picks, if they are verbatim."""
    state, gap = step.state, gaps.closable(step, command.gap)
    if gap.origin == "conflict" or not (held := candidates(state, gap)):
        raise Refuse("no_admissible_evidence", f"{gap.id} holds nothing to quote; search first")
    judgement = _if_verbatim(step.judge([query_for(state, gap, held)])[0], held)
    quoted = [Side(evidence=held[q.excerpt].id, text=q.text) for q in judgement.quotations]
    cited = list(dict.fromkeys(side.evidence for side in quoted))
    answer = "\n\n".join(side.text for side in quoted)
    step.emit(
        e.ResolutionJudged(
            gap=gap.id, aim="resolve", answer=answer, evidence=cited, rejected=[],
            label=judgement.label, cause=judgement.cause, missing=judgement.missing,
            score=judgement.score, threshold=judgement.threshold, quoted=quoted,
            weighed=[evidence.id for evidence in held],
            near=judgement.near and [x for x in judgement.near if 0 <= x.excerpt < len(held)],
        )
    )  # fmt: skip
    for quotation in judgement.quotations:
        _meet_rivals(step, gap, held, quotation)
    if quoted:
        move(step, gap, "resolve", answer=answer, evidence=cited)


def candidates(state: State, gap: Gap, most: int | None = MAX_WEIGHED) -> list[Evidence]:
    """What a gap has admitted and nothing has displaced: the best of each search first."""
    lost = conflicts.set_aside(state)
    admitted = [evidence for evidence in state.admitted_for(gap) if evidence.id not in lost]
    by_search = (list(found) for _, found in itertools.groupby(admitted, lambda x: x.attempt))
    in_turn = (evidence for rank in itertools.zip_longest(*by_search) for evidence in rank)
    return list(filter(None, in_turn))[:most]


def query_for(state: State, gap: Gap, held: list[Evidence]) -> Query:
    return Query(
        op="picks",
        question=gap.question,
        excerpts=list(map(conflicts.located, held)),
        history=topic.history_for(state, gap.question),
    )


def _if_verbatim(judgement: Judgement, held: list[Evidence]) -> Judgement:
    def is_verbatim(quotation: Quotation) -> bool:
        known = 0 <= quotation.excerpt < len(held)
        texts = [held[quotation.excerpt].passage.text] if known else []
        return bool(quotes_whole_sentences(quotation.text, texts))

    if judgement.label != "supports":
        return judgement.model_copy(update={"quotations": []})
    if judgement.quotations and all(map(is_verbatim, judgement.quotations)):
        return judgement
    refused = {"label": "irrelevant", "cause": "not_verbatim", "quotations": []}
    return judgement.model_copy(update=refused)


def _meet_rivals(step: Step, gap: Gap, held: list[Evidence], quotation: Quotation) -> None:
    own = held[quotation.excerpt]
    compared = conflicts.comparison(step.state, gap, quotation.text, [own])
    if compared is None:
        return
    place = {rival.id: at for at, rival in enumerate(compared.rivals)}
    differences = [
        found.model_copy(update={"rival": place[held[found.rival].id]})
        for found in quotation.differences
        if 0 <= found.rival < len(held) and held[found.rival].id in place
    ]
    conflicts.refuse_if_displaced(
        conflicts.weigh(step, compared, Judgement(label="supports", differences=differences))
    )
