"""Rows of a table, which models take for one another: each differs from the next in a word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Excerpt
from evigate.text.labels import labels
from evigate.text.rows import cells, columns
from evigate.text.script import normalise
from evigate.text.terms import terms


def other_rows(question: str, held: Sequence[Excerpt]) -> set[int]:
    """Those that lack a name in the question, or that it names less than another of their table."""
    tables = defaultdict(list)
    for at, excerpt in enumerate(held):
        if columns(excerpt.text):
            tables[excerpt.context, columns(excerpt.text)[0]].append(at)
    names, ruled_out = set(terms(" ".join(labels(question)))), set()
    for table in tables.values():
        named = {at: _cells_named(question, held[at].text) for at in table}
        ruled_out |= {at for at in table if any(named[at] < other for other in named.values())}
        ruled_out |= {
            at for at in table if not names.issubset(terms(f"{held[at].context} {held[at].text}"))
        }
    return ruled_out


def names_a_cell(question: str, excerpt: Excerpt) -> bool:
    """Whether the question names this row by one cell's value, and another cell by its column."""
    named, asked = _cells_named(question, excerpt.text), content_terms(question)
    wanted = (name for name in columns(excerpt.text) if asked & content_terms(name))
    return bool(named) and any(name not in named for name in wanted)


def _cells_named(question: str, row: str) -> set[str]:
    """The columns whose whole value stands in the question."""
    said = set(terms(question))
    return {
        name
        for name, value in cells(row)
        if (own := set(terms(value))) and own <= said and normalise(value) not in ("yes", "no")
    }
