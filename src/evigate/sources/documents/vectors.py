"""One model's vectors of an index's passages. They are kept by content, so an edit costs little."""

from __future__ import annotations

import atexit
import hashlib
import itertools
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from evigate.errors import describe
from evigate.inference import tasks
from evigate.inference.encoder import Floats, load
from evigate.inference.identity import fingerprint
from evigate.support import progress
from evigate.support.cache import unwritable

BATCH = 16
# Held while a question is searched for, so that work in the background gives way to it.
foreground = threading.RLock()
_exiting = threading.Event()


@atexit.register
def _stop_background_work() -> None:
    """The interpreter aborts if it ends while a model runs."""
    _exiting.set()
    with foreground:
        pass


class Vectors:
    """`text_of` gives the text of the passage with a key, or None if that has gone meanwhile."""

    def __init__(self, folder: Path, model: str, text_of: Callable[[int], str | None]) -> None:
        name = hashlib.sha256(fingerprint(model).encode()).hexdigest()[:12]
        self.file, self.model, self._text_of = folder / f"vectors-{name}.db", model, text_of
        self._known: dict[int, bytes] = {}
        self._matrix: tuple[Sequence[int], Floats] | None = None
        self._worker: threading.Thread | None = None

    def missing(self, keys: Sequence[int]) -> list[int]:
        """Those that have no vector yet, here or by the work of another process."""
        if self._matrix and self._matrix[0] is keys:
            return []
        if any(key not in self._known for key in keys):
            rows = _execute(self.file, "SELECT key, vector FROM vectors")
            self._known |= {
                k: v[:-4] for k, v in rows if type(v) is bytes and v == _sealed(k, v[:-4])
            }
        return [key for key in keys if key not in self._known]

    def add(self, keys: Sequence[int], label: str) -> None:
        """Make these vectors now, with a progress bar."""
        load(self.model)
        with progress.track(progress.Task(label, len(keys), "passages")) as advance:
            for batch in _batches(keys):
                self._add_batch(batch)
                advance(len(batch))

    def add_in_background(self, keys: Sequence[int]) -> None:
        """Each batch is stored at once, so the next process goes on from there."""
        if not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(target=self._add_all, args=(keys,), daemon=True)
            self._worker.start()

    def _add_all(self, keys: Sequence[int]) -> None:
        try:
            for batch in itertools.takewhile(lambda _: not _exiting.wait(0.01), _batches(keys)):
                self._add_batch(batch)
        except Exception as error:
            logging.getLogger("evigate").warning("vectors were not made: %s", describe(error))

    def _add_batch(self, keys: Sequence[int]) -> None:
        with foreground:
            texts = {key: self._text_of(key) or "" for key in keys if key not in self._known}
            made = tasks.two_at_a_time(lambda text: tasks.embed(self.model, text), texts.values())
            new = {
                key: vector.astype(np.float16).tobytes()
                for key, vector in zip(texts, made, strict=True)
            }
            rows = [(key, _sealed(key, vector)) for key, vector in new.items()]
            _execute(self.file, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            self._known |= new

    def similarities(self, keys: Sequence[int], query: str) -> Floats:
        """One for each key. None of them may be missing."""
        if not (self._matrix and self._matrix[0] is keys):
            packed = np.frombuffer(b"".join(map(self._known.__getitem__, keys)), np.float16)
            self._matrix = keys, packed.reshape(len(keys), -1).astype(np.float32)
        found: Floats = self._matrix[1] @ tasks.embed(self.model, query)
        return found


def keep_only(folder: Path, keys: set[int]) -> None:
    """A vector gives away much of its text, so it goes when its passage does."""
    for file in folder.glob("vectors-*.db"):
        gone = [row for row in _execute(file, "SELECT key FROM vectors") if row[0] not in keys]
        _execute(file, "DELETE FROM vectors WHERE key = ?", gone)


def _batches(keys: Sequence[int]) -> Iterator[Sequence[int]]:
    return (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))


def _sealed(key: int, vector: bytes) -> bytes:
    """With a checksum, so that a damaged one is made again."""
    return vector + zlib.crc32(vector, key & 0xFFFFFFFF).to_bytes(4)


def _execute(file: Path, sql: str, rows: Sequence[Any] | None = None) -> list[Any]:
    """A file that is damaged is begun again: it is only a cache."""
    try:
        with closing(sqlite3.connect(file, timeout=60)) as stored, stored:
            stored.execute("PRAGMA synchronous = OFF")
            stored.execute("PRAGMA secure_delete = ON")
            stored.execute("CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, vector)")
            return (
                stored.execute(sql) if rows is None else stored.executemany(sql, rows)
            ).fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_ERROR":  # which is for a table that has changed
            raise unwritable(file, error) from error
    except sqlite3.DatabaseError:
        pass
    file.unlink(missing_ok=True)
    return []
