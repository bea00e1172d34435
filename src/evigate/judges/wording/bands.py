"""A rule applied to the user's own figure: does the figure lie in the band that the answer took?"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from evigate.judges.wording.turns import content_terms
from evigate.text.comparisons import falls_within
from evigate.text.figures import figures
from evigate.text.negation import has_negation
from evigate.text.sentences import sentences

MAX_FIGURES = 12  # of a question or a statement that applies a rule. Each meets every clause


class Band(NamedTuple):
    agrees: bool  # with the rule, given where the figure lies
    is_anothers: bool  # the statement is of one band, and the figure lies in another


def band_of(statement: str, question: str, sources: Sequence[str]) -> Band | None:
    """None if the sources set no limit on such a figure, or the statement could be of several."""
    if max(len(figures(question)), len(figures(statement))) > MAX_FIGURES:
        return None
    clauses = [
        clause
        for source in sources
        for sentence in sentences(source)
        for clause in re.split(r"[;；]|(?<=[^的 -~])，(?=\D{0,4}\d)", sentence.text)
    ]
    taken = _closest(statement, question, clauses)
    for own in (figure for figure in figures(question) if not figure.doubtful):
        verdicts = [falls_within(own, clause) for clause in clauses]
        names_the_limit = falls_within(own, statement) is not None
        if names_the_limit and not any(map(own.matches, figures(statement))):
            continue  # it restates the rule, which is true wherever the figure lies
        if taken is not None and verdicts[taken] is not None:
            denies = has_negation(statement) != has_negation(clauses[taken])
            return Band(
                verdicts[taken] != denies, True in verdicts and not (verdicts[taken] or denies)
            )
    return None


def _closest(statement: str, question: str, clauses: list[str]) -> int | None:
    """By what the statement adds to the question, and by its figures first."""
    said, asked = content_terms(statement), figures(question)
    told = said - content_terms(question)
    stated = [x for x in figures(statement) if x.unit and not any(map(x.matches, asked))]
    scores = [
        len(told & content_terms(clause))
        + len(said & content_terms(clause)) / 100
        + sum(any(map(x.matches, figures(clause))) for x in stated)
        for clause in clauses
    ]
    return scores.index(max(scores)) if scores.count(max(scores)) == 1 else None
