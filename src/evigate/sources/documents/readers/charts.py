"""A chart of any kind, as the table of values that its file keeps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evigate.sources.documents.document import Block
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.workbooks.formats import shown
from evigate.sources.workbooks.grid import TableRow
from evigate.text.unread import mark

_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"


def chart_blocks(root: Any, place: str) -> Iterator[Block]:
    """Series that share their categories are one table."""
    place = f"{place}, chart"
    if title := _title_of(root.find(f"{_CHART}chart")):
        yield Block("paragraph", title, place=place)
    axes = [
        _title_of(axis)
        for kind in ("cat", "date", "val")
        for axis in root.iter(f"{_CHART}{kind}Ax")
    ]
    of_categories, of_values = axes if len(axes) == 2 else ("", "")
    if len(axes) > 2 and any(axes):  # it is not clear which series each belongs to
        yield Block("paragraph", "; ".join(filter(None, axes)), place=place)
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in root.iter(f"{_CHART}ser"):
        name = " ".join(value.text or "" for value in series.iterfind(f"{_CHART}tx//{_CHART}v"))
        categories, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        if series.getparent().find(f".//{_CHART}showPercent[@val='1']") is not None:
            values = _with_shares(series, values)
        name = f"{name} ({of_values})".lstrip() if of_values else name
        tables.setdefault(tuple(categories.items()), []).append((name, values))
    for shared, columns in tables.items():
        labels = dict(shared)
        rows = [TableRow(1, [of_categories, *(name for name, _ in columns)], is_header=True)]
        for at in sorted({at for _, values in columns for at in values}):
            cells = [labels.get(at, ""), *(values.get(at, "") for _, values in columns)]
            rows.append(TableRow(at + 2, cells))
        found = table_blocks(rows, place) if rows[1:] else [Block("paragraph", mark("chart"))]
        yield from (replace(block, place=place) for block in found)
    if not tables:
        yield Block("paragraph", mark("chart"), place=place)


def _title_of(holder: Any) -> str:
    return "".join(part.text or "" for part in holder.iterfind(f"{_CHART}title//{{*}}t")).strip()


def _with_shares(series: Any, values: dict[int, str]) -> dict[int, str]:
    """Add the percentages that a pie's labels show."""
    points = series.iterfind(f"{_CHART}val//{_CHART}pt")
    sizes = {int(point.get("idx")): abs(float(point.findtext(f"{_CHART}v"))) for point in points}
    total = sum(sizes.values()) or 1
    return {at: f"{text} ({sizes[at] / total:.0%} of all)" for at, text in values.items()}


def _points(series: Any, *names: str) -> dict[int, str]:
    """Categories in several levels are joined, the outer one first."""
    points: dict[int, str] = {}
    for holder in (found for name in names for found in series.iterfind(f"{_CHART}{name}")):
        code = holder.findtext(f".//{_CHART}formatCode")
        for level in holder.findall(f".//{_CHART}lvl") or [holder]:
            own = {
                int(point.get("idx")): _value(point, code) for point in level.iter(f"{_CHART}pt")
            }
            for at in points:  # an outer label stands only at the first place that it covers
                outer = max((start for start in own if start <= at), default=None)
                points[at] = points[at] if outer is None else f"{own[outer]} / {points[at]}"
            points = points or own
    return points


def _value(point: Any, code: str | None) -> str:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    text, code = str(point.findtext(f"{_CHART}v") or ""), point.get("formatCode", code)
    if not (code and text) or text.startswith("#"):
        return text
    return (
        f"{from_excel(float(text)):%Y-%m-%d}" if is_date_format(code) else shown(float(text), code)
    )
