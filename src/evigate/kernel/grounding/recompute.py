"""Redo a judge's working, and say whether it gives the value that a sentence states.

A working is arithmetic (`20139 / 100`, `$46 + $35`), a step in the calendar (`2026-03-01 + 6 weeks`,
`14:00 - 90 minutes`), the distance between two moments, or one figure that the sentence rounds.
Each operand needs a source of its own, or some working would give any figure.
"""

from __future__ import annotations

import ast
import calendar
import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from evigate.text.derivations import rounds_to
from evigate.text.figures import Figure, figures, plain
from evigate.text.holdings import Holdings, in_text
from evigate.text.quantities import in_unit_of
from evigate.text.units import UNITS, Unit
from evigate.text.values import Value, values_in

MAX_LENGTH, MAX_OPERANDS = 400, 40
MAX_COUNT = 31  # a working may count up to this many nights, people or days without a source
# What converts one unit to another.
_FACTORS = frozenset(map(Decimal, (52, 60, 100, 365, 1000, 1024, 3600, 86400)))
_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
}  # fmt: skip
_SIGNS = str.maketrans("×x÷−–", "**/--")
_MOMENT = r"(\d{4}-\d\d-\d\d(?:[T ]\d\d?:\d\d)?|\d\d?:\d\d)(?::\d\d)?(?:Z|[+-]\d\d:00(?= [+-]|$))?"
_DISTANCE = re.compile(rf"{_MOMENT} ?- ?{_MOMENT}")
_SHIFT = re.compile(rf"{_MOMENT}((?: ?[+-] ?\d[^+-]*)+)")
_ANY_DAY = date(2000, 1, 2)  # for a time that has none


class _Unfounded(Exception):
    """A working cannot be read, or has an operand without a source."""


def gives(working: str, value: Value, known: Holdings) -> bool:
    """Tell whether `working`, with operands from `known`, comes to `value`."""
    try:
        result = _result(working, known, value.figure)
    except (_Unfounded, ArithmeticError, ValueError, SyntaxError):
        return False
    if isinstance(result, datetime):
        return _as_holdings(result).has(value)
    return value.quantity is not None and rounds_to(abs(result), value.quantity)


def with_results(known: Holdings, workings: list[str]) -> Holdings:
    """Add what each working comes to, so that a total can rest on a subtotal."""
    for working in workings:
        try:
            result = _result(working, known, None)
        except (_Unfounded, ArithmeticError, ValueError, SyntaxError):
            continue  # it proves nothing, and whatever needed it fails
        known = Holdings.union([known, _as_holdings(result)])
    return known


def is_a_constant(value: Value, known: Holdings) -> bool:
    """Tell whether an operand is a small count, converts units, or is a known figure without its unit."""
    size = abs(value.figure.value) if value.figure else None
    return size is not None and (_is_small(size) or size in _FACTORS or known.has_number(size))


def _is_small(size: Decimal) -> bool:
    return size <= MAX_COUNT and size == int(size)


def _as_holdings(result: Decimal | datetime) -> Holdings:
    if isinstance(result, Decimal):
        return in_text(f"{abs(result):f} ; {abs(result):.2f}")
    return in_text(
        f"{result:%H:%M}" if result.year <= _ANY_DAY.year else f"{result:%Y-%m-%d %H:%M}"
    )


def _result(working: str, known: Holdings, wanted: Figure | None) -> Decimal | datetime:
    written = plain(working).partition("=")[0].strip()
    if len(written) > MAX_LENGTH:
        raise _Unfounded
    if distance := _DISTANCE.fullmatch(written):
        end, start = (_moment(text, known) for text in distance.groups())
        return _distance(min(start, end), max(start, end), wanted and wanted.unit)
    if shift := _SHIFT.fullmatch(written):
        moment = _moment(shift[1], known)
        for sign, amount in re.findall(r"([+-]) ?([^+-]+)", shift[2]):
            moment = _shifted(moment, _duration(amount, known), -1 if sign == "-" else 1)
        return moment
    return _arithmetic(written, known, wanted)


def _moment(text: str, known: Holdings) -> datetime:
    stated = (value for value in values_in(text) if "00:00" not in value.keys)
    if not all(map(known.has, stated)):
        raise _Unfounded
    clock = re.search(r"(\d\d?):(\d\d)", text)
    day = date.fromisoformat(text[:10]) if "-" in text else _ANY_DAY
    return datetime.combine(day, time(int(clock[1]), int(clock[2])) if clock else time.min)


def _duration(text: str, known: Holdings) -> Figure:
    amount = next(iter(figures(text)), None)
    if not (amount and amount.unit and (_is_small(amount.value) or known.has_number(amount.value))):
        raise _Unfounded
    return amount


def _shifted(moment: datetime, amount: Figure, direction: int) -> datetime:
    assert amount.unit
    size = amount.value * amount.unit.size
    if amount.unit.dimension == "time":
        return moment + direction * timedelta(seconds=float(size))
    if amount.unit.dimension == "months":
        year, month = divmod(moment.year * 12 + moment.month - 1 + direction * int(size), 12)
        last = calendar.monthrange(year, month + 1)[1]
        return moment.replace(year=year, month=month + 1, day=min(moment.day, last))
    if amount.unit.dimension != "work" or size > 1000:
        raise _Unfounded
    for _ in range(int(size)):
        moment += timedelta(days=direction)
        while moment.weekday() >= calendar.SATURDAY:
            moment += timedelta(days=direction)
    return moment


def _distance(start: datetime, end: datetime, unit: Unit | None) -> Decimal:
    """In whole months or years, in working days, or exactly in any other unit. By default in days."""
    unit = unit or UNITS["hour" if start.date() == _ANY_DAY else "day"]
    if unit.dimension == "months":
        months = (end.year - start.year) * 12 + end.month - start.month - (end.day < start.day)
        return months // unit.size
    if unit.dimension == "work":
        weeks, rest = divmod((end - start).days, 7)
        weekdays = ((start.weekday() + step) % 7 for step in range(1, rest + 1))
        return Decimal(5 * weeks + sum(weekday < calendar.SATURDAY for weekday in weekdays))
    if unit.dimension != "time":
        raise _Unfounded
    return Decimal((end - start).total_seconds()) / unit.size


def _arithmetic(written: str, known: Holdings, wanted: Figure | None) -> Decimal:
    spaced = re.sub(r"(?<=[\d%)])\s*([-*/x])\s*(?=[\d($€£¥])", r" \1 ", written)
    operands = sorted(figures(spaced), key=lambda figure: figure.start)
    if not 0 < len(operands) <= MAX_OPERANDS:
        raise _Unfounded
    sizes = [abs(operand.value) for operand in operands]
    unsourced = [size for size in sizes if not known.has_number(size)]
    is_a_tally = set(sizes) == {1} and not (wanted and wanted.is_money)
    if (len(unsourced) == len(sizes) and not is_a_tally) or not all(
        _is_small(size) or size in _FACTORS for size in unsourced
    ):
        raise _Unfounded
    formula = spaced
    for number, operand in reversed(list(enumerate(operands))):
        formula = (
            f"{formula[: operand.start]} n{number} {formula[operand.start + len(operand.text) :]}"
        )
    numbers = {f"n{at}": _in_terms_of(wanted, operand) for at, operand in enumerate(operands)}
    sourced = {f"n{at}" for at, size in enumerate(sizes) if size not in unsourced or size == 1}
    tree = ast.parse(formula.translate(_SIGNS).strip(), mode="eval").body
    result = _evaluated(tree, numbers, sourced)
    if wanted and len(operands) == 1 and wanted.value == operands[0].value:
        raise _Unfounded  # it would only give a figure another unit
    return result


def _in_terms_of(wanted: Figure | None, operand: Figure) -> Decimal:
    if wanted and wanted.unit and (converted := in_unit_of(wanted, operand)) is not None:
        return converted
    return (
        operand.value * operand.unit.size if operand.unit and operand.is_a_share else operand.value
    )


def _evaluated(node: ast.expr, numbers: dict[str, Decimal], sourced: set[str]) -> Decimal:
    """A number without a source may multiply or divide. Added, it could make up any difference."""
    if isinstance(node, ast.Name) and node.id in numbers:
        return numbers[node.id]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_evaluated(node.operand, numbers, sourced)
    if not (isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS):
        raise _Unfounded
    sides = node.left, node.right
    is_made_up = any(isinstance(side, ast.Name) and side.id not in sourced for side in sides)
    if is_made_up and isinstance(node.op, ast.Add | ast.Sub):
        raise _Unfounded
    return _OPERATORS[type(node.op)](*(_evaluated(side, numbers, sourced) for side in sides))
