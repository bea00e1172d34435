"""The cells of a workbook that a person sees. Time and memory follow the cells that are filled."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from evigate.sources.cell_formats import shown
from evigate.text.script import raised

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 5_000_000
OLE, ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_MONTH_ALONE = re.compile(r"(?i)(?=.*m)(?=.*y)[^dh]*")

Cells = dict[int, dict[int, str]]  # by row and column, from 1
Range = tuple[int, int, int, int]  # left, top, right, bottom


class TableRow(NamedTuple):
    number: int  # the line of a text file, or the row of a sheet
    cells: list[str]
    is_header: bool = False  # it is marked as one, or is all bold
    after_gap: bool = False  # an empty row stands above it


class Sheet(NamedTuple):
    name: str | None
    rows: list[TableRow]
    margins: str = ""  # what is printed above and below each page


def check_package(content: bytes) -> None:
    """Office files are zip archives. A small one can unpack to any size."""
    if content.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise ValueError("it is encrypted; save a copy without a password")
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError("it is corrupt, or not the kind of file that its name says") from None
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; split it")


def sheets_of(content: bytes, *, as_shown: bool) -> list[Sheet]:
    """Without `as_shown`, numbers keep all their digits, and a merged cell is not repeated across."""
    check_package(content)
    is_excel = content.startswith(ZIP) and b"xl/workbook.xml" in content
    try:
        return list((_from_excel if is_excel else _from_others)(content, as_shown))
    except ValueError:
        raise
    except Exception as error:
        raise ValueError(f"it is not a readable workbook ({error})") from None


def _from_excel(content: bytes, as_shown: bool) -> Iterator[Sheet]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of features that it would lose in saving
        book = openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=True, rich_text=True
        )
        with closing(book):
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheets = [_excel_sheet(book, sheet, as_shown) for sheet in visible]
    yield from sheets


def _excel_sheet(book: Any, sheet: Any, as_shown: bool) -> Sheet:
    """openpyxl's own rows are filled up with every empty cell, so its parser is read directly."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):  # type: ignore[misc]
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            has_no_result = cell["value"] is None and element.get("t") != "str"
            if has_no_result and not as_shown and element.find(FORMULA_TAG) is not None:
                raise ValueError(
                    f"the formula in {element.get('r')} has no result; save the file from Excel"
                )
            return cell

    cells: Cells = {}
    bold, count = set(), 0
    with sheet._get_source() as source:
        parser = Parser(
            source,
            sheet._shared_strings,
            True,
            book.epoch,
            book._date_formats,
            book._timedelta_formats,
            True,
        )
        for number, row in parser.parse():
            filled = [ReadOnlyCell(sheet, **cell) for cell in row if cell["value"] is not None]
            if (count := count + len(filled)) > MAX_CELLS:
                raise ValueError(f"a sheet has over {MAX_CELLS:,} cells; split it")
            if filled:
                cells[number] = {cell.column: _excel_text(cell, as_shown) for cell in filled}
                bold |= {number} if all(cell.font.b for cell in filled) else set()
    merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
    _fill_merged(cells, (each.bounds for each in merged), across=as_shown)
    rows = {int(number) for number, about in parser.row_dimensions.items() if _is_hidden(about)}
    spans = [
        (int(x["min"]), int(x.get("max", x["min"])))
        for x in parser.column_dimensions.values()
        if _is_hidden(x)
    ]
    margins = getattr(parser, "HeaderFooter", None)
    parts = (
        (
            getattr(x, side).text
            for x in (margins.oddHeader, margins.oddFooter)
            for side in ("left", "center", "right")
        )
        if margins
        else ()
    )
    if not as_shown:  # a filter hides rows of data that still count
        rows, spans = set(), []
    return Sheet(sheet.title, _rows(cells, bold, rows, spans), "\n".join(filter(None, parts)))


def _is_hidden(dimension: dict[str, str]) -> bool:
    return dimension.get("hidden") in ("1", "true")


def _excel_text(cell: Any, as_shown: bool) -> str:
    value = cell.value
    if isinstance(value, list):  # runs, each with a font of its own
        runs = ((str(run), getattr(run, "font", None) or cell.font) for run in value)
        return "".join(
            raised(text) if font.vertAlign == "superscript" else text
            for text, font in runs
            if not font.strike
        )
    if cell.font.strike and as_shown:
        return ""
    if type(value) in (int, float) and as_shown:
        return shown(value, cell.number_format)
    if isinstance(value, timedelta) and as_shown:
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in cell.number_format)
    if isinstance(value, datetime) and as_shown and _MONTH_ALONE.fullmatch(cell.number_format):
        return f"{value:%Y-%m}"
    is_share = type(value) in (int, float) and "%" in cell.number_format
    return f"{value * 100:.12g}%" if is_share else _text(value)


def _from_others(content: bytes, as_shown: bool) -> Iterator[Sheet]:
    """.xls and .ods, of which no formats and no hidden rows are to be had."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in (x for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(about.name)
        if sheet.total_height * sheet.total_width > MAX_CELLS:
            raise ValueError(f"a sheet spans over {MAX_CELLS:,} cells; save it as .xlsx")
        grid = enumerate(sheet.to_python(skip_empty_area=False), 1)
        cells = {n: {at: _text(x) for at, x in enumerate(row, 1) if x != ""} for n, row in grid}
        ranges = (
            (a[1] + 1, a[0] + 1, b[1] + 1, b[0] + 1) for a, b in sheet.merged_cell_ranges or ()
        )
        _fill_merged(cells, ranges, across=as_shown)
        yield Sheet(about.name, _rows(cells, set(), set(), []))


def _fill_merged(cells: Cells, ranges: Iterable[Range], *, across: bool) -> None:
    """A merged label applies to each row and column that it spans, as far as those hold anything."""
    used = {column for row in cells.values() for column in row}
    for left, top, right, bottom in ranges:
        if text := cells.get(top, {}).get(left):
            columns = [at for at in used if left <= at <= right] if across else [left]
            numbers = range(top, bottom + 1) if bottom - top < len(cells) else list(cells)
            for number in (n for n in numbers if n in cells and top <= n <= bottom):
                cells[number].update(dict.fromkeys(columns, text))


def _rows(
    cells: Cells, bold: set[int], hidden: set[int], spans: list[tuple[int, int]]
) -> list[TableRow]:
    used = {column for row in cells.values() for column in row}
    # One empty column is kept of each run of them: it may part two tables.
    kept = sorted(used | {column - 1 for column in used if column > min(used)})
    kept = [column for column in kept if not any(low <= column <= high for low, high in spans)]
    if len(kept) * len(cells) > 4 * MAX_CELLS:
        raise ValueError(
            f"a sheet's cells are scattered over more than {4 * MAX_CELLS:,} places; split it"
        )
    return [
        TableRow(
            n,
            [row.get(at, "") for at in kept],
            n in bold,
            not (cells.get(n - 1) or n - 1 in hidden),
        )
        for n, row in sorted(cells.items())
        if row and n not in hidden
    ]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
