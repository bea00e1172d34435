"""Excel's present format."""

from __future__ import annotations

import io
import warnings
from contextlib import closing
from typing import Any

from evigate.sources.workbooks.formats import text_of
from evigate.sources.workbooks.grid import Grid, Sheet
from evigate.text.script import raised


def sheets(content: bytes, as_shown: bool) -> list[Sheet]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of features that it would lose in saving
        book = openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=True, rich_text=True
        )
        with closing(book):
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return [_sheet(book, sheet, as_shown) for sheet in visible]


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
            cell = super().parse_cell(element)
            has_no_result = cell["value"] is None and element.get("t") != "str"
            if has_no_result and needs_results and element.find(FORMULA_TAG) is not None:
                raise ValueError(
                    f"the formula in {element.get('r')} has no result; save the file from Excel"
                )
            return cell

    dates, durations = book._date_formats, book._timedelta_formats
    return Parser(source, sheet._shared_strings, True, book.epoch, dates, durations, True)


def _is_hidden(dimension: dict[str, str]) -> bool:
    return dimension.get("hidden") in ("1", "true")


def _text(cell: Any, as_shown: bool) -> str:
    if isinstance(cell.value, list):  # runs, each with a font of its own
        runs = ((str(run), getattr(run, "font", None) or cell.font) for run in cell.value)
        return "".join(
            raised(text) if font.vertAlign == "superscript" else text
            for text, font in runs
            if not font.strike
        )
    if cell.font.strike and as_shown:
        return ""
    return text_of(cell.value, cell.number_format, as_shown=as_shown)
