"""Excel's present format."""

from __future__ import annotations

import re
import warnings
import zipfile
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from evigate.sources.packages import in_usual_form
from evigate.sources.workbooks.formats import text_of
from evigate.sources.workbooks.grid import Grid, Sheet
from evigate.text.script import raised
from evigate.text.signs import in_font
from evigate.text.unread import mark

_STYLES = "xl/styles.xml"
_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
# Built-in formats of dates and times in East Asia and Thailand, which no file spells out.
_LOCAL_DATES = (*range(27, 37), *range(50, 59), *range(71, 79), 80, 81)


class _Archive(zipfile.ZipFile):
    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        part = super().read(name, pwd)
        return _styles_that_matter(part) if name == _STYLES else part


def _styles_that_matter(xml: bytes) -> bytes:
    """Keep the styles that change what a cell says. openpyxl refuses a file for any odd fill or border."""
    given, kept = ElementTree.fromstring(xml), ElementTree.Element(f"{_MAIN}styleSheet")
    formats, fonts, cells = (
        SubElement(kept, _MAIN + name) for name in ("numFmts", "fonts", "cellXfs")
    )
    codes = dict.fromkeys(map(str, _LOCAL_DATES), "yyyy-mm-dd h:mm")
    for written in given.iterfind("{*}numFmts/{*}numFmt"):
        codes[written.get("numFmtId", "0")] = written.get("formatCode", "General")
    for number, code in codes.items():
        SubElement(formats, f"{_MAIN}numFmt", numFmtId=number, formatCode=code)
    for font in given.iterfind("{*}fonts//{*}font"):
        looks = (
            look
            for name in ("b", "strike", "vertAlign", "name")
            for look in font.iterfind("{*}" + name)
        )
        SubElement(fonts, f"{_MAIN}font").extend(looks)
    for style in given.iterfind("{*}cellXfs/{*}xf"):
        SubElement(
            cells, f"{_MAIN}xf", {key: style.get(key, "0") for key in ("numFmtId", "fontId")}
        )
    return bytes(ElementTree.tostring(kept))


def sheets(content: bytes, as_shown: bool) -> list[Sheet]:
    from openpyxl.reader.excel import ExcelReader

    package = in_usual_form(content)
    with warnings.catch_warnings(), _Archive(package) as archive:
        warnings.simplefilter("ignore")  # of features that it would lose in saving
        reader = ExcelReader(package, read_only=True, data_only=True, rich_text=True)
        reader.archive = archive
        reader.read()
        visible = (sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible")
        paths = {entry.name: link.target for entry, link in reader.parser.find_sheets()}
        return [
            _sheet(reader.wb, sheet, as_shown)._replace(
                has_drawings=_has_drawings(archive, paths[sheet.title])
            )
            for sheet in visible
        ]


def _has_drawings(archive: zipfile.ZipFile, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    links = f"{folder}/_rels/{name}.rels"
    return links in archive.namelist() and bool(
        re.search(rb'/(?:drawing|comments)"', archive.read(links))
    )


def _sheet(book: Any, sheet: Any, as_shown: bool) -> Sheet:
    from openpyxl.cell.read_only import ReadOnlyCell

    grid = Grid()
    with sheet._get_source() as source:
        parser = _parser(book, sheet, source, needs_results=not as_shown)
        for number, row in parser.parse():
            filled = [ReadOnlyCell(sheet, **cell) for cell in row if cell["value"] is not None]
            texts = {cell.column: _text(cell, as_shown) for cell in filled}
            grid.add_row(number, texts, is_bold=all(cell.font.b for cell in filled))
    grid.merged = [x.bounds for x in parser.merged_cells.mergeCell] if parser.merged_cells else []
    grid.hidden_rows = {int(n) for n, about in parser.row_dimensions.items() if _is_hidden(about)}
    columns = filter(_is_hidden, parser.column_dimensions.values())
    grid.hidden_columns = [(int(x["min"]), int(x.get("max", x["min"]))) for x in columns]
    printed = getattr(parser, "HeaderFooter", None)
    lines = (printed.oddHeader, printed.oddFooter) if printed else ()
    margins = (part.text for x in lines for part in (x.left, x.center, x.right) if part.text)
    return Sheet(sheet.title, grid.rows(as_shown=as_shown), "\n".join(margins))


def _parser(book: Any, sheet: Any, source: Any, *, needs_results: bool) -> Any:
    """openpyxl's own rows are filled up with every empty cell, so its parser is read directly."""
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):  # type: ignore[misc]
        def parse_cell(self, element: Any) -> Any:
            try:
                cell = super().parse_cell(element)
            except (ValueError, LookupError):
                if needs_results:
                    raise
                return self._marked(element, "damaged cell")
            formula = element.find(FORMULA_TAG)
            if formula is None or cell["value"] is not None or element.get("t") == "str":
                return cell
            if needs_results:
                raise ValueError(
                    f"the formula in {element.get('r')} has no result; save the file from Excel"
                )
            return self._marked(element, f"formula with no stored result, ={formula.text or '…'}")

        def _marked(self, element: Any, what: str) -> dict[str, Any]:
            place = {"row": self.row_counter, "column": self.col_counter}
            return place | {"value": mark(what), "data_type": "s", "style_id": 0}

    dates, durations = book._date_formats, book._timedelta_formats
    return Parser(source, sheet._shared_strings, True, book.epoch, dates, durations, True)


def _is_hidden(dimension: dict[str, str]) -> bool:
    return dimension.get("hidden") in ("1", "true")


def _text(cell: Any, as_shown: bool) -> str:
    if isinstance(cell.value, list):  # runs, each with a font of its own
        runs = ((str(run), getattr(run, "font", None) or cell.font) for run in cell.value)
        return "".join(
            (raised if font.vertAlign == "superscript" else str)(in_font(text, _name_of(font)))
            for text, font in runs
            if not font.strike
        )
    if cell.font.strike and as_shown:
        return ""
    text = text_of(cell.value, cell.number_format, as_shown=as_shown)
    return in_font(text, cell.font.name) if as_shown else text


def _name_of(font: Any) -> str | None:
    name: str | None = vars(font).get("rFont") or vars(font).get("name")
    return name
