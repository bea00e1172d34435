"""Figures that no source states, and that follow from one in a step which code can check.

The operands of a sum are only ever figures that the answer itself states: among all the numbers of
the evidence, some combination would fit almost anything.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from evigate.text.figures import Figure
from evigate.text.quantities import Quantity, agrees, in_unit_of
from evigate.text.sentences import LIST_MARKER, sentences
from evigate.text.terms import terms

MAX_OPERANDS = 12
MAX_ADDENDS = 5
MAX_COUNT = 30
_SERIES = re.compile(r"、|,? (?:and|or) |[,;] |以及|[和及与或]")
_ENUMERATED = re.compile(r"[(（](?:[a-z]|\d{1,2}|[一二三四五六七八九])[)）]")


def rounding(stated: Quantity, sources: Sequence[Quantity]) -> str | None:
    """Find the figure that one which says "about" is rounded from."""
    for source in sources if stated.bound == "about" else ():
        exact = in_unit_of(stated.figure, source.figure)
        is_near = exact is not None and not source.figure.doubtful and rounds_to(exact, stated)
        if is_near and agrees(stated, source._replace(figure=stated.figure, bound=None)):
            return source.text
    return None


def rounds_to(exact: Decimal, stated: Quantity) -> bool:
    """Tell whether a figure is `exact` to the last digit that it gives, and within a fifteenth of it.

    After "about", its trailing zeros are no digits: about 180 may be 179.9, or 184.
    """
    value = abs(stated.figure.value)
    digits = value.normalize() if stated.bound == "about" else value
    last_digit = Decimal(10) ** int(digits.as_tuple().exponent)
    return abs(abs(exact) - value) <= min(last_digit / 2, abs(exact) / 15)


def _is_exactly(result: Decimal, stated: Quantity) -> bool:
    """To the cent, so that a search does not hit on a figure by chance."""
    is_close = stated.bound == "about" or abs(result - stated.figure.value) <= Decimal("0.005")
    return result >= 0 and is_close and rounds_to(result, stated)


def arithmetic(stated: Quantity, operands: Sequence[Figure]) -> str | None:
    """A sum, difference, product or quotient, or a product plus one more."""
    given = list(operands)[:MAX_OPERANDS]
    for written, value in _results(stated.figure, given):
        if _is_exactly(value, stated):
            return written
    return None


def plain_arithmetic(
    stated: Quantity, operands: Sequence[Figure], counts: Sequence[Figure]
) -> str | None:
    """For a reply full of figures, where fewer steps must be tried or one would fit by chance.

    The sum of neighbours, the difference of two, or a multiple or share of one.
    """
    alike = [x for x in operands if _adds_to(stated.figure, x)]
    shares = [x for x in operands if x.unit and x.unit.dimension == "ratio"]
    runs = (alike[start:end] for start, end in itertools.combinations(range(len(alike) + 1), 2))
    for run in (run for run in runs if len(run) > 2):
        if _is_exactly(
            sum((in_unit_of(stated.figure, x) or Decimal(0) for x in run), Decimal(0)), stated
        ):
            return " + ".join(addend.text.strip() for addend in run)
    pairs = (*itertools.combinations(alike, 2), *itertools.product(alike, [*counts, *shares]))
    return next(filter(None, (arithmetic(stated, pair) for pair in pairs)), None)


def applied(stated: Quantity, given: Sequence[Figure], sources: Sequence[Quantity]) -> str | None:
    """The user's one figure, times the only rate that the sources give."""
    rates = [
        x.figure
        for x in sources
        if x.figure.unit
        and (
            x.figure.unit.dimension == "ratio"
            or (x.denominator and _adds_to(stated.figure, x.figure))
        )
    ]
    if len(rates) != 1 or len(given) != 1:
        return None
    step = arithmetic(stated, [*given, *rates])
    return step if step and "×" in step and not re.search("[+−]", step) else None


def _results(result: Figure, operands: list[Figure]) -> Iterator[tuple[str, Decimal]]:
    alike = [
        (x, value) for x in operands if _adds_to(result, x) and (value := in_unit_of(result, x))
    ]
    for size in range(2, MAX_ADDENDS + 1):
        for chosen in itertools.combinations(alike, size):
            names, values = [x.text.strip() for x, _ in chosen], [value for _, value in chosen]
            yield " + ".join(names), sum(values, Decimal(0))
            if size <= 3:
                ordered = sorted(zip(values, names, strict=True), reverse=True)
                yield " − ".join(name for _, name in ordered), 2 * max(values) - sum(values)
    for (one, value), other in itertools.product(alike, operands):
        if other is one or not other.value or _is_alike(result, other):
            continue
        is_share = other.unit and other.unit.dimension == "ratio"
        factor = other.value * other.unit.size if other.unit and is_share else other.value
        product = f"{one.text.strip()} × {other.text.strip()}"
        yield product, value * factor
        yield product.replace("×", "÷"), value / factor
        for extra, more in (
            pair for pair in alike if pair[0] is not other and (is_share or pair[0] is not one)
        ):
            yield f"{extra.text.strip()} + {product}", more + value * factor
            yield f"{extra.text.strip()} − {product}", more - value * factor


def _is_alike(result: Figure, other: Figure) -> bool:
    """Metres times metres are no metres, but times times times are."""
    return bool(other.unit and other.unit.dimension != "times" and _adds_to(result, other))


def _adds_to(result: Figure, operand: Figure) -> bool:
    """A price is made of prices. A bare number can be made of anything but shares."""
    if result.unit is None:
        return not (operand.unit and operand.unit.dimension == "ratio")
    return operand.unit is not None and operand.unit.dimension == result.unit.dimension


def list_sizes(source: str) -> set[int]:
    """Count the items of each list and series in a text."""
    return {size for _, size in _lists(source)}


def is_the_count(stated: Quantity, sources: Sequence[str], topic: str) -> bool:
    """Tell whether it is the number of items in the list of the sources that is closest to `topic`."""
    figure = stated.figure
    if (figure.unit and figure.unit.dimension != "times") or not 2 <= figure.value <= MAX_COUNT:
        return False
    wanted = set(terms(topic))
    scored = [
        (len(wanted.intersection(terms(text))), size)
        for source in sources
        for text, size in _lists(source)
    ]
    best = max((score for score, _ in scored), default=0)
    return any(size == figure.value for score, size in scored if score == best)


def _lists(source: str) -> Iterator[tuple[str, int]]:
    lines = [line for line in source.splitlines() if line.strip()]
    for is_list, run in itertools.groupby(
        enumerate(lines), lambda x: bool(LIST_MARKER.match(x[1]))
    ):
        if is_list:
            places = [at for at, _ in run]
            yield " ".join(lines[max(0, places[0] - 1) : places[-1] + 1]), len(places)
    for sentence in (part.text for part in sentences(source)):
        if len(marks := _ENUMERATED.findall(sentence)) > 1:
            yield sentence, len(marks)
            continue
        # A Chinese comma ends a series; in English a colon begins one.
        listed = re.split(": |：", sentence)[-1]
        for clause in re.split(
            "[，；]", listed if listed == sentence else listed.replace("；", "、")
        ):
            items = [item for item in _SERIES.split(clause) if item.strip()]
            if len(items) > 1 and re.search(r"、|\b(?:and|or)\b|[和及与或]", clause):
                yield (sentence if sentence.isascii() else clause), len(items)
                if re.search(r"\b(?:and|or)\b", clause) and len(items) > 2 and ", " in clause:
                    yield (
                        sentence,
                        len(items) - bool(re.match(r"(?i)(?:in|on|for|at|to|if|when)\b", clause)),
                    )
