"""A series, and what can be computed about a window of it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    if len(values) > 10 * SMOOTHED:
        average = np.convolve(values, np.ones(SMOOTHED) / SMOOTHED, "valid")
        # A moving average alone says nothing of a point that is back where it was.
        excess[SMOOTHED - 1 :] = np.maximum(excess[SMOOTHED - 1 :], _excess(average, 8 * SMOOTHED))
    flagged = np.flatnonzero((excess > 0) & (times >= window.start))
    centre, stretches = np.median(values), []
    for run in (
        np.split(flagged, np.flatnonzero(np.diff(flagged) > SMOOTHED) + 1) if len(flagged) else ()
    ):
        peak = values[run][np.abs(values[run] - centre).argmax()]
        stretches.append(Stretch(times[run[0]], times[run[-1]], peak, excess[run].max()))
    return stretches


def _excess(values: Values, least: int) -> Values:
    """The margin shrinks as the past grows. A level that lasts as long as the past becomes usual."""
    excess, points = np.zeros(len(values)), values.tolist()
    low, high, since = min(points[:least]), max(points[:least]), least
    for at in range(least, len(points)):
        value, width = points[at], max(high - low, abs(high) * 0.01, 1e-9)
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
    ends = [t for t in (window.start, *times, window.end) if math.isfinite(t)]
    return [
        Window(ends[at], ends[at + 1]) for at in np.flatnonzero(np.diff(ends) >= 3 * max(step, 1))
    ]


def sparkline(series: Series, width: int = 40) -> str:
    """Each bar is the most extreme value of its stretch. A stretch without data is a dot."""
    times, values = series.times, series.values
    width, centre = min(width, len(values)), np.median(values)
    places = np.rint((times - times[0]) / max(times[-1] - times[0], 1e-9) * (width - 1))
    heights = np.rint((values - values.min()) / max(np.ptp(values), 1e-12) * (len(_BARS) - 1))
    bars = (np.flatnonzero(places == place) for place in range(width))
    return "".join(
        _BARS[int(heights[at[np.abs(values[at] - centre).argmax()]])] if len(at) else "·"
        for at in bars
    )
