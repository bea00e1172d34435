"""PowerPoint: each slide under its title, with its tables and the speaker's notes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from evigate.sources.documents.document import Block, Document, merge_lists, read_or_marked
from evigate.sources.documents.readers.charts import chart_blocks
from evigate.sources.documents.readers.equations import OFFICE_MATH, kept_apart, office_equation
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.documents.readers.numbering import in_form
from evigate.sources.packages import in_usual_form
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import lowered, raised
from evigate.text.signs import bullet, in_font
from evigate.text.unread import mark

_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_MARGINS = ("FOOTER", "HEADER", "DATE", "SLIDE_NUMBER")
_NUMBER_FORMS = {
    "alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman",
}  # fmt: skip


def read(content: bytes) -> Document:
    deck = pptx.Presentation(in_usual_form(content))
    shown = [
        (n, slide)
        for n, slide in enumerate(deck.slides, 1)
        if slide.element.get("show") not in ("0", "false")
    ]
    document = with_header(
        [
            block
            for number, slide in shown
            for block in read_or_marked(_slide(number, slide), f"slide {number}")
        ]
    )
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
    _take_newer_forms(slide.element)
    title, place = slide.shapes.title, f"slide {number}"
    heading = " ".join(map(_text, title.text_frame.paragraphs)).strip() if title is not None else ""
    body = [
        block
        for shape in _in_order(slide.shapes)
        if shape != title
        for block in read_or_marked(_shape(shape, place), place)
    ]
    yield Block("heading", heading or place.capitalize(), 1)
    yield from merge_lists(body) or [Block("paragraph", heading, place=place)]
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        yield Block("row", "\n".join(map(_text, notes.paragraphs)), place=f"{place}, notes")


def _take_newer_forms(slide: Any) -> None:
    """A shape with an equation is stored twice, for new programs and old, and the library skips both."""
    for both in list(slide.iter("{*}AlternateContent")):
        for newer in list(both.iterfind("{*}Choice/*")):
            both.addprevious(newer)
        both.getparent().remove(both)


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
        yield from chart_blocks(shape.chart.element, place)
    elif shape.has_text_frame:
        yield from _paragraphs(shape, place)
    elif (kind := shape.element.tag.rpartition("}")[2]) != "cxnSp":  # a mere line
        yield Block(
            "paragraph", mark("picture" if kind == "pic" else "diagram or object"), place=place
        )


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
        elif (marker := _bullet(paragraph)) != "-" or (is_body and len(filled) > 1):
            yield Block("list", f"{marker} {text}", place=place)
        else:
            yield Block("paragraph", text, place=place)


def _bullet(paragraph: Any) -> str:
    look = paragraph._element.find(f"{_DRAWING}pPr")
    chosen = None if look is None else look.find(f"{_DRAWING}buChar")
    return "-" if chosen is None else bullet(chosen.get("char", ""), _font(look, "buFont"))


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
    return " ".join(kept_apart("".join(map(_piece, paragraph._element))).split())


def _piece(run: Any) -> str:
    name = str(run.tag).rpartition("}")[2]
    if name.endswith("Pr") or name == "br" or not isinstance(run.tag, str):
        return " " * (name == "br")
    if name not in ("r", "fld"):
        return "".join(map(office_equation, run.iter(f"{OFFICE_MATH}oMath"))) or mark(name)
    look = run.find(f"{_DRAWING}rPr")
    settings = {} if look is None else look.attrib
    if settings.get("strike", "noStrike") != "noStrike":
        return ""
    # The font for signs holds only for the codes that are set aside for it.
    text = "".join(
        in_font(character, _font(look, "sym" if "\uf000" <= character <= "\uf0ff" else "latin"))
        for character in run.findtext(f"{_DRAWING}t") or ""
    )
    height = float(settings.get("baseline", "0").rstrip("%"))
    return raised(text) if height > 0 else lowered(text) if height < 0 else text


def _font(look: Any, script: str) -> str | None:
    found = None if look is None else look.find(f"{_DRAWING}{script}")
    return None if found is None else str(found.get("typeface"))
