"""One figure set against another, or against a range: true or false by arithmetic alone."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from evigate.text.figures import Figure, figures, plain
from evigate.text.quantities import in_unit_of, quantities

_MORE = (
    r"over|above|past|beyond|exceed(?:s|ing)?|(?:more|greater|higher|heavier|longer|larger|older|taller) than"
    "|超过|超出|高于|大于|多于"
)
_LESS = (
    r"under|below|short of|(?:less|fewer|lower|lighter|shorter"
    r"|smaller|younger) than|低于|少于|小于|不足|不满|未满"
)
_RELATIONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    _MORE: operator.gt,
    _LESS: operator.lt,
    "within|up to": operator.le,
    "meets|reaches|at least|达到|满": operator.ge,
}
_DENIED = r"(?:\bnot|\bno|n't|[不没未]有?) ?"
_COMPARED = {
    re.compile(
        rf"({_DENIED})?(?<![a-z])(?:{words})了? ?(?:(?:the|an?|your|our|its) )?(?:\w+'s )?$"
    ): holds
    for words, holds in _RELATIONS.items()
}
_REACH = 80  # characters before a figure, in which the words that compare it stand
_IS_SUBJECT = re.compile(
    r"\b(?:is|are|was|be|exceeds?|meets|reaches|falls?)(?:n't)?\b|'re\b|'s\b|[^ -~]"
)
_OR_MORE = re.compile(r" ?(?:or (?:more|over|above|older)|and (?:over|above)|\+|及?以上)")
_OR_LESS = re.compile(r" ?(?:or (?:less|under|below|fewer)|and (?:under|below)|及?以[下内])")
_TO = re.compile(r" ?(?:-|–|—|~|to|and|至|到) ?")


def comparisons(text: str) -> Iterator[tuple[str, bool]]:
    """Each "26 kg is over the 23 kg allowance", and whether it is true."""
    for sentence, found in itertools.groupby(quantities(text), lambda x: x.sentence):
        for one, other in itertools.pairwise(x.figure for x in found if not x.figure.doubtful):
            between = sentence[one.start + len(one.text) : other.start]
            value = _comparable(one, other)
            is_apart = re.search(
                r"[;、]|\b(?:and|or|but|if|when|for|that|which)\b|[若如的]", between
            )
            if value is None or is_apart or not _IS_SUBJECT.search(between):
                continue
            if relation := _relation(between[-_REACH:]):
                true = relation(one.value, value)
                sign = "=" if one.value == value else ">" if one.value > value else "<"
                yield f"{one.text.strip()} {sign} {other.text.strip()}", true


def _relation(before: str) -> Callable[[Decimal, Decimal], bool] | None:
    found = (
        (match, holds) for words, holds in _COMPARED.items() if (match := words.search(before))
    )
    match, holds = min(
        found, key=lambda pair: (pair[0].start(), bool(pair[0][1])), default=(None, None)
    )
    return match and holds and (lambda one, other: holds(one, other) != bool(match[1]))


def _comparable(one: Figure, other: Figure) -> Decimal | None:
    return in_unit_of(one, other) if (one.unit is None) == (other.unit is None) else None


def falls_within(figure: Figure, clause: str) -> bool | None:
    """Whether it meets every limit that `clause` sets on its kind of quantity. None if it sets none."""
    said, results = plain(clause).lower(), []
    alike = [x for x in figures(said) if not x.doubtful and _comparable(figure, x) is not None]
    for at, limit in enumerate(alike):
        value, end = _comparable(figure, limit) or Decimal(0), limit.start + len(limit.text)
        if at + 1 < len(alike) and _TO.fullmatch(said, end, alike[at + 1].start):
            results.append(value <= figure.value <= (_comparable(figure, alike[at + 1]) or 0))
        elif relation := _relation(said[max(0, limit.start - _REACH) : limit.start]):
            results.append(relation(figure.value, value))
        elif _OR_MORE.match(said, end) or _OR_LESS.match(said, end):
            is_floor = _OR_MORE.match(said, end)
            results.append(figure.value >= value if is_floor else figure.value <= value)
    return all(results) if results else None
