"""CSV, TSV and workbooks: each row is a passage that carries its header."""

from __future__ import annotations

from collections.abc import Iterator

from evigate.sources.documents.document import Block, BlockKind, Document, row_text
from evigate.sources.documents.readers.header import with_header
from evigate.sources.metadata import field_of
from evigate.sources.tables import Table, TableRow, is_data, read_tables


def read(content: bytes) -> Document:
    tables = read_tables(content)
    # Only what stands above a table can describe the file. A status column describes its row.
    metadata = with_header([b for table in tables[:1] for b in _preamble(table)]).metadata
    return Document([block for table in tables for block in _blocks(table)], metadata)


def _preamble(table: Table) -> Iterator[Block]:
    for row in table.preamble:
        cells = [cell for cell in row.cells if cell]
        named = len(cells) == 2 and field_of(cells[0])
        yield _at(
            table,
            row,
            "paragraph",
            f"{cells[0].rstrip(':：')}: {cells[1]}" if named else " ".join(cells),
        )


def _blocks(table: Table) -> Iterator[Block]:
    notes = list(_preamble(table))
    titled = notes and len(notes[0].text) < 100 and not any(c in notes[0].text for c in ":：")
    if title := notes.pop(0).text if titled else table.sheet:
        yield Block("heading", title, 1)
    yield from notes
    headless = (is_data(table.header.cells) and table.header.cells[0]) or not table.rows
    for row in [table.header, *table.rows] if headless else table.rows:
        yield _at(table, row, "row", row_text([] if headless else table.header.cells, row.cells))


def _at(table: Table, row: TableRow, kind: BlockKind, text: str) -> Block:
    if table.sheet is None:
        return Block(kind, text, line=row.number)
    return Block(kind, text, place=f"sheet {table.sheet}, row {row.number}")
