"""A series, and what can be computed about a window of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evigate.kernel.record.evidence import Plot
from evigate.sources.window import Window

Values = NDArray[np.float64]
MIN_REFERENCE = 12
MAX_REFERENCE = 10_000
SMOOTHED = 12
_BARS = "▁▂▃▄▅▆▇█"


class Series(NamedTuple):
    name: str
    document: str
    times: Values  # ascending
    values: Values  # NaN where a value is no number

    def within(self, window: Window) -> Series:
        inside = (self.times >= window.start) & (self.times <= window.end)
        return self._replace(times=self.times[inside], values=self.values[inside])

    def finite(self) -> Series:
        known = np.isfinite(self.values)
        return self._replace(times=self.times[known], values=self.values[known])


class Stretch(NamedTuple):
    start: float
    end: float
    peak: float
    excess: float  # how far outside, in widths of the earlier range


def outlying(series: Series, window: Window) -> list[Stretch] | None:
    """Where values, or their moving average, leave the range of all before. None if too few."""
    known = series.finite().within(Window(end=window.end))
    first = max(0, int(np.searchsorted(known.times, window.start)) - MAX_REFERENCE)
    times, values = known.times[first:], known.values[first:]
    if len(values) <= MIN_REFERENCE:
        return None
    excess = _excess(values, MIN_REFERENCE)
    far_out = excess > 0
    if len(values) > 10 * SMOOTHED:
        average = np.convolve(values, np.ones(SMOOTHED) / SMOOTHED, "valid")
        excess[SMOOTHED - 1 :] = np.maximum(excess[SMOOTHED - 1 :], _excess(average, 8 * SMOOTHED))
    flagged = np.flatnonzero((excess > 0) & (times >= window.start))
    centre, stretches = np.median(values), []
    for run in (
        np.split(flagged, np.flatnonzero(np.diff(flagged) > SMOOTHED) + 1) if len(flagged) else ()
    ):
        own = run[far_out[run]]
        if len(own) and run[-1] - own[-1] < SMOOTHED:  # the average only lags behind those
            run = run[run <= own[-1]]
        peak = values[run][np.abs(values[run] - centre).argmax()]
        stretches.append(Stretch(times[run[0]], times[run[-1]], peak, excess[run].max()))
    return stretches


def _excess(values: Values, least: int) -> Values:
    """The margin shrinks as the past grows. A level that lasts as long as the past becomes usual."""
    excess, points = np.zeros(len(values)), values.tolist()
    low, high, since = min(points[:least]), max(points[:least]), least
    for at in range(least, len(points)):
        value = points[at]
        if since == at and low <= value <= high:  # nearly all, and they change nothing
            since += 1
            continue
        width = max(high - low, abs(high) * 0.01, 1e-9)
        beyond = max(value - high, low - value) / width - (0.15 + 1.5 * least / since)
        if beyond > 0:
            excess[at] = beyond
        if beyond <= 0 or at - since >= min(since, 100):
            held = points[since : at + 1]
            low, high, since = min(low, *held), max(high, *held), at + 1
    return excess


def gaps(series: Series, window: Window) -> list[Window]:
    """Where at least three usual steps pass without a number, the window's ends included."""
    every, times = series.finite().times, series.finite().within(window).times
    if len(every) < 3:
        return []
    step = float(np.median(np.diff(every)))
    ends = np.concatenate([[window.start], times, [window.end]])
    ends = ends[np.isfinite(ends)]
    return [
        Window(ends[at], ends[at + 1]) for at in np.flatnonzero(np.diff(ends) >= 3 * max(step, 1))
    ]


def plot(series: Series, stretches: Sequence[Stretch] = (), width: int = 120) -> Plot:
    """Each step has the most extreme value of its stretch, so that no spike is lost."""
    times, values = series.times, series.values
    width, centre = min(width, len(values)), np.median(values)

    def step(at: Values) -> NDArray[np.intp]:
        share = (at - times[0]) / max(times[-1] - times[0], 1e-9)
        return np.array(np.rint(share * (width - 1)), np.intp)

    held = np.split(values, np.searchsorted(step(times), range(1, width)))
    return Plot(
        values=tuple(x[np.abs(x - centre).argmax()] if len(x) else None for x in held),
        marked=tuple(step(np.array(each[:2])).tolist() for each in stretches),
    )


def sparkline(series: Series) -> str:
    """A stretch without data is a dot."""
    low, span = series.values.min(), max(np.ptp(series.values), 1e-12)
    return "".join(
        "·" if value is None else _BARS[round((value - low) / span * (len(_BARS) - 1))]
        for value in plot(series, width=40).values
    )
