"""One thread with an event loop, on which a process audits its agents' turns."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from evigate.support.redaction import for_a_log

MAX_WAITING, AT_ONCE, SECONDS_AT_EXIT = 1000, 8, 60


@contextmanager
def never_raising(what: str) -> Iterator[None]:
    """Log an error in place of raising it, since none of an audit's may reach the user."""
    try:
        yield
    except Exception as error:
        logging.getLogger("evigate").error("%s was not audited: %s", what, for_a_log(error))


class _Worker:
    def __init__(self) -> None:
        self.loop, self.lock = asyncio.new_event_loop(), threading.Lock()
        self.room = asyncio.Semaphore(AT_ONCE)
        self.waiting: dict[Future[None], str] = {}
        threading.Thread(target=self.loop.run_forever, daemon=True, name="evigate-audit").start()

    def submit(self, work: Callable[[], Awaitable[None]], name: str, after: str | None) -> None:
        with self.lock:
            if len(self.waiting) >= MAX_WAITING:
                raise RuntimeError(f"{MAX_WAITING:,} turns are waiting; use a quicker judge")
            earlier = [future for future, other in self.waiting.items() if other == after]
            # In an empty context, so that nothing of it shows in the agent's own trace or stream.
            future = contextvars.Context().run(
                asyncio.run_coroutine_threadsafe, self._do(work, earlier), self.loop
            )
            self.waiting[future] = name
        future.add_done_callback(self._forget)

    async def _do(self, work: Callable[[], Awaitable[None]], earlier: list[Future[None]]) -> None:
        await asyncio.gather(*map(asyncio.wrap_future, earlier))
        async with self.room:
            with never_raising("a turn"):
                await work()

    def _forget(self, future: Future[None]) -> None:
        with self.lock:
            del self.waiting[future]


_workers: dict[int, _Worker] = {}  # by process: a fork has none of its parent's threads
_starting = threading.Lock()


def submit(work: Callable[[], Awaitable[None]], name: str, after: str | None) -> None:
    """Have `work` done, once any work that was named `after` has been.

    Raises:
        RuntimeError: Too much is waiting.
    """
    with _starting:
        if os.getpid() not in _workers:
            _workers[os.getpid()] = _Worker()
            # An `atexit` function would come too late: by then no pool of threads takes work.
            threading._register_atexit(_at_exit)  # type: ignore[attr-defined]  # noqa: SLF001
    _workers[os.getpid()].submit(work, name, after)


def finish(seconds: float | None = None) -> bool:
    """Wait for what has been submitted, and tell whether all of it is done."""
    if not (worker := _workers.get(os.getpid())):
        return True
    with worker.lock:
        waiting = list(worker.waiting)
    return not wait(waiting, seconds).not_done


def _at_exit() -> None:
    if not finish(SECONDS_AT_EXIT):
        logging.getLogger("evigate").error("the process ends with turns that were not audited")
