"""Numbers, units, dates and quotations: the parts of a claim that code can compare."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from evigate.text import numerals
from evigate.text.script import with_powers
from evigate.text.units import BEFORE_NUMBER, UNITS, Unit


class Figure(NamedTuple):
    text: str
    value: Decimal
    unit: Unit | None
    start: int
    # "One of them" and 一般 may or may not be counts: they can support a figure but need no support.
    doubtful: bool = False

    @property
    def is_money(self) -> bool:
        return bool(self.unit and self.unit.dimension.isupper())

    @property
    def is_a_share(self) -> bool:
        return bool(self.unit and self.unit.dimension == "ratio")

    def matches(self, other: Figure) -> bool:
        if self.unit is None or other.unit is None:
            return self.value == other.value
        same_amount = self.value * self.unit.size == other.value * other.unit.size
        return self.unit.dimension == other.unit.dimension and same_amount


def _any_of(spellings: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


@functools.cache
def _figure_pattern() -> re.Pattern[str]:
    # A space groups thousands only in a price: "take 2 500 mg tablets" holds two numbers.
    currencies = _any_of([name for name, unit in UNITS.items() if unit.dimension.isupper()])
    continental = (
        r"(?<!\d,)(?:\d{1,3}(?:\.\d{3}){1,6}|\d+),\d\d?(?![\d]|,\d)"
        rf"|\d{{1,3}}(?: \d{{3}}){{1,6}}(?:,\d\d?)?(?= ?(?:{currencies})(?![a-z\d]))"
    )
    digits = rf"(?P<continental>{continental})|(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
    return re.compile(
        rf"(?P<sign>(?<![^\s(:=为至到])[-−])?"
        rf"(?:(?P<before>(?<![a-z])(?:{_any_of(BEFORE_NUMBER)})|百分之) {{0,3}}|(?<![a-z\d_.^]))"
        rf"(?:(?P<digits>{digits})(?:/(?P<under>[1-9]\d?)(?![\d/]))?"
        r"(?:(?: ?[×x*] ?10|(?<=(?<![\d.])10)(?P<alone>))\^(?P<power>-?\d{1,2})|\^\d{1,2})?"
        rf"(?: ?(?P<scale>{_any_of(list(numerals.SCALES))})(?![a-z克米瓦伏帕])"
        r"|(?(before)(?P<letter>[mb])(?![a-z])))?"  # $3m is millions, and 3m is not
        rf"|(?P<english>{numerals.ENGLISH})|(?P<chinese>{numerals.CHINESE})(?![克米瓦伏帕](?<=千.)))"
        rf"(?:[ -]?(?P<unit>{_any_of(list(UNITS))})(?![a-z]))?",
        re.IGNORECASE,
    )


_USUAL_MARKS, _CONTINENTAL_MARKS = str.maketrans("", "", ","), str.maketrans(",", ".", ". ")
_SCALE_LETTERS = {"m": 10**6, "b": 10**9}
_RANGE = re.compile(r" ?(?:-|–|—|~|to|and|or|至|到|或) ?")
_IDIOMS = {"once": (1, "time"), "twice": (2, "time"), "half an hour": (30, "minute")}
_IDIOMS |= {"fortnight": (2, "week"), "fortnightly": (2, "week"), "half a year": (6, "month")}
_IDIOMS |= {"semi-annually": (2, "time"), "semiannually": (2, "time"), "quarterly": (1, "quarter")}
_IDIOMS |= {"半年": (6, "month"), "半小时": (30, "minute"), "半个小时": (30, "minute")}
_IDIOMS |= {f"a{'n' * (u == 'hour')} {u}": (1, u) for u in ("hour", "day", "week", "month", "year")}
_IDIOM = re.compile(rf"(?<![a-z])(?:{_any_of(list(_IDIOMS))})(?![a-z])", re.IGNORECASE)
_AND_A_HALF = re.compile(
    r"(?<![第\d.])([一两二三四五六七八九十]{1,3}|\d{1,3}) ?(?:个半(小时|月)|(天|年|小时)半)"
)
_COUNTED = "个個名位人项項种種条條件张張份家倍层層级級页頁步章节節晚间瓶台份位"


def plain(text: str) -> str:
    """Half-width digits and signs. A full-width comma still separates numbers, and 10³ is 10^3."""
    raised = with_powers(text.replace("，", "、").replace("㎡", "m²"))
    return unicodedata.normalize("NFKC", raised).replace("⁄", "/").replace("^−", "^-")


def figures(text: str) -> list[Figure]:
    """Every number in `plain(text)`, as a value with its unit."""
    text = plain(text)
    found = [_figure(match) for match in _figure_pattern().finditer(text)]
    for index in range(len(found) - 1):  # in "3 to 5 days" the 3 is days too
        low, high = found[index : index + 2]
        if low.unit is None and _RANGE.fullmatch(text, low.start + len(low.text), high.start):
            found[index] = low._replace(unit=high.unit)
    for match in _IDIOM.finditer(text):
        value, unit = _IDIOMS[match.group().lower()]
        found.append(Figure(match.group(), Decimal(value), UNITS[unit], match.start(), value == 1))
    halves = [_with_a_half(match) for match in _AND_A_HALF.finditer(text)]
    taken = {at for half in halves for at in range(half.start, half.start + len(half.text))}
    return [*(figure for figure in found if figure.start not in taken), *halves]


def _with_a_half(match: re.Match[str]) -> Figure:
    whole = Decimal(match[1]) if match[1].isdigit() else numerals.chinese_number(match[1])
    unit = UNITS["month" if match[2] == "月" else match[2] or match[3]]
    return Figure(match[0], whole + Decimal("0.5"), unit, match.start())


def _figure(match: re.Match[str]) -> Figure:
    spelling = (match["before"] or match["unit"] or "").lower()
    unit = UNITS.get("%" if spelling == "百分之" else spelling)
    if match["before"] in ("$", "¥") and match["unit"]:  # "$40 CAD"
        named = UNITS.get(match["unit"].lower())
        unit = named if named and named.dimension.isupper() else unit
    doubtful = False
    if match["digits"]:
        marks = _CONTINENTAL_MARKS if match["continental"] else _USUAL_MARKS
        value = Decimal(match["digits"].translate(marks)) / int(match["under"] or 1)
        value *= _SCALE_LETTERS.get((match["letter"] or "").lower(), 1)
        if match["power"]:
            value = (1 if match["alone"] is not None else value) * Decimal(10) ** int(
                match["power"]
            )
        value *= numerals.SCALES.get((match["scale"] or "").lower(), 1)
    elif match["english"]:
        value = numerals.english_number(match["english"])
        doubtful = value <= 1 and (unit is None or unit.dimension == "doses")
        before, after = match.string[: match.start()][-4:], match.string[match.end() :][:1]
        doubtful |= (
            before.lower() == "the " and after in ",.?!" and unit is None
        )  # "between the two."
    else:
        value = numerals.chinese_number(match["chinese"])
        counts = (match.string[match.end() :][:1] or " ") in _COUNTED and value > 1
        doubtful = unit is None and not counts and len(match["chinese"]) == 1
        # 第二天 is the next day, and 一个月有… and 跑一遍 count nothing.
        is_article = (
            value == 1 and unit is not None and unit.dimension in ("time", "months", "times")
        )
        doubtful |= is_article or match.string.endswith("第", 0, match.start())
    if unit and unit.name == "year" and 1000 <= value <= 2999:
        unit = None  # 2026年 names a year; it is no duration
    return Figure(match.group(), -value if match["sign"] else value, unit, match.start(), doubtful)


def distinct(found: Iterable[Figure]) -> list[Figure]:
    """The first of each spelling and unit, so that comparing all with all stays quick."""
    first: dict[tuple[object, ...], Figure] = {}
    for each in found:
        first.setdefault((each.text, each.unit, each.doubtful), each)
    return list(first.values())


def spelled_as(text: str, source: str) -> str:
    """`text`, with each figure written as `source` writes it. Models take 10万 and 100,000 to differ."""
    known, respelled = distinct(figures(source)), plain(text)
    for figure in sorted(figures(text), key=lambda each: -each.start):
        twins = [
            k for k in known if figure.matches(k) and (k.unit is None) == (figure.unit is None)
        ]
        end = figure.start + len(figure.text)
        if twins and not figure.doubtful and all(k.text != figure.text for k in twins):
            respelled = respelled[: figure.start] + twins[0].text + respelled[end:]
    return text if respelled == plain(text) else respelled
