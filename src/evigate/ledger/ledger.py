"""A store for async callers. One thread does its I/O, and waiting appends share a commit."""

from __future__ import annotations

import asyncio
import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

from evigate.errors import UsageError, require_extra
from evigate.ledger.sqlite import SqliteStore
from evigate.ledger.store import Append, Store

DEFAULT_STORE = ".evigate/runs.db"

_T = TypeVar("_T")


def open_store(location: str | os.PathLike[str] | None, *, create: bool) -> Store:
    where = os.fspath(location or os.environ.get("EVIGATE_STORE") or DEFAULT_STORE)
    where = where.removeprefix("sqlite:///")
    if where.startswith(("postgresql://", "postgres://")):
        require_extra("psycopg", "postgres")
        from evigate.ledger.postgres import PostgresStore

        return PostgresStore(where, create=create)
    if "://" in where:
        scheme = where.partition("://")[0]
        raise UsageError(
            f"a {scheme}:// store is not supported; give a SQLite file or postgresql://…"
        )
    return SqliteStore(os.path.expanduser(where), create=create)  # noqa: PTH111


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="evigate-ledger")
        self._waiting: SimpleQueue[tuple[Append, Future[bool]]] = SimpleQueue()
        self._close_store = weakref.finalize(self, store.close)

    async def call(self, work: Callable[[Store], _T]) -> _T:
        return await asyncio.wrap_future(self._thread.submit(work, self._store))

    def call_sync(self, work: Callable[[Store], _T]) -> _T:
        return self._thread.submit(work, self._store).result()

    async def append(self, append: Append) -> bool:
        done: Future[bool] = Future()
        self._waiting.put((append, done))
        self._thread.submit(self._commit_waiting)
        return await asyncio.wrap_future(done)

    def _commit_waiting(self) -> None:
        batch = [self._waiting.get() for _ in range(self._waiting.qsize())]
        batch = [(append, done) for append, done in batch if done.set_running_or_notify_cancel()]
        try:
            placed = self._store.append([append for append, _ in batch]) if batch else []
        except BaseException as error:
            for _, done in batch:
                done.set_exception(error)
        else:
            for (_, done), won in zip(batch, placed, strict=True):
                done.set_result(won)

    def close(self) -> None:
        self._thread.shutdown()
        self._close_store()
