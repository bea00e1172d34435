"""The SQL that reads and appends runs. A database's module supplies the connection."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from evigate.ledger.format import Blob, Row

FORMAT_VERSION = 1


class RunSummary(NamedTuple):
    """A row of the index of runs. Events are the truth; this is for listing them."""

    id: str
    started: str
    status: str
    outcome: str | None
    config_id: str
    conversation: str | None
    events: int
    head: str


class Append(NamedTuple):
    rows: Sequence[Row]
    summary: RunSummary
    sync: bool


_EVENT_COLUMNS = Row._fields[:-1]
_SUMMARY_COLUMNS = ", ".join(RunSummary._fields)


class Store(ABC):
    """Used from one thread at a time."""

    @abstractmethod
    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def transaction(self, *, sync: bool) -> AbstractContextManager[None]: ...

    @abstractmethod
    def close(self) -> None: ...

    def append(self, batch: Sequence[Append]) -> list[bool]:
        """Commit together. An append is false, and left out, if another got to its place first."""
        with self.transaction(sync=any(each.sync for each in batch)):
            return [self._append(each) for each in batch]

    def _append(self, append: Append) -> bool:
        summary, first = append.summary, append.rows[0]
        if first.seq == 0:
            placed = self.execute(
                f"INSERT INTO runs ({_SUMMARY_COLUMNS}) VALUES ({_marks(summary)}) "
                "ON CONFLICT DO NOTHING RETURNING id",
                summary,
            )
        else:
            placed = self.execute(
                "UPDATE runs SET status = ?, outcome = ?, events = ?, head = ? "
                "WHERE id = ? AND events = ? RETURNING id",
                (
                    summary.status,
                    summary.outcome,
                    summary.events,
                    summary.head,
                    first.run,
                    first.seq,
                ),
            )
        for row in append.rows if placed else ():
            self.execute(
                f"INSERT INTO events ({', '.join(_EVENT_COLUMNS)}) "
                f"VALUES ({_marks(_EVENT_COLUMNS)})",
                row[:-1],
            )
            if row.blob:
                self.execute(
                    "INSERT INTO blobs (run, seq, salt, content) VALUES (?, ?, ?, ?)",
                    (row.run, row.seq, *row.blob),
                )
        return bool(placed)

    def read(self, run: str, start: int, limit: int = 2**31) -> tuple[RunSummary | None, list[Row]]:
        """The summary is read first, so a writer can only have added rows beyond it."""
        summaries = self.execute(f"SELECT {_SUMMARY_COLUMNS} FROM runs WHERE id = ?", (run,))
        rows = self.execute(
            f"SELECT {', '.join('e.' + name for name in _EVENT_COLUMNS)}, b.salt, b.content "
            "FROM events e LEFT JOIN blobs b ON b.run = e.run AND b.seq = e.seq "
            "WHERE e.run = ? AND e.seq >= ? ORDER BY e.seq LIMIT ?",
            (run, start, limit),
        )
        found = [
            Row._make((*row[:-2], None if row[-1] is None else Blob(*map(str, row[-2:]))))
            for row in rows
        ]
        return RunSummary._make(summaries[0]) if summaries else None, found

    def runs(self, limit: int, **equal: str | None) -> list[RunSummary]:
        """Newest first. `equal` names columns of the summary."""
        wanted = {name: equal[name] for name in RunSummary._fields if equal.get(name) is not None}
        where = " AND ".join(["TRUE", *(f"{name} = ?" for name in wanted)])
        rows = self.execute(
            f"SELECT {_SUMMARY_COLUMNS} FROM runs WHERE {where} ORDER BY started DESC LIMIT ?",
            (*wanted.values(), limit),
        )
        return list(map(RunSummary._make, rows))

    def every_run(self) -> list[str]:
        """From all tables, so that a run is not hidden by deleting a part of it."""
        sql = "SELECT id FROM runs UNION SELECT run FROM events UNION SELECT run FROM blobs"
        return [run for (run,) in self.execute(sql)]


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
