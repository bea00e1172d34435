"""What the formats of workbooks share: from filled cells to the rows that are seen."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from evigate.sources.metadata import field_of

MAX_CELLS = 5_000_000


class TableRow(NamedTuple):
    number: int  # the line of a text file, or the row of a sheet
    cells: list[str]
    is_header: bool = False  # it is marked as one, or is all bold
    after_gap: bool = False  # an empty row stands above it


class Sheet(NamedTuple):
    name: str | None
    rows: list[TableRow]
    margins: str = ""  # what is printed above and below each page
    has_drawings: bool = False  # pictures, charts, text boxes or notes


@dataclass
class Grid:
    """Rows and columns count from 1, and a range includes its ends."""

    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    bold: set[int] = field(default_factory=set)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[tuple[int, int]] = field(default_factory=list)
    merged: list[tuple[int, int, int, int]] = field(
        default_factory=list
    )  # left, top, right, bottom
    count: int = 0

    def check_room(self, cells: int) -> None:
        if self.count + cells > MAX_CELLS:
            raise ValueError(f"a sheet has over {MAX_CELLS:,} cells; split it")

    def add_row(self, number: int, cells: dict[int, str], *, is_bold: bool) -> None:
        if cells:
            self.check_room(len(cells))
            self.count += len(cells)
            self.cells[number] = cells
            self.bold |= {number} if is_bold else set()

    def rows(self, *, as_shown: bool) -> list[TableRow]:
        self._fill_merged(across=as_shown)
        # A filter hides rows of data that still count.
        hidden, spans = (self.hidden_rows, self.hidden_columns) if as_shown else (set(), [])
        used = {column for row in self.cells.values() for column in row}
        # One empty column is kept of each run of them: it may part two tables.
        kept = sorted(used | {column - 1 for column in used} - {min(used, default=1) - 1})
        kept = [
            column
            for column in kept
            if not any(low <= column <= high for low, high in spans) or self._restricts(column)
        ]
        if len(kept) * len(self.cells) > 4 * MAX_CELLS:
            raise ValueError(
                f"a sheet's cells are scattered over more than {4 * MAX_CELLS:,} places; split it"
            )
        return [
            TableRow(
                n,
                [row.get(at, "") for at in kept],
                n in self.bold,
                not (n - 1 in self.cells or n - 1 in hidden),
            )
            for n, row in sorted(self.cells.items())
            if n not in hidden
        ]

    def _restricts(self, column: int) -> bool:
        """Hiding the column that says who may read a row must not open the row to all."""
        top = (self.cells[number] for number in sorted(self.cells)[:30])
        return any(field_of(row.get(column, "")) == "restricted_to" for row in top)

    def _fill_merged(self, *, across: bool) -> None:
        """A merged label applies to each row and column that it spans, if those hold anything."""
        cells = self.cells
        used = {column for row in cells.values() for column in row}
        for left, top, right, bottom in self.merged:
            if text := cells.get(top, {}).get(left):
                columns = [at for at in used if left <= at <= right] if across else [left]
                numbers = range(top, bottom + 1) if bottom - top < len(cells) else list(cells)
                for number in (n for n in numbers if n in cells and top <= n <= bottom):
                    cells[number].update(dict.fromkeys(columns, text))
