"""Moments as people write them, and the stretch of time that a question asks about."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from evigate.text.dates import find_dates, parse_period
from evigate.text.figures import figures
from evigate.text.script import normalise

AROUND = timedelta(minutes=30)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CHINESE_UNITS = {"秒": "s", "分": "m", "小": "h", "天": "d", "周": "w"}
_AGO = re.compile(r"(?:now ?)?-? ?(\d{1,6}) ?(s|m|h|d|w)(?:ec|in|our|r|ay|eek)?[a-z]*(?: ago)?")
_LAST = re.compile(
    r"\b(?:last|past) ([\w.]+ |\d+)?(sec|min|hour|hr|h\b|m\b|day|week)"
    r"|(?:最近|过去)的?([\d一二两三四五六七八九十半]*)个?(秒|分|小|天|周)"
)
_CLOCK = re.compile(
    r"(?:(?P<part>凌晨|早上|上午|中午|下午|晚上)|(?<![\d:+]))(?P<hour>\d{1,2})"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?|点(?:(?P<fen>\d{1,2})分?|(?P<half>半))?|(?= ?[ap]m\b))"
    r"(?: ?(?P<noon>[ap]m)\b)?(?P<zone> ?(?:utc|gmt|z)\b|\+\d\d:\d\d)?"
)
_DAYS = {"yesterday": -1, "昨天": -1, "today": 0, "今天": 0, "tomorrow": 1, "明天": 1, "后天": 2}


class Span(NamedTuple):
    """Two texts that `moment` reads. A missing one leaves that end open."""

    since: str | None = None
    until: str | None = None


def moment(text: str, zone: tzinfo, day: date, now: datetime, *, end: bool = False) -> datetime:
    """`day` is for a time without a date. With `end`, a date alone means the end of that day."""
    said = normalise(text)
    if said == "now":
        return now
    if ago := _AGO.fullmatch(said):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    written = wall_time(text, day, now.astimezone(zone).date(), end=end)
    return written if written.tzinfo else written.replace(tzinfo=zone)


def wall_time(text: str, day: date, today: date, *, end: bool = False) -> datetime:
    """As it was written: it has a zone only if the text names one."""
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", text.strip()):
        try:
            return datetime.fromisoformat(text.strip())
        except ValueError:
            pass  # it may end in "pm" or "UTC"
    said = normalise(text)
    clock = _CLOCK.search(said)
    rest = (said[: clock.start()] + said[clock.end() :] if clock else said).strip(" ,")
    rest = re.sub(r"^(?:at|on) |(?<![ ,])[ ,]+(?:at|on)$", "", rest).strip()
    if rest in _DAYS:
        day = today + timedelta(days=_DAYS[rest])
    elif rest or not clock:
        try:
            period = parse_period(rest)
        except ValueError:
            raise ValueError(f"{text!r} is not a time; write it like 2026-03-01 14:30") from None
        day = period.end if end else period.start
    return datetime.combine(day, _time_of(clock) if clock else time.max if end else time.min)


def has_clock(text: str) -> bool:
    return _CLOCK.search(normalise(text)) is not None


def _time_of(clock: re.Match[str]) -> time:
    hour, minute = int(clock["hour"]), int(clock["minute"] or clock["fen"] or 0)
    if clock["noon"]:
        hour = hour % 12 + 12 * (clock["noon"] == "pm")
    elif hour < 12 and (
        clock["part"] in ("下午", "晚上") or (clock["part"] == "中午" and hour < 3)
    ):
        hour += 12
    offset = (clock["zone"] or "").strip()
    zone = time.fromisoformat(f"00:00{offset}").tzinfo if "+" in offset else UTC if offset else None
    return time(hour, 30 if clock["half"] else minute, int(clock["second"] or 0), tzinfo=zone)


def span_in(question: str) -> Span:
    said = normalise(question)
    if last := _LAST.search(said):
        count, unit = (last[1] or last[3] or "").strip(), _CHINESE_UNITS.get(last[4]) or last[2][0]
        amount = 0.5 if count in ("半", "half") else next((f.value for f in figures(count)), 1)
        return Span(f"{round(timedelta(**{_UNITS[unit]: float(amount)}).total_seconds())}s", "now")
    days = [str(period.start) for _, period in sorted(find_dates(said), key=lambda x: x[0].start())]
    days = days or [word for word in _DAYS if word in said]
    try:
        clocks = [_time_of(each) for each in _CLOCK.finditer(said)]
    except ValueError:
        clocks = []
    first, final = (days[0], days[-1]) if days else ("", "")
    if len(clocks) > 1:
        return Span(f"{first} {clocks[0]}".strip(), f"{final} {clocks[-1]}".strip())
    start, stop = (f"{first} {clocks[0]}".strip(),) * 2 if clocks else (first, final)
    if start and re.search(r"\b(?:since|after)\b|以来|之后|以后|开始", said):
        return Span(start, None)
    if start and re.search(r"\b(?:before|until)\b|之前|以前", said):
        return Span(None, stop)
    if not clocks:
        return Span(start or None, stop or None)
    middle = datetime.combine(date(2000, 1, 2), clocks[0])
    midnight = middle.replace(hour=0, minute=0, second=0)
    ends = (
        max(middle - AROUND, midnight),
        min(middle + AROUND, midnight + timedelta(seconds=86_399)),
    )
    return Span(*(f"{first} {each.timetz()}".strip() for each in ends))
