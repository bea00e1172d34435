"""CSV, TSV and workbooks: each row is a passage that carries its header."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from evigate.sources.documents.document import Block, Document
from evigate.sources.documents.readers.grids import is_value, is_wordy, labelled
from evigate.sources.documents.readers.header import with_header
from evigate.sources.metadata import field_of
from evigate.sources.tables import read_sheets, table_of
from evigate.sources.workbooks.grid import Sheet, TableRow
from evigate.text.unread import mark

FAR = 20  # empty rows, after which a lone cell belongs to no table


def read(content: bytes) -> Document:
    sheets = read_sheets(content, as_shown=True)
    blocks = [block for sheet in sheets for block in _sheet(sheet)]
    # Only what stands above a table can describe the file. A status column describes its row.
    about = with_header(list(itertools.takewhile(lambda block: block.kind != "row", blocks)))
    margins = {"the page header": "\n".join(sheet.margins for sheet in sheets[:1])}
    return Document(blocks, about.metadata, margins=margins, status_from=about.status_from)


def _sheet(sheet: Sheet) -> Iterator[Block]:
    for rows in _tables_of(sheet):
        yield from _blocks(sheet, rows)
    if sheet.has_drawings:
        yield Block("row", mark("picture, chart or note"), place=f"sheet {sheet.name}")


def _tables_of(sheet: Sheet) -> Iterator[list[TableRow]]:
    """One under another, and side by side."""
    rows = [row._replace(cells=[cell.strip() for cell in row.cells]) for row in sheet.rows]
    rows = [row for row in rows if any(row.cells)]
    start = 0
    for at in range(1, len(rows)):
        is_stray = rows[at].number - rows[at - 1].number > FAR and _filled(rows[at]) == 1
        if (is_stray and rows[at].after_gap) or _begins_a_table(
            rows[max(start, at - 3) : at], rows[at : at + 3]
        ):
            yield from _side_by_side(rows[start:at], is_sheet=sheet.name is not None)
            start = at
    yield from _side_by_side(rows[start:], is_sheet=sheet.name is not None)


def _filled(row: TableRow) -> int:
    return (
        len(set(filter(None, row.cells)))
        if len(set(row.cells) - {""}) == 1
        else sum(map(bool, row.cells))
    )


def _begins_a_table(above: list[TableRow], below: list[TableRow]) -> bool:
    """A title or a header, where the table above it has had values. An empty row alone is not enough."""
    last, first = above[-1], below[0]
    if (
        len(above) < 2
        or _filled(last) < 2
        or _is_a_field(last)
        or (last.is_header and not first.after_gap)
    ):
        return False
    header, *rest = below[1:] if _filled(first) == 1 and len(below) > 1 else below
    if _filled(header) < 2 or not (rest and (header.is_header or is_wordy(header.cells))):
        return False
    turned = sum(
        is_value(old) and bool(new) and not is_value(new)
        for old, new in zip(last.cells, header.cells, strict=False)
    )
    is_marked = header.is_header and is_wordy(header.cells) and not rest[0].is_header
    has_values = not is_wordy(rest[0].cells)
    if not first.after_gap:
        return is_marked and turned > 0 and has_values
    is_new_shape = [bool(x) for x in header.cells] != [bool(x) for x in last.cells] and has_values
    return is_marked or bool(turned and (has_values or first is not header)) or is_new_shape


def _side_by_side(rows: list[TableRow], *, is_sheet: bool) -> Iterator[list[TableRow]]:
    wide = [row for row in rows if _filled(row) > 1] or rows
    width = max((len(row.cells) for row in rows), default=0)
    used = [any(any(row.cells[at : at + 1]) for row in wide) for at in range(width)]
    runs = [
        list(run) for is_used, run in itertools.groupby(range(width), used.__getitem__) if is_used
    ]
    # The second of two tables begins with names of its own. More columns of one table hold values.
    are_tables = (
        is_sheet
        and len(runs) > 1
        and all(len(run) > 1 and not is_value(_last_in(wide, run[0])) for run in runs)
    )
    if not are_tables:
        kept = [at for at in range(width) if used[at] or not is_sheet]
        yield [row._replace(cells=_only(row, kept)) for row in rows]
        return
    for run in runs:
        own = (row._replace(cells=row.cells[run[0] : run[-1] + 1]) for row in rows)
        yield [row for row in own if any(row.cells)]


def _last_in(rows: list[TableRow], column: int) -> str:
    return next(row.cells[column] for row in reversed(rows) if row.cells[column])


def _only(row: TableRow, columns: list[int]) -> list[str]:
    """A note beside the table keeps its text."""
    cells = [row.cells[at] for at in columns if at < len(row.cells)]
    return cells if any(cells) else [next(filter(None, row.cells))]


def _blocks(sheet: Sheet, rows: list[TableRow]) -> Iterator[Block]:
    def placed(row: TableRow, block: Block) -> Block:
        if sheet.name is None:
            return replace(block, line=row.number)
        return replace(block, place=f"sheet {sheet.name}, row {row.number}")

    titles = (
        list(itertools.takewhile(lambda row: _filled(row) == 1, rows))
        if any(_filled(x) > 1 for x in rows)
        else []
    )
    if not (table := table_of(rows[len(titles) :])):
        return
    # A label over two columns leaves a cell empty, and so looks like a note above the header.
    upper = [row for row in table.preamble[-1:] if not (table.header.after_gap or _is_a_field(row))]
    notes = [
        placed(row, Block("paragraph", _note(row)))
        for row in (*titles, *table.preamble)
        if row not in upper
    ]
    is_titled = notes and len(notes[0].text) < 100 and not any(c in notes[0].text for c in ":：")
    if title := notes.pop(0).text if is_titled else sheet.name:
        yield Block("heading", title, 1)
    yield from notes
    if upper and not _heads(upper[0], table.header):
        yield placed(upper[0], Block("paragraph", _note(upper[0])))
        upper = []
    header = table.header
    if (
        sheet.name is None and len(header.cells) > 2 and is_wordy(header.cells)
    ):  # no form is a CSV file
        header = header._replace(is_header=True)
    yield from itertools.starmap(placed, labelled([*upper, header, *table.rows], has_header=True))


def _heads(upper: TableRow, header: TableRow) -> bool:
    names = [cell for cell in header.cells if cell]
    return (
        _filled(upper) > 1
        and (len(set(names)) < len(names) or not header.cells[0])
        and is_wordy(header.cells)
    )


def _is_a_field(row: TableRow) -> bool:
    cells = list(dict.fromkeys(filter(None, row.cells)))
    return len(cells) == 2 and bool(field_of(cells[0]))


def _note(row: TableRow) -> str:
    cells = list(dict.fromkeys(filter(None, row.cells)))
    return f"{cells[0].rstrip(':：')}: {cells[1]}" if _is_a_field(row) else " ".join(cells)
