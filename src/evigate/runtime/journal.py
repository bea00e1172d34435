"""One run's loop of decide and append. Losing the race for the next place is all the locking."""

from __future__ import annotations

import asyncio
import functools
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from evigate.audit.tally import tally_of, timed_events
from evigate.errors import Fault, UsageError
from evigate.kernel import commands as c
from evigate.kernel.commands import Command, parse_command
from evigate.kernel.decide import decide
from evigate.kernel.observations import Dispatch, Expire, Observation, Renew, Screen
from evigate.kernel.record.base import Actor
from evigate.kernel.record.events import CommandGiven, Event
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.step import LEASE, Step
from evigate.ledger.history import History
from evigate.ledger.ledger import Ledger
from evigate.runtime.references import restore
from evigate.sources.base import Source
from evigate.support.threads import in_thread

POLL_SECONDS = 0.05
LONGEST_LEASE = 60.0
# These take time in proportion to the text that a run holds. Any other is quicker than a thread.
_READS_TEXT = (
    c.Resolve
    | c.Quote
    | c.Dismiss
    | c.Calculate
    | c.AskUser
    | c.Act
    | c.Check
    | c.Conclude
    | c.Reply
    | Screen
)

Listener = Callable[[History, Event], None]


class Decided(NamedTuple):
    events: list[Event]
    repeated: bool = False  # the request id was seen before, and these are the events of then


def now() -> datetime:
    return datetime.now(UTC)


class Journal:
    def __init__(
        self,
        ledger: Ledger,
        history: History,
        policy: Policy,
        listener: Listener,
        sources: Mapping[str, Source],
    ) -> None:
        self._sources = sources
        self.ledger, self.history, self.policy = ledger, history, policy
        self._listener = listener
        self._turn = asyncio.Lock()
        self._ours: set[str] = set()

    @property
    def state(self) -> State:
        return self.history.state

    async def submit(self, given: Command | Observation, actor: Actor = "runtime") -> Decided:
        async with self._turn:
            while True:
                if isinstance(given, Command) and (earlier := self._repeat_of(given)):
                    return Decided(earlier, repeated=True)
                work = functools.partial(decide, self.state, self.policy, given, actor, now())
                step = await in_thread(work) if isinstance(given, _READS_TEXT) else work()
                if not step.events or await self.commit(step):
                    return Decided(step.events)
                known = len(self.history.entries)
                await self._catch_up()
                if len(self.history.entries) == known:
                    if isinstance(given, Dispatch):
                        return Decided([])  # another run took the lock first
                    raise Fault(f"the ledger will not extend run {self.state.run}; verify it")

    async def foresee(self, command: Command, actor: Actor) -> Step:
        return await in_thread(lambda: decide(self.state, self.policy, command, actor, now()))

    async def commit(self, step: Step) -> bool:
        append = self.history.seal(step)
        if step.state.end:
            events = [*timed_events(self.history), *((step.now, each) for each in step.events)]
            append = append._replace(tally=json.dumps(tally_of(step.state, events)))
        try:
            if not await self.ledger.append(append):
                return False
        except Fault:
            # The connection may have been lost just after the commit. Only the ledger can say.
            run, last = self.history.run, append.rows[-1]
            _, rows = await self.ledger.call(lambda store: store.read(run, last.seq, limit=1))
            if [row.hash for row in rows] != [last.hash]:
                raise
        self.history.adopt(step, append)
        for event in step.events:
            self._listener(self.history, event)
        return True

    def _repeat_of(self, command: Command) -> list[Event]:
        if command.request_id not in self.history.requests:
            return []
        events = self.history.step_at(self.history.requests[command.request_id])
        first = events[0]
        assert isinstance(first, CommandGiven)
        if parse_command(first.name, first.args | {"request_id": first.request_id}) != command:
            raise UsageError(
                f"request_id {command.request_id!r} named another command; use a new one"
            )
        return events

    async def refresh(self) -> None:
        async with self._turn:
            await self._catch_up()

    async def _catch_up(self) -> None:
        run, start = self.history.run, len(self.history.entries)
        summary, rows = await self.ledger.call(lambda store: store.read(run, start))
        if summary and summary.events < start:
            raise Fault(f"the ledger lost the last steps of run {run} in a crash; resume it")
        self.history.catch_up(summary, rows)
        if len(self.history.entries) > start:
            await restore(self.state, self._sources)

    async def expire_dead_work(self) -> None:
        for work, until in list(self.state.leases.items()):
            if until <= now() and work not in self._ours:
                await self.submit(Expire(work))

    async def wait(self, done: Callable[[State], bool] | None = None) -> None:
        """Until work in flight, here or in another process, has got somewhere."""
        while not (done and done(self.state)):
            await asyncio.sleep(POLL_SECONDS)
            await self.refresh()
            await self.expire_dead_work()
            if done is None:
                return

    @contextmanager
    def holding(self, work: str) -> Iterator[None]:
        """Keep the lease on `work` alive, so that other processes can tell slow from dead."""
        self._ours.add(work)
        tasks: list[asyncio.Future[None]] = []
        timer = asyncio.get_running_loop().call_later(
            LEASE.total_seconds() / 2,
            lambda: tasks.append(asyncio.ensure_future(self._renew(work))),
        )
        try:
            yield
        finally:
            timer.cancel()
            for each in tasks:
                each.cancel()
            self._ours.discard(work)

    async def _renew(self, work: str) -> None:
        began, seconds = time.monotonic(), LEASE.total_seconds()
        while True:
            # Leases grow with the work, so that a long call leaves few renewals in the record.
            seconds = min(max(seconds, time.monotonic() - began), LONGEST_LEASE)
            with suppress(Fault):  # the work's own append will meet the same fault, and raise it
                await self.submit(Renew(work, seconds))
            await asyncio.sleep(seconds / 2)
