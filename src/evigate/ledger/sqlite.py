"""The ledger in one SQLite file, shared by any number of processes on one machine."""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from evigate.errors import DamagedRecord, Fault, UsageError
from evigate.ledger.store import FORMAT_VERSION, MIGRATIONS, Store
from evigate.text.folding import without_accents

APPLICATION_ID = 0x45564754  # "EVGT"
BUSY_SECONDS = 30
RECLAIM_TRIES, RECLAIM_MILLISECONDS = 8, 250
COMMITS_PER_CHECKPOINT = 40  # a short log is reused, which is quicker to sync


class DamagedFile(DamagedRecord):
    """SQLite cannot read the file, or a part of it."""

    def __init__(self, file: str) -> None:
        super().__init__(
            f"the ledger {file} is damaged, or was cut short; restore a backup, or save the runs "
            f"that are whole with `evigate copy NEW.db --store {file}`"
        )
        self.file = file


class SqliteStore(Store):
    def __init__(self, location: str, *, create: bool) -> None:
        self.location = location
        if location != ":memory:":
            _make_room(Path(location), create)
        self._scratch = ExitStack()
        places = Path(location).absolute(), Path(location).absolute().parent
        self._may_write = create or all(os.access(place, os.W_OK) for place in places)
        try:
            self._db = sqlite3.connect(
                self._address(), BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )  # fmt: skip
        except sqlite3.Error as error:
            raise UsageError(f"cannot open {location}: {error}; choose another --store") from None
        self._db.text_factory = lambda raw: raw.decode(errors="replace")  # the hash will object
        self._db.create_function("translate", 3, _without_accents, deterministic=True)
        self._synced: bool | None = None
        self._commits = 0  # since the last checkpoint
        try:
            self._check_format(create)
            self.execute("PRAGMA wal_autocheckpoint = 0")  # see `_checkpoint`
        except BaseException:
            self.close()
            raise

    def _address(self) -> str:
        """SQLite writes beside a file even to read it, which a read-only copy does not allow."""
        path = Path(self.location).absolute()
        if self.location == ":memory:":
            return self.location
        if self._may_write:
            return path.as_uri()
        if not (log := Path(f"{path}-wal")).exists():
            return f"{path.as_uri()}?immutable=1"
        folder = Path(
            self._scratch.enter_context(TemporaryDirectory())
        )  # the log has the last runs
        for each in (path, log):
            shutil.copyfile(each, folder / each.name)
        return f"{(folder / path.name).as_uri()}?mode=ro"

    def _check_format(self, create: bool) -> None:
        not_ours = UsageError(f"{self.location} is not an evigate ledger; choose another --store")
        try:
            if create and self._is_blank():
                self._create()
            (owner,) = self._db.execute("PRAGMA application_id").fetchone()
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.OperationalError as error:
            raise self._fault(error) from error
        except sqlite3.DatabaseError as error:
            with Path(self.location).open("rb") as file:
                is_ours = file.read(72)[68:] == APPLICATION_ID.to_bytes(4)
            raise self._fault(error) if is_ours else not_ours from None
        if owner != APPLICATION_ID:
            raise not_ours
        if version > FORMAT_VERSION:
            raise UsageError(f"{self.location} has the newer format {version}; upgrade evigate")
        if version < FORMAT_VERSION and self._may_write:  # else it is read as it is
            self._migrate()
        self.execute("PRAGMA secure_delete = ON")

    def _is_blank(self) -> bool:
        # SQLite takes a one-byte file for an empty database, and would overwrite it.
        if self.location != ":memory:" and Path(self.location).stat().st_size == 1:
            return False
        return not self._db.execute("SELECT 1 FROM sqlite_master").fetchone()

    def _create(self) -> None:
        if self.location == ":memory:":
            self._migrate()
            return
        # The switch to WAL does not wait for other processes, so they take turns here.
        with FileLock(f"{self.location}.lock"):
            if self._is_blank():
                self._db.execute("PRAGMA journal_mode = WAL")
                self._migrate()

    def _migrate(self) -> None:
        with self.transaction(sync=True):
            ((version,),) = self.execute("PRAGMA user_version")
            for statement in ";".join(MIGRATIONS[version:]).split(";"):
                self.execute(statement)
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._fault(error) from error

    def change(self, sql: str, values: Sequence[Any]) -> int:
        try:
            return self._db.execute(sql, values).rowcount
        except sqlite3.Error as error:
            raise self._fault(error) from error

    @contextmanager
    def transaction(self, *, sync: bool) -> Iterator[None]:
        if self._commits >= COMMITS_PER_CHECKPOINT:
            self._checkpoint()
        self._commits += 1
        if sync != self._synced:
            self.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            self._synced = sync
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self._db.in_transaction:
                self.execute("ROLLBACK")

    def scrub(self) -> None:
        ((busy, *_),) = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            self._report_old_pages()

    def reclaim(self) -> None:
        """Empty the log, in short tries: writers wait while a try waits for a reader."""
        for _ in range(RECLAIM_TRIES):
            self.execute(f"PRAGMA busy_timeout = {RECLAIM_MILLISECONDS}")
            try:
                ((busy, *_),) = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")
            if not busy:
                return
            time.sleep(RECLAIM_MILLISECONDS / 1000)
        self._report_old_pages()

    def _report_old_pages(self) -> None:
        raise Fault(f"a reader keeps old pages of {self.location} alive; run `erase` again")

    def check_pages(self) -> None:
        """Raise DamagedFile unless SQLite can read the whole file."""
        if self.execute("PRAGMA quick_check(1)") != [("ok",)]:
            raise DamagedFile(self.location)

    def _checkpoint(self) -> None:
        """Move the log into the file, while this connection keeps every writer out.

        Up to SQLite 3.51.2, a commit that resets the log just as a checkpoint begins can corrupt the
        file: the "WAL-reset bug" of sqlite.org/wal.html. Automatic checkpoints allow that, so they are off.
        """
        self._commits = 0
        if self.location == ":memory:":
            return
        self.execute("BEGIN IMMEDIATE")
        try:
            with closing(sqlite3.connect(self._address(), uri=True)) as second:
                second.execute("PRAGMA wal_checkpoint(PASSIVE)")
        except sqlite3.Error as error:
            raise self._fault(error) from error
        finally:
            self.execute("ROLLBACK")

    def close(self) -> None:
        if self._commits:  # or many short processes beside a long one would let the log grow
            with suppress(Fault):  # all is safe in the log, and the next writer moves it
                self._checkpoint()
        self._db.close()
        self._scratch.close()

    def _fault(self, error: sqlite3.Error) -> Fault:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DamagedFile(self.location)
        return Fault(f"the ledger {self.location} failed: {error}; check the file and its disk")


def _without_accents(text: object, varied: str, plain: str) -> str:
    """It stands in for PostgreSQL's `translate`, which is used for nothing else."""
    return without_accents(str(text))


def _make_room(path: Path, create: bool) -> None:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; give --store a file, such as {path / 'runs.db'}")
    if not create and not path.exists():
        raise UsageError(f"there is no ledger at {path}; ask a question first, or pass --store")
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):  # it will hold what users said, so it is private
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        raise UsageError(
            f"cannot create {path}: {error.strerror}; choose another --store"
        ) from None
