"""Tables as people save them: any delimiter, title rows, blank rows, several sheets."""

from __future__ import annotations

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from datetime import datetime, time
from typing import NamedTuple

from evigate.sources.encoding import decode
from evigate.text.units import UNITS

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELL_CHARACTERS = 1_000_000
_OLE = b"\xd0\xcf\x11\xe0"
_NUMERIC = re.compile(r"[\d\W]+")


class TableRow(NamedTuple):
    number: int  # the line of a text file, or the row of a sheet
    cells: list[str]


class Table(NamedTuple):
    sheet: str | None
    preamble: list[TableRow]  # titles and notes above the header
    header: TableRow
    rows: list[TableRow]


def read_tables(content: bytes) -> list[Table]:
    """By content, since a `.csv` may be a workbook. Raises ValueError if it is neither."""
    if content.startswith((b"PK\x03\x04", _OLE)):
        sheets = _sheets(content)
    else:
        sheets = [(None, _delimited(decode(content)))]
    return [table for name, rows in sheets if (table := table_of(rows, name))]


def table_of(rows: list[TableRow], sheet: str | None = None) -> Table | None:
    rows = [TableRow(n, [cell.strip() for cell in cells]) for n, cells in rows]
    rows = [row for row in rows if any(row.cells) and not row.cells[0].startswith("```")]
    if not rows:
        return None
    widths = [sum(map(bool, row.cells)) for row in rows[:200]]
    usual = max(Counter(widths).items(), key=lambda pair: pair[1] * min(pair[0], 3))[0]
    # A header has about as many cells as the rows below it. A corner cell may be empty.
    wanted = usual if usual <= 2 else usual - 1 if usual > 3 else usual
    candidates = (
        at
        for at, row in enumerate(rows[:30])
        if widths[at] >= wanted or (not row.cells[0] and widths[at] >= max(2, usual - 1))
    )
    at = next((at for at in candidates if not rows[at].cells[0].startswith("# ")), 0)
    header = rows[at]
    body = [row for row in rows[at + 1 :] if row.cells != header.cells]
    if len(body) > 1 and _is_units(body[0].cells) and not _is_units(body[1].cells):
        pairs = itertools.zip_longest(header.cells, body.pop(0).cells, fillvalue="")
        names = [f"{name} ({u})" if (u := unit.strip("()[]- ")) else name for name, unit in pairs]
        header = TableRow(header.number, names)
    return Table(sheet, rows[:at], header, body)


def _is_units(cells: list[str]) -> bool:
    filled = [unit.lower() for cell in cells if (unit := cell.strip("()[]- "))]
    return bool(filled) and all(unit.partition("/")[0] in UNITS for unit in filled)


def is_data(cells: list[str]) -> bool:
    """Whether a first row looks like values rather than names."""
    filled = [cell for cell in cells if cell]
    return all(_NUMERIC.fullmatch(cell) for cell in filled) or any(len(c) > 200 for c in filled)


def _delimited(text: str) -> list[TableRow]:
    hint = re.match(r'"?sep=(.)"?\n', text)
    if hint:
        text = "\n" + text[hint.end() :]
    if csv.field_size_limit() < MAX_CELL_CHARACTERS:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
    delimiter = hint[1] if hint else max("\t;,|，", key=lambda each: _evenness(text[:50_000], each))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(TableRow(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None
    return rows


def _evenness(sample: str, delimiter: str) -> float:
    """How many rows split into the same number of cells, more than one."""
    reader = csv.reader(
        io.StringIO(sample), delimiter=delimiter, skipinitialspace=delimiter != "\t"
    )
    counts = Counter(len(cells) for cells in reader if len(cells) > 1)
    return max(counts.values(), default=0) / (3 if delimiter == "，" else 1)


def check_package(content: bytes) -> None:
    """Office files are zip archives. A small one can unpack to any size."""
    if content.startswith(_OLE):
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


def _sheets(content: bytes) -> list[tuple[str | None, list[TableRow]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    check_package(content)
    found: list[tuple[str | None, list[TableRow]]] = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(about.name)
                grid = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
                _show_percentages(content, about.name, grid)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in grid[top + 1 : bottom + 1]:  # a merged label applies to each row
                        row[left : left + 1] = grid[top][left : left + 1]
                found.append((about.name, [TableRow(n, row) for n, row in enumerate(grid, 1)]))
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error})") from None
    return found


def _show_percentages(content: bytes, sheet: str, grid: list[list[str]]) -> None:
    """A cell that shows 0.6% holds 0.006. Calamine gives no formats, so openpyxl is asked."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%', styles):
        return
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for row in workbook[sheet].iter_rows(max_row=len(grid)):
        for cell in row:
            if isinstance(cell.value, int | float) and "%" in (cell.number_format or ""):
                grid[cell.row - 1][cell.column - 1] = f"{cell.value * 100:.12g}%"
    workbook.close()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
