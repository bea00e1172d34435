"""Guess the working of a figure or a date that no source states. The kernel then redoes it.

Among all the numbers of the evidence, some combination would fit almost anything. So the operands are
values that the text itself states, or that stand right beside what it speaks of, and the more of
those there are, the fewer steps are tried.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from evigate.kernel.grounding import recompute
from evigate.text import derivations
from evigate.text.figures import Figure, plain
from evigate.text.holdings import Holdings
from evigate.text.json_fields import Field
from evigate.text.values import Value, is_a_count

FEW, MAX_OPERANDS = 4, 6
# Beyond a few operands, a result is only looked for where the sentence says that it is one.
_WORKED_OUT = re.compile(
    r"[=+×]|\b(?:total\w*|sum|altogether|combined|differ\w*|remain\w*|left|leav\w+|balance|refund\w*"
    r"|additional|extra|more|less|over|sav\w+|net|both|all|each|per|comes? to|owe|short|charged?)\b"
    r"|[共总计差剩余退补省合每多少抵后]"
)
_WRITTEN_OUT = re.compile(r"[\d$€£¥(][\d$€£¥%.,()+*/×x÷− -]{2,80}= ?$")
_CALENDAR = ("time", "months", "work")


class Operands(NamedTuple):
    """What a working may be made of."""

    own: list[Value]  # of the sentence itself
    stated: list[Value]  # of the whole text, the nearest first
    in_order: list[Value]  # the same, as they stand in the text
    earlier: list[Value]  # of the question, the premises and the last reply
    asked: list[Figure]  # of the question
    rules: list[Value]  # of the passages that are closest in their words
    days: list[str]  # that the instructions give, such as today
    objects: list[list[Field]]  # the numbers of each record that it names
    sources: Holdings
    known: Holdings  # those, the user's words, and what was worked out before


class Guess(NamedTuple):
    working: str
    is_shown: bool  # its operands stand in the text or the question, so a reader can do it too


def working_for(value: Value, sentence: str, operands: Operands) -> Guess | None:
    for is_shown, workings in ((True, _shown), (False, _unshown)):
        for working in filter(None, workings(value, sentence, operands)):
            if recompute.gives(working, value, operands.known):
                return Guess(working, is_shown)
    return None


def _shown(value: Value, sentence: str, operands: Operands) -> Iterator[str | None]:
    if (stated := value.quantity) is None:
        return
    if written := _WRITTEN_OUT.search(plain(sentence)[max(0, value.start - 90) : value.start]):
        yield written[0].rstrip("= ")
    for few in (_figures(operands.own), _figures([*operands.stated, *operands.earlier])):
        yield derivations.arithmetic(stated, few) if len(few) <= FEW else None
    yield derivations.applied(stated, operands.asked, operands.sources.quantities)
    if not _is_a_result(value):
        return
    nearest = [
        figure for figure in _figures(operands.stated) if figure.unit or not stated.figure.unit
    ]
    alike = [figure for figure in _figures(operands.in_order) if figure in nearest[:MAX_OPERANDS]]
    yield derivations.plain_arithmetic(stated, alike, _counts(operands))
    amounts = [figure for figure in _figures(operands.earlier[::-1]) if figure.unit][:FEW]
    yield from (
        derivations.arithmetic(stated, pair) for pair in itertools.product(nearest[:2], amounts)
    )


def _unshown(value: Value, sentence: str, operands: Operands) -> Iterator[str | None]:
    dates = [key for found in operands.stated if found.kind == "date" for key in found.keys][:2]
    known = sorted(key for key in operands.known.moments if len(key) == len("2026-01-01"))
    named = [day for day in known if day.endswith(tuple(dates))]
    if value.kind == "date":
        spans = [
            figure for figure in _figures([*operands.own, *operands.rules]) if _is_a_span(figure)
        ]
        for day, span in itertools.product([*operands.days, *named], spans[:FEW]):
            yield from (f"{day} {sign} {span.text.replace('-', ' ')}" for sign in "+-")
    if not (value.quantity and (figure := value.figure)):
        return
    if _is_a_span(figure) or is_a_count(value):
        others = known if len(known) <= 2 * MAX_OPERANDS else operands.days
        yield from (f"{one} - {other}" for one in named for other in others if one != other)
    has_cents = figure.is_money and figure.value % 1 != 0  # such a figure seldom fits by chance
    if not (_is_a_result(value) or has_cents):
        return
    rates = [rate for rate in _figures(operands.rules) if rate.unit][:FEW]
    for rate, own in itertools.product(rates, _figures(operands.own)[:2]):
        yield f"{own.text} * {rate.text}" if own.unit is None else None
    for numbers in operands.objects if len(operands.objects) <= FEW else ():
        amounts = [_in_major_units(number) for number in numbers if number.value not in (0, 1)][
            :MAX_OPERANDS
        ]
        for one, other in itertools.combinations(amounts if len(amounts) <= FEW else (), 2):
            yield f"{one} - {other}"
        for amount, own in itertools.product(amounts, _figures(operands.stated)[:2]):
            yield f"{amount} - {own.text}" if own.unit == figure.unit else None


def _is_a_result(value: Value) -> bool:
    return is_a_count(value) or bool(value.quantity and _WORKED_OUT.search(value.quantity.sentence))


def _is_a_span(figure: Figure) -> bool:
    return bool(figure.unit and figure.unit.dimension in _CALENDAR)


def _figures(values: list[Value]) -> list[Figure]:
    return [value.figure for value in values if value.figure]


def _counts(operands: Operands) -> list[Figure]:
    counts = _figures(
        [value for value in (*operands.stated, *operands.earlier) if is_a_count(value)]
    )
    return [count for count in counts if count.value > 1][:2]


def _in_major_units(number: Field) -> str:
    return f"{number.value} / 100" if number.is_in_hundredths else str(number.value)
