"""Who moves a run on, once a request has started it or given it what it waited for."""

from __future__ import annotations

import asyncio
import logging
from typing import Protocol

from evigate.agent.agent import Agent
from evigate.support.redaction import for_a_log


class Driver(Protocol):
    sweep_seconds: float | None  # how often to look for runs that stand still
    owed: set[str]  # the runs that it could not hand over

    async def advance(self, run_id: str) -> None:
        """See to it that the run goes on. The ledger has all that this needs, so it cannot fail."""

    async def problem(self) -> str | None:
        """Say why runs cannot go on at the moment."""

    async def close(self) -> None: ...


class InProcess:
    sweep_seconds: float | None = None

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._tasks: dict[str, asyncio.Future[None]] = {}
        self._wanted: set[str] = set()
        self.owed: set[str] = set()

    async def advance(self, run_id: str) -> None:
        self._wanted.add(run_id)
        if run_id not in self._tasks:
            self._tasks[run_id] = asyncio.ensure_future(self._drive(run_id))

    async def problem(self) -> str | None:
        return None

    async def _drive(self, run_id: str) -> None:
        pause = 1
        try:
            while run_id in self._wanted:  # a reply may arrive just as the run begins to wait
                self._wanted.discard(run_id)
                try:
                    await self.agent.resume(run_id)
                except Exception as error:
                    logging.getLogger("evigate").warning("run %s: %s", run_id, for_a_log(error))
                    if pause < 60:  # the ledger may be back soon
                        self._wanted.add(run_id)
                        await asyncio.sleep(pause := 2 * pause)
        finally:
            del self._tasks[run_id]

    async def close(self) -> None:
        """What is cut off here goes on at the next start."""
        if tasks := list(self._tasks.values()):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=5)
