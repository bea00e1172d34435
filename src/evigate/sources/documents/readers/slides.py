"""PowerPoint: each slide under its title, with its tables and the speaker's notes."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from evigate.sources.documents.document import Block, Document, merge_lists
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.documents.readers.word_styles import in_form
from evigate.sources.workbooks import check_package
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import lowered, raised

_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_MARGINS = ("FOOTER", "HEADER", "DATE", "SLIDE_NUMBER")
_NUMBER_FORMS = {
    "alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman",
}  # fmt: skip


def read(content: bytes) -> Document:
    check_package(content)
    deck = pptx.Presentation(io.BytesIO(content))
    shown = [
        (n, slide)
        for n, slide in enumerate(deck.slides, 1)
        if slide.element.get("show") not in ("0", "false")
    ]
    document = with_header([block for number, slide in shown for block in _slide(number, slide)])
    for _, slide in shown[:1]:  # what its master adds stands on every slide
        fixed = (
            x
            for holder in (slide.slide_layout, slide.slide_layout.slide_master)
            for x in holder.shapes
            if not x.is_placeholder
        )
        margins = [*filter(_is_margin, slide.shapes), *(x for x in fixed if x.has_text_frame)]
        document.margins["the slides' margin"] = "\n".join(x.text_frame.text for x in margins)
    return document


def _is_margin(shape: Any) -> bool:
    return bool(shape.is_placeholder and shape.placeholder_format.type.name in _MARGINS)


def _slide(number: int, slide: Any) -> Iterator[Block]:
    title, place = slide.shapes.title, f"slide {number}"
    heading = " ".join(map(_text, title.text_frame.paragraphs)).strip() if title is not None else ""
    body = [x for shape in _in_order(slide.shapes) if shape != title for x in _shape(shape, place)]
    yield Block("heading", heading or place.capitalize(), 1)
    yield from merge_lists(body) or [Block("paragraph", heading, place=place)]
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        yield Block("row", "\n".join(map(_text, notes.paragraphs)), place=f"{place}, notes")


def _in_order(shapes: Any) -> Iterator[Any]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _in_order(shape.shapes)
        elif not (_is_margin(shape) or shape.element.xpath("./*/p:cNvPr[@hidden='1']")):
            yield shape


def _shape(shape: Any, place: str) -> Iterator[Block]:
    if getattr(shape, "has_table", False):
        yield from table_blocks(_rows(shape.table), place)
    elif getattr(shape, "has_chart", False):
        for plot in shape.chart.plots:
            series = list(plot.series)
            rows = [TableRow(1, ["", *(str(x.name) for x in series)], is_header=True)]
            for at, values in enumerate(
                zip(plot.categories, *(x.values for x in series), strict=False), 2
            ):
                rows.append(
                    TableRow(
                        at, [values[0], *("" if x is None else f"{x:.15g}" for x in values[1:])]
                    )
                )
            yield from (
                replace(block, place=f"{place}, chart") for block in table_blocks(rows, place)
            )
    elif shape.has_text_frame:
        yield from _paragraphs(shape, place)


def _paragraphs(shape: Any, place: str) -> Iterator[Block]:
    filled = [(x, text) for x in shape.text_frame.paragraphs if (text := _text(x))]
    is_body = shape.is_placeholder and shape.placeholder_format.type.name != "SUBTITLE"
    counts: dict[int, int] = {}  # by level
    for paragraph, text in filled:
        level = paragraph.level
        numbering = paragraph._element.find(f"{_DRAWING}pPr/{_DRAWING}buAutoNum")
        counts = {at: n for at, n in counts.items() if at < level + (numbering is not None)}
        if numbering is not None:
            counts[level] = counts.get(level, int(numbering.get("startAt", 1)) - 1) + 1
            form = _NUMBER_FORMS.get(numbering.get("type", "")[:7], "")
            yield Block("list", f"{in_form(counts[level], form)}. {text}", place=place)
        elif is_body and len(filled) > 1:
            yield Block("list", f"- {text}", place=place)
        else:
            yield Block("paragraph", text, place=place)


def _rows(table: Any) -> list[TableRow]:
    grid = [
        [" ".join(map(_text, cell.text_frame.paragraphs)).strip() for cell in row.cells]
        for row in table.rows
    ]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            for line in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                line[left : left + cell.span_width] = [grid[top][left]] * len(
                    line[left : left + cell.span_width]
                )
    # PowerPoint styles a first row by default, so that tells nothing of a table of names and values.
    return [
        TableRow(at, cells, at == 1 and table.first_row and len(cells) > 2)
        for at, cells in enumerate(grid, 1)
    ]


def _text(paragraph: Any) -> str:
    parts = []
    for run in paragraph._element:
        look = run.find(f"{_DRAWING}rPr")
        settings = {} if look is None else look.attrib
        text, height = (
            run.findtext(f"{_DRAWING}t") or " " * (run.tag == f"{_DRAWING}br"),
            float(settings.get("baseline", "0").rstrip("%")),
        )
        if settings.get("strike", "noStrike") == "noStrike":
            parts.append(raised(text) if height > 0 else lowered(text) if height < 0 else text)
    return " ".join("".join(parts).split())
