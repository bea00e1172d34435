"""Timestamps as programs write them."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

from evigate.text.dates import MONTHS

_NAME = rf"(?P<name>(?i:{'|'.join(MONTHS)}))[a-z]*\.?"
_YEAR, _MONTH, _DAY = r"(?P<y>(?:19|20)\d\d)", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)"
_CLOCK = r"(?P<H>\d\d?):(?P<M>\d\d?)(?::(?P<S>\d\d?))?"
_SECONDS = r"(?P<H>\d\d?):(?P<M>\d\d):(?P<S>\d\d)"
_PACKED = r"(?P<H>[0-2]\d)(?P<M>[0-5]\d)(?P<S>[0-5]\d)"
_ZONE = r"(?: ?(?:Z\b|UTC|GMT))?(?: ?[+-][01]\d(?::?[0-5]\d)?\b)?"
_TAIL = rf"(?:[.,:]\d{{1,9}})?(?P<tail>(?: ?[AaPp][Mm]\b)?{_ZONE})"
# Where two begin at the same place, the first wins. A bare count of seconds is the last resort.
FORMS = [
    re.compile(rf"(?<![\w./])(?P<stamp>{form}){_TAIL}", re.ASCII)
    for form in (
        rf"{_YEAR}[-/.年]{_MONTH}[-/.月]{_DAY}(?:日 ?|[T_-]|,? +| - ){_CLOCK}",
        rf"{_YEAR}-{_MONTH}-{_DAY}[-T_ ](?P<H>\d\d)[.-](?P<M>\d\d)[.-](?P<S>\d\d)",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)[-T ]{_CLOCK}",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)[-T ]?{_PACKED}",
        rf"{_DAY}[-/ ]{_NAME}[-/ ,]+{_YEAR}[:, ]+{_CLOCK}",
        rf"{_NAME} +{_DAY},? {_YEAR},? +{_CLOCK}",
        rf"{_NAME} +{_DAY} +{_SECONDS}(?:\.\d+)?(?: [A-Z]{{3,4}})? {_YEAR}\b",
        rf"{_NAME} +{_DAY} +{_CLOCK}",
        rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]{_YEAR}[-, T]+{_CLOCK}",
        rf"(?P<y>\d\d)[-/](?P<m>\d\d)[-/](?P<d>\d\d) +{_CLOCK}",
        rf"(?P<y>\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d) +{_PACKED}",
        rf"(?P<y>\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d) +{_SECONDS}",
        rf"(?:[IWEF])(?P<m>[01]\d)(?P<d>[0-3]\d) {_SECONDS}",
        rf"(?P<m>[01]\d)[-./](?P<d>[0-3]\d) +{_SECONDS}",
        r"(?P<epoch>1\d{9})(?=(?:\d{3}){0,3}\b)",
    )
]
_OF_THE_HOUR = {
    form: (*(name for name in form.groupindex if name not in ("stamp", "M", "S")),)
    for form in FORMS
}
_TELLING_DATE = re.compile(
    r"\b(?=(?:\d\d?[-/.])?(?:1[3-9]|[2-9]\d)[-/.])(\d\d?)[-/.]\d\d?[-/.](?:19|20)\d\d\b"
)
_YEAR_LAST = re.compile(r"[-/.](?:19|20)\d\d\b")
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?")


class Stamp(NamedTuple):
    seconds: float
    form: re.Pattern[str]
    start: int
    end: int


class Clock:
    """Reads the stamps of one file, and remembers what it had to assume."""

    def __init__(self, zone: tzinfo, written: date, year: int | None, day_first: bool | None):
        self.zone, self.written, self.year, self.day_first = zone, written, year, day_first
        self.assumed: dict[str, str] = {}
        self._forms = FORMS
        self._known: dict[object, float | None] = {}

    def learn_order(self, sample: str) -> None:
        """One date such as 25/03/2026 tells how to read all the others."""
        may_tell = self.day_first is None and _YEAR_LAST.search(sample)  # a far quicker look
        if may_tell and (found := _TELLING_DATE.search(sample)):
            self.day_first = int(found[1]) > 12

    def find(self, text: str) -> Stamp | None:
        found = [match for form in FORMS[:-1] if (match := form.search(text))]
        found.sort(key=lambda match: match.start())
        for match in filter(None, [*found, FORMS[-1].search(text)]):
            if (seconds := self.read(match)) is not None:
                return Stamp(seconds, match.re, *match.span())
        return None

    def whole(self, cell: str) -> float | None:
        """The time that a table's cell holds. The form that fitted last is tried first."""
        for form in self._forms:
            match = form.match(cell)
            whole = match and (form is FORMS[-1] or match.end() >= len(cell) - 5)
            if match and whole and (seconds := self.read(match)) is not None:
                if form is not self._forms[0]:
                    self._forms = [form, *FORMS]
                return seconds
        return None

    def read(self, match: re.Match[str]) -> float | None:
        if match.re is FORMS[-1]:
            return float(match["epoch"])
        minute, second = int(match["M"]), int(match["S"] or 0)
        hour = match.re, match.group(*_OF_THE_HOUR[match.re])  # each is worked out once
        if hour not in self._known:
            if len(self._known) > 50_000:
                self._known.clear()
            try:
                self._known[hour] = self._start_of_hour(match.groupdict())
            except ValueError:
                self._known[hour] = None
        start = self._known[hour]
        return None if start is None or max(minute, second) > 59 else start + 60 * minute + second

    def _start_of_hour(self, parts: dict[str, str]) -> float:
        month, day = self._month_and_day(parts)
        hour, tail = int(parts["H"]), parts["tail"].upper()
        if "AM" in tail or "PM" in tail:
            hour = hour % 12 + 12 * ("PM" in tail)
        year = int(parts["y"]) if "y" in parts else self._assumed_year(month, day)
        year += 2000 * (year < 100)
        return datetime(year, month, day, hour, tzinfo=self._zone(tail)).timestamp()

    def _month_and_day(self, parts: dict[str, str]) -> tuple[int, int]:
        if "name" in parts:
            return MONTHS.index(parts["name"].lower()) + 1, int(parts["d"])
        if "a" not in parts:
            return int(parts["m"]), int(parts["d"])
        first, second = int(parts["a"]), int(parts["b"])
        day_first = self.day_first
        if day_first is None:
            day_first = first > 12 or (second <= 12 and "." in parts["stamp"])
            if first != second and max(first, second) <= 12:
                self.assumed["day_first" if day_first else "month_first"] = ""
        return (second, first) if day_first else (first, second)

    def _assumed_year(self, month: int, day: int) -> int:
        """No record is newer than its file, so December in a file of January is last year's."""
        latest = self.written + timedelta(days=1)
        year = self.year or latest.year - ((month, day) > (latest.month, latest.day))
        self.assumed.setdefault("year", str(year))
        return year

    def _zone(self, tail: str) -> tzinfo:
        if offset := _OFFSET.search(tail):
            size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            size = -size if offset[1] == "-" else size
            if size and self.zone.utcoffset(None) == timedelta(0):  # no zone was configured
                self.assumed["offset"] = offset[0]
            return timezone(size)
        if tail.endswith(("Z", "UTC", "GMT")):
            return UTC
        self.assumed["zone"] = str(self.zone)
        return self.zone
