"""A calculation, as code words it: its result, its working, its scenarios, its assumptions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal

from evigate.kernel.answer.phrases import say
from evigate.kernel.arithmetic.expression import CONTEXT
from evigate.kernel.record.research import Operand, Working
from evigate.text.figures import Figure, figures
from evigate.text.script import Language
from evigate.text.units import UNITS

_CHINESE = {
    "CNY": "元", "USD": "美元", "EUR": "欧元", "month": "个月", "year": "年", "week": "周", "day": "天",
    "time": "次", "hour": "小时", "minute": "分钟",
}  # fmt: skip
_PERIODS = ("month", "year", "quarter", "week", "day", "workday", "hour", "minute", "second")


def amount(value: Decimal, unit: str | None, language: Language) -> str:
    """Two decimals, or four figures if that is more. ≈ marks a rounded one."""
    shown = (
        value.quantize(Decimal(10) ** min(-2, value.adjusted() - 3), ROUND_HALF_UP, CONTEXT)
        if value.adjusted() < 28
        else value
    )
    number = f"{'' if shown == value else '≈'}{shown.normalize(CONTEXT):,f}"
    if unit is None or unit[0] in "%‰":
        unit = unit or ""
    elif language == "en":
        unit = _in_english(unit, is_plural=value != 1)
    if language == "zh":
        unit = unit.removeprefix("1") if unit.startswith("1/") else unit
        unit = re.sub("[A-Za-z]+", lambda m: _CHINESE.get(m[0], m[0]), unit).replace("/个", "/")
    return number + unit


def _in_english(unit: str, *, is_plural: bool) -> str:
    """Word a unit as it follows a number: " times a day" for `time/day`."""
    above, _, below = unit.partition("/")
    is_a_plain_noun = above not in UNITS and re.fullmatch(r"(?=.*[aeiou])[a-z]{2,}[^\Wsxyh]", above)
    if is_plural and (above in (*_PERIODS, "time") or is_a_plain_noun):
        above += "s"
    lead = "" if above == "1" else f" {above}"
    if below in _PERIODS:
        return f"{lead} {'an' if below == 'hour' else 'a'} {below}"
    return f"{lead}/{below}" if below else lead


def _label(working: Working, language: Language) -> str:
    return working.label or say("calculation.result", language)


def _unknown(working: Working) -> Operand | None:
    return next((each for each in working.operands if each.name == working.unknown), None)


def in_words(working: Working, language: Language) -> str:
    results = [amount(value, working.unit, language) for value in working.values]
    if unknown := _unknown(working):
        results = [
            say(
                "calculation.scenario",
                language,
                result=result,
                value=amount(value, unknown.unit, language),
            )
            for result, value in zip(results, unknown.values, strict=True)
        ]
    listed = say("list.separator", language).join(results)
    stated = say("calculation.states", language, label=_label(working, language), results=listed)
    return " ".join([stated, *_break_even(working, language)])


def _break_even(working: Working, language: Language) -> Iterator[str]:
    unknown = _unknown(working)
    if unknown and working.break_even is not None:
        point = amount(working.break_even, unknown.unit, language)
        against = _filled(working.against or "0", working, language)
        yield say("calculation.even", language, point=point, against=against)
    elif working.against:
        yield say("calculation.never_even", language)


def _filled(expression: str, working: Working, language: Language) -> str:
    values = {
        each.name: each.assumption or each.name
        if each.name == working.unknown
        else amount(each.values[0], each.unit, language)
        for each in working.operands
    }
    written = expression.replace("**", "^").replace("*", "×").replace("/", "÷")
    return re.sub(r"[^\W\d]\w*", lambda match: values.get(match[0], match[0]), written)


def shown(working: Working, language: Language) -> str:
    """What stands under the claim, so that a reader can do the sum again."""
    label, formula = _label(working, language), _filled(working.expression, working, language)
    if not (unknown := _unknown(working)):
        return f"{formula} = {amount(working.values[0], working.unit, language)}"
    rows = {
        value: amount(result, working.unit, language)
        for value, result in zip(unknown.values, working.values, strict=True)
    }
    if working.break_even is not None:
        against = _filled(working.against or "0", working, language)
        rows[working.break_even] = say("calculation.even_row", language, against=against)
    cells = [[amount(value, unknown.unit, language), rows[value]] for value in sorted(rows)]
    return f"{label} = {formula}\n\n{_table([[unknown.assumption or unknown.name, label], *cells])}"


def assumption(operand: Operand, language: Language) -> str:
    values = ", ".join(amount(value, operand.unit, language) for value in operand.values)
    return f"{operand.assumption} = {values}" if operand.assumption else values


def _table(rows: list[list[str]]) -> str:
    """Aligned for a terminal, and valid Markdown."""

    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)

    rows = [[cell.replace("|", "/") for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * each for each in widths])
    padded = ([c + " " * (w - width(c)) for c, w in zip(row, widths, strict=True)] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def foreign_figures(text: str, workings: Sequence[Working]) -> list[str]:
    """Those that are no input or result, even rounded to the digits that they are given in."""
    known: list[tuple[Decimal, str | None]] = []
    for working in workings:
        known += [(value, working.unit) for value in working.values]
        operands = (*working.operands, *working.assumptions, *working.quoted)
        known += [(value, each.unit) for each in operands for value in each.values]
        if (unknown := _unknown(working)) and working.break_even is not None:
            known.append((working.break_even, unknown.unit))
    stated = (figure for figure in figures(text) if not figure.doubtful)
    return [f.text.strip() for f in stated if not any(_states(f, *each) for each in known)]


def _states(figure: Figure, value: Decimal, unit: str | None) -> bool:
    own = UNITS.get((unit or "").partition("/")[0].partition("·")[0].lower())
    if figure.unit and own:
        if figure.unit.dimension != own.dimension:
            return False
        value = value * own.size / figure.unit.size
    elif figure.unit and figure.unit.dimension == "ratio":
        value /= figure.unit.size
    last_digit = Decimal(10) ** min(0, int(figure.value.as_tuple().exponent))
    return abs(figure.value - value) <= min(last_digit / 2, abs(value) / 20)
