"""The ledger in PostgreSQL, shared by any number of machines."""

from __future__ import annotations

import functools
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from evigate.errors import Fault, UsageError, one_line
from evigate.ledger.store import FORMAT_VERSION, MIGRATIONS, TABLES, Store
from evigate.support.redaction import redact

CONNECT_SECONDS = 10
_MIGRATING = 0x45564754
_TABLE = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE|ON|FULL) ({'|'.join(TABLES)}|format)\b(?!\.)")
# Behind a pooler such as PgBouncer, a session lasts one transaction: nothing may be kept in it.
_SETTINGS = {"autocommit": True, "connect_timeout": CONNECT_SECONDS, "prepare_threshold": None}
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'"
_PRIVATE_COLUMNS = [  # text, and hashes of it that could be guessed
    ("blobs", "content"), ("carried", "content"), ("carried", "hash"), ("runs", "subject"),
    ("registry", "name"), ("registry", "content"),
]  # fmt: skip
_OLDER_READERS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL "
    "AND pid <> pg_backend_pid() AND age(backend_xmin) >= age(?::text::xid)"
)

logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())  # faults are raised instead


class PostgresStore(Store):
    """Its tables are in the schema `evigate`."""

    readers = 4

    def __init__(self, url: str, *, create: bool) -> None:
        try:  # a pool would only time out, and not say why
            psycopg.connect(url, connect_timeout=CONNECT_SECONDS).close()
        except psycopg.ProgrammingError:
            raise UsageError(
                "the store's address is malformed; write it like postgresql://host/database"
            ) from None
        except psycopg.Error as error:
            raise _fault(error) from None
        self._own = threading.local()  # holds the connection of a thread's transaction
        self._pool = ConnectionPool(
            url,
            kwargs=_SETTINGS,
            min_size=1,
            max_size=self.readers + 1,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=2,  # or its pauses would grow, and outlast a restart
            open=True,
        )
        try:
            self._migrate(create)
        except BaseException:
            self._pool.close()
            raise

    def _version(self) -> int:
        # The catalogue is read, not asked by name: a cached "no such table" could be stale.
        if not self.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname = 'evigate' AND tablename = 'format'"
        ):
            return 0
        return int(self.execute("SELECT version FROM format")[0][0])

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
                # IF NOT EXISTS would need the right to create one, even where it exists.
                if not self.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'evigate'"):
                    self.execute("CREATE SCHEMA evigate")
                self.execute("CREATE TABLE format AS SELECT 0 AS version")
            for migration in MIGRATIONS[version:]:
                # Times are ordered as text, which a locale's collation would get wrong.
                self.execute(migration.replace(" TEXT", ' TEXT COLLATE "C"'))
            self._keep_out_of_statistics()
            self.execute("UPDATE format SET version = ?", (FORMAT_VERSION,))

    def _keep_out_of_statistics(self) -> None:
        """ANALYZE keeps samples of a column, which `pg_stats` shows long after their rows are gone.

        Giving a column its own type again is the one way for its owner to delete those. It rewrites nothing.
        """
        for table, column in _PRIVATE_COLUMNS:
            self.execute(f'ALTER TABLE {table} ALTER {column} TYPE TEXT COLLATE "C"')
            self.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            if connection := getattr(self._own, "connection", None):
                return _fetch(connection, sql, values)
            with self._first_statement(sql, values) as rows:
                return rows
        except psycopg.Error as error:
            raise _fault(error) from None

    def change(self, sql: str, values: Sequence[Any]) -> int:
        return len(self.execute(f"{sql} RETURNING 1", values))

    @contextmanager
    def _first_statement(self, sql: str, values: Sequence[Any] = ()) -> Iterator[list[Any]]:
        """Holds a live connection. A first statement only reads or begins, so it can be repeated."""
        for tries_left in reversed(range(self._pool.max_size + 1)):  # all may have died at once
            with self._pool.connection() as connection:
                try:
                    rows = _fetch(connection, sql, values)
                except psycopg.OperationalError:
                    if connection.closed and tries_left:
                        continue
                    raise
                self._own.connection = connection
                try:
                    yield rows
                    return
                finally:
                    self._own.connection = None

    @contextmanager
    def transaction(self, *, sync: bool) -> Iterator[None]:
        """After an error, the pool rolls back as it takes the connection again."""
        try:
            begin = _BEGIN if sync else f"{_BEGIN}; SET LOCAL synchronous_commit = off"
            with self._first_statement(begin):
                yield
                self.execute("COMMIT")
        except psycopg.Error as error:
            raise _fault(error) from None

    def scrub(self) -> None:
        """A rewrite keeps the rows that an older transaction could still see, so those end first."""
        with self.transaction(sync=False):
            ((deleted,),) = self.execute("SELECT pg_current_xact_id()::xid::text")
        deadline = time.monotonic() + CONNECT_SECONDS
        while self.execute(_OLDER_READERS, (deleted,)):
            if time.monotonic() > deadline:
                raise Fault("a reader keeps old rows of the ledger alive; run `erase` again")
            time.sleep(0.1)
        self.execute("VACUUM FULL blobs")
        self.execute("VACUUM FULL carried")

    def reclaim(self) -> None:
        for table in ("blobs", "carried", "events"):
            self.execute(f"VACUUM evigate.{table}")

    def exclude_others(self, name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", (name,))

    def close(self) -> None:
        self._pool.close()


@functools.lru_cache(256)
def _in_dialect(sql: str) -> bytes:
    return _TABLE.sub(r"\1 evigate.\2", sql).replace("?", "%s").encode()


def _fetch(connection: psycopg.Connection[Any], sql: str, values: Sequence[Any]) -> list[Any]:
    cursor = connection.execute(_in_dialect(sql), values or None)
    return cursor.fetchall() if cursor.description else []


def _fault(error: psycopg.Error) -> Fault:
    step = "check PostgreSQL"
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        step = "have an administrator run CREATE SCHEMA evigate AUTHORIZATION with this role"
    return Fault(f"the ledger failed: {one_line(redact(str(error)), 160)}; {step}")
