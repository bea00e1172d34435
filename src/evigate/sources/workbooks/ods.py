"""OpenDocument spreadsheets. Each cell holds its value, and the text that was shown for it."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from evigate.sources.workbooks.formats import text_of
from evigate.sources.workbooks.grid import Grid, Sheet
from evigate.text.script import raised
from evigate.text.signs import in_font
from evigate.text.unread import mark

OFFICE, TABLE, TEXT, STYLE, FO, DRAW = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "xsl-fo-compatible", "drawing")
)
_BLANKS = {f"{TEXT}s": " ", f"{TEXT}tab": " ", f"{TEXT}line-break": "\n"}

Style = dict[str, str]


def sheets(content: bytes, as_shown: bool) -> Iterator[Sheet]:
    styles: dict[str | None, Style] = {}
    table = _Table(styles, as_shown)
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{STYLE}style":
                styles[element.get(f"{STYLE}name")] = {k: v for x in element for k, v in x.items()}
            elif element.tag in (f"{DRAW}frame", f"{DRAW}custom-shape", f"{OFFICE}annotation"):
                table.has_drawings = True
            elif element.tag == f"{TABLE}table-column":
                table.add_columns(element)
            elif element.tag == f"{TABLE}table-row":
                table.add_rows(element)
                element.clear()
            elif element.tag == f"{TABLE}table":
                look = styles.get(element.get(f"{TABLE}style-name"), {})
                if look.get(f"{TABLE}display") != "false":
                    yield Sheet(
                        element.get(f"{TABLE}name"),
                        table.grid.rows(as_shown=as_shown),
                        has_drawings=table.has_drawings,
                    )
                table = _Table(styles, as_shown)


class _Table:
    """A run of equal rows, columns or cells is stored once, with a count."""

    def __init__(self, styles: dict[str | None, Style], as_shown: bool) -> None:
        self.styles, self.as_shown, self.grid = styles, as_shown, Grid()
        self.next_row = self.next_column = 1
        self.has_drawings = False
        self.column_styles: list[tuple[int, str | None]] = []  # each from that column on

    def add_columns(self, element: Element) -> None:
        first = self.next_column
        self.next_column += _count(element, "columns-repeated")
        self.column_styles.append((first, element.get(f"{TABLE}default-cell-style-name")))
        if _is_hidden(element):
            self.grid.hidden_columns.append((first, self.next_column - 1))

    def add_rows(self, element: Element) -> None:
        first = self.next_row
        self.next_row += _count(element, "rows-repeated")
        texts, is_bold = self._cells(element, first)
        if texts:
            self.grid.check_room(len(texts) * (self.next_row - first))
            for number in range(first, self.next_row):
                self.grid.add_row(number, dict(texts), is_bold=is_bold)
                self.grid.hidden_rows |= {number} if _is_hidden(element) else set()

    def _cells(self, row: Element, number: int) -> tuple[dict[int, str], bool]:
        texts: dict[int, str] = {}
        is_bold, end = True, 1
        for cell in row:
            at, end = end, end + _count(cell, "columns-repeated")
            if cell.tag == f"{TABLE}covered-table-cell" or not (plain := self._text(cell)):
                continue
            inherited = (name for first, name in reversed(self.column_styles) if first <= at)
            style = self.styles.get(cell.get(f"{TABLE}style-name") or next(inherited, None), {})
            is_bold &= style.get(f"{FO}font-weight") == "bold"
            self.grid.check_room(len(texts) + end - at)
            is_gone = self.as_shown and _is_struck(style)
            texts |= dict.fromkeys(
                range(at, end), "" if is_gone else in_font(plain, style.get(f"{STYLE}font-name"))
            )
            across, down = _count(cell, "columns-spanned"), _count(cell, "rows-spanned")
            if across * down > 1:
                self.grid.merged.append((at, number, at + across - 1, number + down - 1))
        return texts, is_bold

    def _text(self, cell: Element) -> str:
        text = "\n".join(map(self._runs, cell.iterfind(f"{TEXT}p")))
        if stored := cell.get(f"{OFFICE}date-value"):
            moment = datetime.fromisoformat(stored)
            # 04/03/26 can be read in three ways. "Mar 26" must not gain a day.
            if not self.as_shown or moment.day in map(int, re.findall(r"\d+", text)):
                return text_of(moment, "", as_shown=False)
        if (value := cell.get(f"{OFFICE}value")) and not (self.as_shown and text):
            is_share = cell.get(f"{OFFICE}value-type") == "percentage"
            return text_of(float(value), "%" * is_share, as_shown=False)
        has_no_result = cell.get(f"{TABLE}formula") and cell.get(f"{OFFICE}value-type") is None
        return (
            mark("formula with no stored result")
            if has_no_result and self.as_shown and not len(cell)
            else text
        )

    def _runs(self, element: Element) -> str:
        style = self.styles.get(element.get(f"{TEXT}style-name"), {})
        if _is_struck(style):
            return ""
        text = _BLANKS.get(element.tag) or in_font(
            element.text or "", style.get(f"{STYLE}font-name")
        )
        text += "".join(self._runs(child) + (child.tail or "") for child in element)
        height = style.get(f"{STYLE}text-position", "0%").split()[0]
        return text if height in ("sub", "0%") or height.startswith("-") else raised(text)


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{TABLE}number-{name}", 1))


def _is_hidden(element: Element) -> bool:
    return element.get(f"{TABLE}visibility", "visible") != "visible"


def _is_struck(style: Style) -> bool:
    """LibreOffice may write either of the two alone."""
    return any(
        style.get(f"{STYLE}text-line-through-{x}", "none") != "none" for x in ("style", "type")
    )
