"""Dates and periods as people write them. An ambiguous one is an error, never a guess."""

from __future__ import annotations

import calendar
import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from evigate.text.numerals import chinese_number

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?P<year>[12]\d{3})"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"(?<![\dA-Za-z.])(?:{form})(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?P<sep>[-/.])(?P<month>\d{{1,2}})(?P=sep)(?P<day>\d{{1,2}})",
        rf"{_YEAR} ?年 ?(?P<month>\d{{1,2}}) ?月(?: ?(?P<day>\d{{1,2}}) ?[日号號])?",
        rf"{_DAY}(?: of |[- ]){_MONTH} ?,?[- ]{_YEAR}",
        rf"{_MONTH} {_DAY} ?,? ?{_YEAR}",
        rf"{_MONTH} ?,? {_YEAR}",
        rf"(?P<first>\d{{1,2}})(?P<sep>[-/.])(?P<second>\d{{1,2}})(?P=sep){_YEAR}",
    )
]
# Too short to pick out of running text, but clear where a date is expected.
_BARE_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_YEAR}[-/.](?P<month>\d{{1,2}})",
        rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"{_YEAR}年?",
    )
]
_YEARLESS = [
    re.compile(rf"(?<![\dA-Za-z.])(?:{form})(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_MONTH} {_DAY}",
        rf"{_DAY}(?: of)? {_MONTH}",
        r"(?P<month>\d{1,2}) ?月 ?(?P<day>\d{1,2}) ?[日号號]",
    )
]
_CLOCK = re.compile(
    r"(?<![\d:.+])(?<!:\d\d:\d\d-)(?P<hour>[012]?\d)(?::(?P<minute>[0-5]\d)(?::\d\d(?:\.\d+)?)?"
    r"|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<noon>[ap]\.?m)\b)?(?!\d)",
    re.IGNORECASE,
)
_CHINESE_CLOCK = re.compile(
    r"(?:(?P<late>下午|晚上|傍晚|今晚)|上午|早上|凌晨"
    r"|中午)? ?(?<![\d.])(?P<hour>[012]?\d) ?[点时](?!\d*[%倍个元万])"
    r"(?:(?P<half>半)|(?P<minute>[0-5]?\d)分?)?"
)
_TIME_OF_DAY = re.compile(r"[T ]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M)? ?(?:Z|[+-][\d:]+)?$")
_RANGE = re.compile(r"\.\.|/(?=[12]\d{3}(?:-|$))| to | ?[–—~至到] ?| - ")
_CHINESE_DATE = re.compile(r"([〇零○一二三四五六七八九]{4})年(.{1,2})月(?:(.{1,3})[日号])?")


class Period(NamedTuple):
    """From `start` to `end`, both included."""

    start: date
    end: date

    def __str__(self) -> str:
        return f"{self.start}" if self.start == self.end else f"{self.start}..{self.end}"


class AmbiguousDate(ValueError):
    pass


def parse_period(text: str) -> Period:
    """A day, month, quarter or year, or a range of them."""
    plain = _CHINESE_DATE.sub(_in_digits, unicodedata.normalize("NFKC", text).strip())
    if period := _single(plain):
        return period
    ends = [_single(part.strip()) for part in _RANGE.split(plain)]
    if len(ends) == 2 and ends[0] and ends[1] and ends[0].start <= ends[1].end:
        return Period(ends[0].start, ends[1].end)
    raise ValueError(f"{text!r} is not a date; write it like 2026-03-01")


def find_dates(text: str) -> Iterator[tuple[re.Match[str], Period]]:
    """The unambiguous dates in running text."""
    taken: set[int] = set()
    for form in _FORMS:
        for match in form.finditer(text):
            if taken.isdisjoint(range(*match.span())):
                try:
                    period = _period(match)
                except ValueError:
                    continue  # its parts are still compared, as numbers
                taken.update(range(*match.span()))
                yield match, period


def find_ambiguous_dates(text: str) -> Iterator[tuple[re.Match[str], list[date]]]:
    """The dates such as 11/08/2025 in running text, each with both of its readings."""
    for match in _FORMS[-1].finditer(text):
        year, first, second = (int(match[part]) for part in ("year", "first", "second"))
        if first != second and min(first, second) > 0 and max(first, second) <= 12:
            yield match, [date(year, first, second), date(year, second, first)]


def find_days(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Days of a month and times of day, each in one spelling: `05-26`, `14:30`."""
    for match, period in find_dates(text):
        if period.start == period.end:
            yield match, f"{period.start:%m-%d}"
    for match in (match for form in _YEARLESS for match in form.finditer(text)):
        name = match.groupdict().get("name")
        month = MONTHS.index(name[:3].lower()) + 1 if name else int(match["month"])
        yield match, f"{month:02}-{int(match['day']):02}"
    for match in _CLOCK.finditer(text):
        noon = (match["noon"] or "").lower()[:1]
        hour = int(match["hour"]) % 12 + 12 * (noon == "p") if noon else int(match["hour"])
        yield match, f"{hour:02}:{match['minute'] or '00'}"
    for match in _CHINESE_CLOCK.finditer(text):
        hour = int(match["hour"]) % 12 + 12 if match["late"] else int(match["hour"])
        yield match, f"{hour:02}:{30 if match['half'] else int(match['minute'] or 0):02}"


def _single(text: str) -> Period | None:
    text = _TIME_OF_DAY.sub("", text)
    for form in (*_FORMS, *_BARE_FORMS):
        if match := form.fullmatch(text):
            try:
                return _period(match)
            except AmbiguousDate:
                raise
            except ValueError:
                return None
    return None


def _period(match: re.Match[str]) -> Period:
    parts = {name: value for name, value in match.groupdict().items() if value}
    year = int(parts["year"])
    if "first" in parts:
        month, day = sorted((int(parts["first"]), int(parts["second"])))
        if month != day and day <= 12:
            raise AmbiguousDate(
                f"{match.group()!r} could be {date(year, month, day)} or {date(year, day, month)}; "
                "write the year first"
            )
        return Period(date(year, month, day), date(year, month, day))
    if "name" in parts:
        first = last = MONTHS.index(parts["name"][:3].lower()) + 1
    elif "month" in parts:
        first = last = int(parts["month"])
    elif "quarter" in parts:
        first, last = int(parts["quarter"]) * 3 - 2, int(parts["quarter"]) * 3
    else:
        first, last = 1, 12
    if "day" in parts:
        return Period(*[date(year, first, int(parts["day"]))] * 2)
    return Period(date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1]))


def _in_digits(match: re.Match[str]) -> str:
    year, month, day = (part and chinese_number(part) for part in match.groups())
    return f"{year}年{month}月" + (f"{day}日" if day else "")
