"""What a server does by itself, at intervals, for as long as it runs."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from evigate.audit.retention import drop_older, erase_older
from evigate.retention import Retention
from evigate.runtime.engine import Engine
from evigate.support.redaction import for_a_log
from evigate.support.threads import in_thread

LONGEST_PAUSE = 3600.0  # seconds between two sweeps
_log = logging.getLogger("evigate")


@asynccontextmanager
async def every(
    seconds: float, work: Callable[[], Awaitable[None]], name: str
) -> AsyncIterator[None]:
    """Do `work` now, and again after each pause. A failure is logged, and ends nothing."""

    async def repeat() -> None:
        while True:
            try:
                await work()
            except Exception as error:
                _log.error("%s failed, and is tried again: %s", name, for_a_log(error))
            await asyncio.sleep(seconds)

    task = asyncio.ensure_future(repeat())
    try:
        yield
    finally:
        task.cancel()


@asynccontextmanager
async def retaining(wanted: Retention, engine: Callable[[], Engine]) -> AsyncIterator[None]:
    """Keep to a configuration's `[retention]`. `engine` may fail while the ledger is down."""
    steps = [
        ("dropped", drop_older, wanted.drop_after),
        ("erased", erase_older, wanted.erase_after),
    ]
    if not (ages := [age.total_seconds() for *_, age in steps if age is not None]):
        yield
        return

    def sweep() -> None:
        for done, step, age in steps:
            if age is not None:
                swept = step(engine().ledger.call_sync, age, by="retention")
                level = logging.WARNING if swept.damaged else logging.INFO
                counts = len(swept.done), len(swept.kept), len(swept.damaged)
                _log.log(level, f"retention: %d runs {done}, %d still needed, %d damaged", *counts)

    async with every(
        min(LONGEST_PAUSE, max(1, min(ages) / 10)), lambda: in_thread(sweep), "retention"
    ):
        yield
