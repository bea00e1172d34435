"""The ledger in PostgreSQL, shared by any number of machines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from evigate.errors import Fault, UsageError, one_line
from evigate.ledger.store import FORMAT_VERSION, MIGRATIONS, Store
from evigate.support.redaction import redact

_MIGRATING = 0x45564754


class PostgresStore(Store):
    """Its tables are in the schema `evigate`."""

    def __init__(self, url: str, *, create: bool) -> None:
        self._url, self._in_transaction = url, False
        self._db = self._connect()
        try:
            self._migrate(create)
        except BaseException:
            self._db.close()
            raise

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            database = psycopg.connect(self._url, autocommit=True, connect_timeout=10)
            database.execute(
                "SET search_path = evigate; SET idle_in_transaction_session_timeout = '30s'"
            )
        except psycopg.ProgrammingError:
            raise UsageError(
                "the store's address is malformed; write it like postgresql://host/database"
            ) from None
        except psycopg.Error as error:
            raise _fault(error) from None
        return database

    def _version(self) -> int:
        # The catalogue is read, not asked by name: a cached "no such table" could be stale.
        if not self.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname = 'evigate' AND tablename = 'format'"
        ):
            return 0
        return int(self.execute("SELECT version FROM evigate.format")[0][0])

    def _migrate(self, create: bool) -> None:
        if (version := self._version()) == FORMAT_VERSION:
            return
        if version > FORMAT_VERSION:
            raise UsageError(f"the ledger has the newer format {version}; upgrade evigate")
        if not (version or create):
            raise UsageError(
                "that database holds no ledger; ask a question first, or check --store"
            )
        with self.transaction(sync=True):
            self.execute("SELECT pg_advisory_xact_lock(?)", (_MIGRATING,))
            if not (version := self._version()):
                self.execute(
                    "CREATE SCHEMA IF NOT EXISTS evigate; CREATE TABLE format AS SELECT 0 AS version"
                )
            for migration in MIGRATIONS[version:]:
                # Times are ordered as text, which a locale's collation would get wrong.
                self.execute(migration.replace(" TEXT", ' TEXT COLLATE "C"'))
            self.execute("UPDATE format SET version = ?", (FORMAT_VERSION,))

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            try:
                return self._fetch(sql, values)
            except psycopg.OperationalError:
                if self._in_transaction or not self._db.closed:
                    raise
                self._db = self._connect()  # outside a transaction there are only reads, and BEGIN
                return self._fetch(sql, values)
        except psycopg.Error as error:
            raise _fault(error) from None

    def _fetch(self, sql: str, values: Sequence[Any]) -> list[Any]:
        cursor = self._db.execute(sql.replace("?", "%s").encode(), values or None)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def transaction(self, *, sync: bool) -> Iterator[None]:
        self.execute("BEGIN" if sync else "BEGIN; SET LOCAL synchronous_commit = off")
        self._in_transaction = True
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(psycopg.Error):  # with the connection gone, so is the transaction
                self._db.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def scrub(self) -> None:
        self.execute("VACUUM FULL blobs")

    def close(self) -> None:
        self._db.close()


def _fault(error: psycopg.Error) -> Fault:
    return Fault(f"the ledger failed: {one_line(redact(str(error)), 160)}; check PostgreSQL")
