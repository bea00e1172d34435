"""A window of some series, in words."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from evigate.kernel.record.evidence import Findings, Locator, Passage
from evigate.sources.base import Request
from evigate.sources.metrics.series import Series, Stretch, gaps, outlying, plot, sparkline
from evigate.sources.observed import words
from evigate.sources.window import Window, shown, shown_range

LISTED = 3


def findings(
    every: Sequence[Series],
    named: set[str],
    window: Window,
    request: Request,
    notes: list[str],
    caveat: str = "",
) -> Findings:
    """Series that the query names come first, then those that stray furthest.

    `notes` go with the first, and the `caveat` with each.
    """
    present = [each for each in every if len(each.finite().within(window).times)]
    if not present:
        times = [time for each in every for time in (each.times[0], each.times[-1])]
        extent = shown_range(min(times), max(times), request.zone) if times else "–"
        covers = words("covers", request.language, range=extent)
        return Findings(cause="no_data", detail=f"{covers} {caveat}".strip())
    weighed = [(each, outlying(each, window)) for each in present]
    weighed.sort(
        key=lambda x: (x[0].name not in named, -max((s.excess for s in x[1] or ()), default=0))
    )
    if absent := sorted({each.name for each in every} - {each.name for each in present}):
        notes = [*notes, words("series.absent", request.language, names=_some(absent, request))]
    if (rest := len(weighed) - request.top_k) > 0:
        notes = [*notes, words("series.cut", request.language, count=rest)]
    return Findings(
        passages=[
            _passage(each, stretches, window, request, [caveat, *notes * (rank == 0)])
            for rank, (each, stretches) in enumerate(weighed[: request.top_k])
        ]
    )


def _passage(
    series: Series,
    stretches: list[Stretch] | None,
    window: Window,
    request: Request,
    notes: list[str],
) -> Passage:
    say, zone = functools.partial(words, language=request.language), request.zone
    inside = series.finite().within(window)
    start, end, values = inside.times[0], inside.times[-1], inside.values
    figures = [values.min(), values.max(), values.mean(), *np.percentile(values, (50, 95, 99))]
    named = zip(("low", "high", "mean", "median", "p95", "p99"), map(_figure, figures), strict=True)
    where = {"name": series.name, "range": shown_range(start, end, zone), "zone": zone}
    parts = [words("series", request.language, count=len(values), **where, **dict(named))]
    before = series.finite().within(Window(2 * start - end, math.nextafter(start, 0))).values
    if len(before):
        was = before.mean()
        change = f" ({(values.mean() - was) / abs(was):+z,.0%})" if was else ""
        parts.append(say("series.change", before=_figure(was), change=change))
    if stretches:
        peaks = [
            say(
                "series.peak",
                range=shown_range(each.start, each.end, zone),
                value=_figure(each.peak),
            )
            for each in sorted(stretches, key=lambda each: -each.excess)
        ]
        parts.append(say("series.outlying", stretches=_some(peaks, request)))
    else:
        parts.append(say("series.too_few" if stretches is None else "series.within"))
    if holes := gaps(
        series,
        Window(window.start, min(window.end, request.now.timestamp()))
        if window.bounded
        else window,
    ):
        parts.append(
            say("series.gaps", stretches=_some([shown_range(*h, zone) for h in holes], request))
        )
    if blank := len(series.within(window).values) - len(values):
        parts.append(say("series.blank", count=blank))
    text = " ".join(filter(None, [*parts, *notes])) + f"\n  {sparkline(inside)}"
    return Passage(
        text=text,
        document=series.document,
        title=series.name if stretches else None,
        locator=Locator(place=series.name, time_range=(shown(start, zone), shown(end, zone))),
        plot=plot(inside, stretches or ()),
    )


def _some(items: list[str], request: Request) -> str:
    more = [words("more", request.language, count=len(items) - LISTED)] if items[LISTED:] else []
    return "; ".join([*items[:LISTED], *more])


def _figure(value: float) -> str:
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000
        else np.format_float_positional(value, precision=4, fractional=False, trim="-")
    )
