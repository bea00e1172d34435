"""Tables as people save them: any delimiter, title rows, blank rows, several sheets."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evigate.sources.encoding import decode
from evigate.sources.packages import OLE, ZIP
from evigate.sources.workbooks import sheets_of
from evigate.sources.workbooks.grid import Sheet, TableRow
from evigate.text.units import UNITS

MAX_CELL_CHARACTERS = 1_000_000
_NUMERIC = re.compile(r"[\d\W]+")


class Table(NamedTuple):
    sheet: str | None
    preamble: list[TableRow]  # titles and notes above the header
    header: TableRow
    rows: list[TableRow]


def read_sheets(content: bytes, *, as_shown: bool = False) -> list[Sheet]:
    """By content, since a `.csv` may be a workbook. Raises ValueError if it is neither."""
    if content.startswith((ZIP, OLE)):
        return sheets_of(content, as_shown=as_shown)
    return [Sheet(None, list(_delimited(decode(content))))]


def read_tables(content: bytes, *, may_have_units: bool = True) -> list[Table]:
    """One for each sheet."""
    return [
        table
        for sheet in read_sheets(content)
        if (table := table_of(sheet.rows, sheet.name, may_have_units=may_have_units))
    ]


def long_tables(content: bytes) -> Iterator[tuple[list[str], Iterator[list[str]]]]:
    """As `read_tables`, but each as its header and its rows, which are not all held at once."""
    is_workbook = content.startswith((ZIP, OLE))
    sheets = (
        [iter(x.rows) for x in sheets_of(content, as_shown=False)]
        if is_workbook
        else [_delimited(decode(content))]
    )
    for rows in sheets:
        start = list(itertools.islice((row for row in rows if any(row.cells)), 200))
        if (table := table_of(start)) and table.rows:
            rest = ([cell.strip() for cell in row.cells] for row in rows)
            body = filter(any, filter(table.header.cells.__ne__, rest))
            yield table.header.cells, itertools.chain((row.cells for row in table.rows), body)


def table_of(
    rows: list[TableRow], sheet: str | None = None, *, may_have_units: bool = True
) -> Table | None:
    rows = [row._replace(cells=[cell.strip() for cell in row.cells]) for row in rows]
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
    if (
        may_have_units
        and len(body) > 1
        and _is_units(body[0].cells)
        and not _is_units(body[1].cells)
    ):
        pairs = itertools.zip_longest(header.cells, body.pop(0).cells, fillvalue="")
        names = [f"{name} ({u})" if (u := unit.strip("()[]- ")) else name for name, unit in pairs]
        header = header._replace(cells=names)
    return Table(sheet, rows[:at], header, body)


def _is_units(cells: list[str]) -> bool:
    filled = [unit.lower() for cell in cells if (unit := cell.strip("()[]- "))]
    return bool(filled) and all(unit.partition("/")[0] in UNITS for unit in filled)


def is_data(cells: list[str]) -> bool:
    """Whether a first row looks like values rather than names."""
    filled = [cell for cell in cells if cell]
    return all(_NUMERIC.fullmatch(cell) for cell in filled) or any(len(c) > 200 for c in filled)


def _delimited(text: str) -> Iterator[TableRow]:
    hint = re.match(r'"?sep=(.)"?\n', text)
    if hint:
        text = "\n" + text[hint.end() :]
    if csv.field_size_limit() < MAX_CELL_CHARACTERS:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
    delimiter = hint[1] if hint else max("\t;,|，", key=lambda each: _evenness(text[:50_000], each))
    lines = (
        found[0] for found in re.finditer(r".*\n|.+", text)
    )  # StringIO would copy it, fourfold
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    line, after_gap = 1, False
    try:
        for cells in reader:
            yield TableRow(line, cells, False, after_gap)
            line, after_gap = reader.line_num + 1, not any(cells)
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None


def _evenness(sample: str, delimiter: str) -> float:
    """How many rows split into the same number of cells, more than one."""
    reader = csv.reader(
        io.StringIO(sample), delimiter=delimiter, skipinitialspace=delimiter != "\t"
    )
    counts = Counter(len(cells) for cells in reader if len(cells) > 1)
    return max(counts.values(), default=0) / (3 if delimiter == "，" else 1)
