"""The stretch of time that a search of logs or metrics covers."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from evigate.errors import one_line
from evigate.kernel.record.policy import Parameter
from evigate.sources.base import Request, SourceError
from evigate.text.dates import parse_period
from evigate.text.times import moment

PARAMETERS = {
    "since": Parameter(description="A time such as 2026-03-01 14:00, 14:00, or 30m for ago."),
    "until": Parameter(description="Likewise. Without either, all that there is."),
}


class Window(NamedTuple):
    """In seconds since the epoch, both ends included."""

    start: float = -math.inf
    end: float = math.inf

    @property
    def bounded(self) -> bool:
        return self != Window()


def day_asked(request: Request) -> date | None:
    """The gap's date, unless that is only the default of today."""
    day = parse_period(request.as_of).end
    return None if day == request.now.astimezone().date() else day


def window_of(request: Request, newest: Callable[[], float | None]) -> Window:
    """A time without a date is on the day asked about, or else on the last day of the data."""
    since, until = (request.params.get(name) for name in PARAMETERS)
    day, zone = day_asked(request), request.zone
    if not (since or until):
        if day is None:
            return Window()
        since = until = request.as_of
    day = day or datetime.fromtimestamp(newest() or request.now.timestamp(), zone).date()
    try:
        start = moment(since, zone, day, request.now).timestamp() if since else -math.inf
        end = moment(until, zone, day, request.now, end=True).timestamp() if until else math.inf
    except (ValueError, OverflowError) as error:
        raise SourceError(one_line(error), cause="bad_query") from None
    if start > end:
        raise SourceError("since is later than until; give both with dates", cause="bad_query")
    return Window(start, end)


def shown(seconds: float, zone: tzinfo) -> str:
    if not math.isfinite(seconds):
        return "…"
    return f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S}"


def shown_range(first: float, last: float, zone: tzinfo) -> str:
    start, end = shown(first, zone), shown(last, zone)
    return start if start == end else f"{start} – {end.removeprefix(start[:11]) or end}"
