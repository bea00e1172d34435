"""A store for async callers. One thread appends, and appends that wait share a commit."""

from __future__ import annotations

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from evigate.errors import UsageError, require_extra
from evigate.ledger.sqlite import SqliteStore
from evigate.ledger.store import Append, Store

DEFAULT_STORE = ".evigate/runs.db"

_T = TypeVar("_T")


def location_of(given: str | os.PathLike[str] | None) -> str:
    where = os.fspath(given or os.environ.get("EVIGATE_STORE") or DEFAULT_STORE)
    return os.path.expanduser(where.removeprefix("sqlite:///"))  # noqa: PTH111


def open_store(location: str | os.PathLike[str] | None, *, create: bool) -> Store:
    where = location_of(location)
    if where.startswith(("postgresql://", "postgres://")):
        require_extra("psycopg_pool", "postgres")
        from evigate.ledger.postgres import PostgresStore

        return PostgresStore(where, create=create)
    if "://" in where:
        scheme = where.partition("://")[0]
        raise UsageError(
            f"a {scheme}:// store is not supported; give a SQLite file or postgresql://…"
        )
    return SqliteStore(where, create=create)


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store, self._turn = store, threading.Lock()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="evigate-ledger")
        self._readers = ThreadPoolExecutor(store.readers) if store.readers else None
        self._waiting: SimpleQueue[tuple[Append, asyncio.Future[bool]]] = SimpleQueue()
        self._close_store = weakref.finalize(self, store.close)

    async def call(self, work: Callable[[Store], _T]) -> _T:
        return await asyncio.wrap_future(self._submit(work))

    def call_sync(self, work: Callable[[Store], _T]) -> _T:
        return self._submit(work).result()

    def _submit(self, work: Callable[[Store], _T]) -> Future[_T]:
        if self._readers:
            return self._readers.submit(work, self._store)
        return self._thread.submit(self._in_turn, work)

    def _in_turn(self, work: Callable[[Store], _T]) -> _T:
        with self._turn:
            return work(self._store)

    async def append(self, append: Append) -> bool:
        # With no other task to stall, the trip to the thread is only a cost: a third of the whole.
        if len(asyncio.all_tasks()) == 1 and self._turn.acquire(blocking=False):
            try:
                return self._store.append([append])[0]
            finally:
                self._turn.release()
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.put((append, done))
        self._thread.submit(self._in_turn, self._commit_waiting)
        return await done

    def _commit_waiting(self, store: Store) -> None:
        batch = [self._waiting.get() for _ in range(self._waiting.qsize())]
        outcomes: Sequence[bool | Exception]
        try:
            outcomes = store.append([append for append, _ in batch]) if batch else []
        except Exception as error:
            outcomes = [error] * len(batch)
        for (_, done), outcome in zip(batch, outcomes, strict=True):
            with suppress(RuntimeError):  # its loop has closed, so nobody waits
                done.get_loop().call_soon_threadsafe(_deliver, done, outcome)

    def close(self) -> None:
        for threads in filter(None, (self._thread, self._readers)):
            threads.shutdown()
        self._close_store()


def _deliver(done: asyncio.Future[bool], outcome: bool | Exception) -> None:
    if not done.cancelled():
        done.set_exception(outcome) if isinstance(outcome, Exception) else done.set_result(outcome)
