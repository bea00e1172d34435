"""What can still be read of a SQLite ledger that was cut short or overwritten in places."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evigate.errors import DamagedRecord, UsageError
from evigate.ledger import dropped
from evigate.ledger.history import History
from evigate.ledger.sqlite import SqliteStore
from evigate.ledger.store import INNER, Store

_GIVE_UP = 20_000  # unreadable rows in a row
_REGISTER_IF_WHOLE = "INSERT OR IGNORE INTO registry SELECT ?1, ?2, ?3 WHERE json_valid(?3)"


def salvaged(file: str) -> tuple[Store, list[str]]:
    """A ledger in memory with the runs that verify, and the ids of the others that left a trace."""
    store = SqliteStore(":memory:", create=True)
    with TemporaryDirectory() as folder:  # on a copy, so that the evidence is left as it is
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(file + suffix, Path(folder, f"copy{suffix}"))
        with closing(sqlite3.connect(Path(folder, "copy"))) as damaged:
            damaged.text_factory = lambda raw: raw.decode(errors="replace")
            damaged.execute("PRAGMA writable_schema = ON")  # it then reads a file that is too short
            for table in ("runs", "events", "blobs", "carried"):
                for row in _readable(damaged, table):
                    marks = ", ".join("?" * len(row))
                    store.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
            for kind, name, content in _readable(damaged, "registry"):
                if kind in (dropped.KIND, INNER):
                    store.execute(_REGISTER_IF_WHOLE, (kind, name, content))
    lost = [run for run in store.every_run() if not _is_whole(store, run)]
    for run in lost:
        for table, column in (("runs", "id"), ("events", "run"), ("blobs", "run")):
            store.execute(f"DELETE FROM {table} WHERE {column} = ?", (run,))
    # Tokens cannot be trusted to be whole. A revoked one keeps the service closed until new ones are made.
    store.register("token", "lost with the damaged file", None)
    return store, lost


def _readable(database: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """One at a time, by its number: the indexes may be gone, and a scan ends at the first fault."""
    number = missed = 0
    following = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    while missed < _GIVE_UP:
        try:
            if not (row := database.execute(following, (number,)).fetchone()):
                return
        except sqlite3.DatabaseError:
            number, missed = number + 1, missed + 1
        else:
            number, missed = max(row[0], number + 1), 0
            yield row[1:]


def _is_whole(store: Store, run: str) -> bool:
    try:
        History.load(store, run)
    except (DamagedRecord, UsageError):  # the second: only its text is left
        return False
    return True
