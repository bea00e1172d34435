"""What the routes do, and for whom."""

from __future__ import annotations

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from evigate.agent.agent import Agent
from evigate.audit.finding import Reader
from evigate.audit.narration import narrate
from evigate.audit.trace import trace_of
from evigate.config import Config
from evigate.errors import DamagedRecord, Fault
from evigate.kernel import replies
from evigate.kernel.commands import COMMANDS, MAX_MESSAGE_CHARACTERS, parse_command
from evigate.kernel.record.base import Actor, Record
from evigate.kernel.record.result import Result
from evigate.kernel.rules.approvals import askers
from evigate.ledger.history import History
from evigate.ledger.store import DEFAULT_TENANT, RunSummary, Store
from evigate.runtime.journal import Journal, now
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.runtime.starting import run_id_for
from evigate.server.boundary import Problem
from evigate.server.drivers import Driver
from evigate.server.tokens import Caller, subject_for
from evigate.server.views import RunView, ServedTrace, run_view
from evigate.support.recent import Recent
from evigate.support.threads import in_thread

_T = TypeVar("_T")
POLL_SECONDS = 0.1
_ACTORS: dict[str, Actor] = {
    "user": "user",
    "agent": "model",
    "reviewer": "reviewer",
    "admin": "host",
}


class NewRun(BaseModel, extra="forbid"):
    question: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)]
    conversation: str | None = None
    as_of: str | None = None
    subject: str | None = Field(None, description="Admins only. A user is their own subject.")
    driven_by: Literal["planner", "client"] = "planner"


async def _only_record(run: Run, name: str, args: dict[str, Any]) -> replies.Reply:
    command, journal = parse_command(name, args), run.journal
    events = (await run.conductor.submit(command)).events
    return replies.reply(journal.state, journal.policy, command, events, journal.history.head)


class Service:
    def __init__(
        self, agent: Agent, driver: Driver, others: Mapping[str, Config], max_runs: int
    ) -> None:
        self.agent, self.runtime, self.driver = agent, agent.runtime, driver
        self.others, self.max_runs = others, max_runs
        self.reader: Reader = self.runtime.engine.ledger.call_sync  # for work in a thread
        self._journals = Recent[str, Journal](max_runs)
        self._sweeps_at: dict[str, int] = {}  # how many have found a running run at this head
        self._starting: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def read(self, work: Callable[[Store], _T]) -> _T:
        return await self.runtime.engine.ledger.call(work)

    async def take_up_runs(self) -> None:
        """Hand over those that were in flight when the service last stopped."""
        for run in await self._running():
            await self._take_up(run)

    async def take_up_stalled_runs(self) -> None:
        """Hand over again what the driver owes, and, ever more rarely, each run that stands still."""
        if await self.driver.problem():
            self._sweeps_at.clear()  # it may come back without its runs
            return
        for run_id in list(self.driver.owed):
            await self.driver.advance(run_id)
        running = await self._running()
        self._sweeps_at = {run.head: self._sweeps_at.get(run.head, 0) + 1 for run in running}
        for run in running:
            if (sweeps := self._sweeps_at[run.head]) > 1 and sweeps.bit_count() == 1:
                await self._take_up(run)

    async def _running(self) -> list[RunSummary]:
        running = await self.read(lambda store: store.runs(10_000, status="running"))
        return [run for run in running if ":" in (run.owner or "")]

    async def _take_up(self, run: RunSummary) -> None:
        if run.config_id == self.agent.config.id or await self._can_take_over(run.id):
            await self.driver.advance(run.id)

    async def _can_take_over(self, run_id: str) -> bool:
        """A run of an earlier version has another id for the same settings."""
        try:
            return not self.agent.runtime.engine.objections(
                (await self.runtime.engine.stored(run_id)).state
            )
        except DamagedRecord:
            return False  # it is marked as damaged wherever it is shown

    async def start(self, caller: Caller, new: NewRun, key: str | None) -> str:
        by_client = new.driven_by == "client"
        if (new.subject and caller.role != "admin") or (
            by_client and caller.role not in ("agent", "admin")
        ):
            raise Problem(403, f"a {caller.role} may not set that; leave out subject and driven_by")
        subject = subject_for(caller, new.subject)
        opening = Opening.of(
            new.question, new.conversation, new.as_of, subject, (), (), caller.groups
        )
        opening = opening.model_copy(update={"tenant": caller.tenant, "owner": caller.owner})
        name = key and json.dumps([caller.tenant, caller.owner, key])
        async with self._starting[caller.tenant]:
            if not (run_id := name and await self._started_as(name, opening)):
                await self._make_room(caller)
                driver: Any = "host" if caller.role == "admin" else "external"
                try:
                    run_id = (
                        await self.agent.pilot.start(opening, name, driver if by_client else None)
                    ).id
                except Fault:  # another server may have taken the same key just now
                    if not (run_id := name and await self._started_as(name, opening)):
                        raise
        await self.driver.advance(run_id)
        return run_id

    async def _started_as(self, name: str, opening: Opening) -> str | None:
        if not await self._summary(run_id := run_id_for(name)):
            return None
        started = (await self.history(run_id)).state.started
        if (started.question, started.conversation, started.subject) != (
            opening.question,
            opening.conversation,
            opening.subject,
        ):
            raise Problem(422, "that Idempotency-Key named another request; use a new one")
        return run_id

    async def _make_room(self, caller: Caller) -> None:
        """A run that its client has abandoned stops counting once its time is long past."""
        since = (now() - timedelta(seconds=2 * self.agent.config.budget.seconds)).isoformat()
        running = await self.read(
            lambda s: s.runs(self.max_runs, since=since, status="running", tenant=caller.tenant)
        )
        if len(running) >= self.max_runs:
            raise Problem(
                429, f"{self.max_runs} runs are in flight, which is the limit; try again soon"
            )

    async def _summary(self, run_id: str) -> RunSummary | None:
        return await self.read(lambda store: store.read(run_id, 0, limit=0)[0])

    async def check_access(self, caller: Caller, run_id: str) -> None:
        """Someone else's run looks like no run."""
        found = await self._summary(run_id)
        if (
            not found
            or caller.tenant not in (None, found.tenant or DEFAULT_TENANT)
            or not (caller.operator or found.owner == caller.owner)
        ):
            raise Problem(404, "there is no such run; list them at /v1/runs")

    async def history(self, run_id: str) -> History:
        return await self.read(lambda store: History.load(store, run_id))

    async def view(self, caller: Caller, run_id: str, wait: float = 0) -> RunView:
        deadline = time.monotonic() + wait
        while (
            time.monotonic() < deadline
            and getattr(await self._summary(run_id), "status", "") == "running"
        ):
            await asyncio.sleep(POLL_SECONDS)
        return self._view(caller, await self.runtime.engine.stored(run_id))

    def _view(self, caller: Caller, journal: Journal) -> RunView:
        return run_view(caller, journal, Run(self.runtime.engine, journal).question_evidence)

    async def trace(self, caller: Caller, run_id: str) -> ServedTrace:
        history = await self.history(run_id)
        state = history.state
        trace = await in_thread(lambda: trace_of(history))
        if caller.owner == state.started.owner:  # a reviewer who asks is an asker too
            told = [attempt.model_copy(update={"kept_back": []}) for attempt in trace.attempts]
            trace = trace.model_copy(update={"attempts": told})
        return ServedTrace(
            **vars(trace),
            own=caller.name in askers(state),
            changed_settings=[]
            if state.end or state.started.guarded
            else self.runtime.engine.objections(state),
            needs_review=state.needs_review,
        )

    async def _kept(self, run_id: str) -> Journal | None:
        if not (journal := self._journals.take(run_id)):
            return None
        await journal.refresh()
        return None if journal.state.end else journal  # it may have been erased

    async def command(
        self, caller: Caller, run_id: str, name: str, args: dict[str, Any], key: str | None
    ) -> Record:
        actor, engine = _ACTORS[caller.role], self.runtime.engine
        # A person decides on the record as it is stored. A client's steps need only what is new.
        is_a_step = "model" in COMMANDS[name].callers
        journal = (is_a_step and await self._kept(run_id)) or await engine.stored(run_id)
        if (actor, name, journal.state.started.owner) == ("reviewer", "answer", caller.owner):
            actor = "user"  # of a question that they asked themselves
        if actor not in COMMANDS[name].callers:
            raise Problem(403, f"a {caller.role} may not {name}; use a token with another role")
        if "by" in COMMANDS[name].model_fields:  # nobody signs with another's name
            args["by"] = caller.name
        if request := key or args.get("request_id"):
            args["request_id"] = f"{caller.owner} {request}"
        # A guarded agent's own process makes the write, under the settings that the run recorded.
        only_decides = journal.state.started.guarded and name == "approve"
        if not (
            only_decides or name in ("cancel", "review", "mark")
        ):  # these need no configuration
            await engine.take_up(journal)
        run = Run(engine, journal)
        # What follows from a person's reply is for whoever drives the run, which may be a worker.
        # And a client that hangs up must not cut off a write.
        planned = journal.state.started.driver in ("local", "llm") and name in ("answer", "approve")
        reply = await asyncio.shield(
            (_only_record if planned or only_decides else Run.call)(
                run.acting_as(actor), name, args
            )
        )
        if is_a_step and not journal.state.end:
            self._journals.put(run_id, journal)
        if name in ("answer", "approve", "review", "cancel", "mark"):
            if isinstance(reply, replies.RefusalReply):
                raise Problem(409, reply.refused.message)
            is_ours = not (journal.state.started.guarded or engine.objections(journal.state))
            if name != "mark" and is_ours:
                await self.driver.advance(run_id)
        return self._view(caller, run.journal) if isinstance(reply, Result) else reply

    async def events(self, caller: Caller, run_id: str, seen: int) -> AsyncIterator[str]:
        """An event's id is its place in the ledger, so a stream can go on from any server."""
        journal, began = await self.runtime.engine.stored(run_id), time.monotonic()
        yield "retry: 1000\n\n"
        while time.monotonic() - began < 25:  # then the client connects again
            for entry in journal.history.entries[seen + 1 :]:
                seen = entry.seq
                if line := narrate(journal.state, entry.event):
                    yield f"id: {seen}\nevent: progress\ndata: {json.dumps(line)}\n\n"
            if journal.state.status != "running":
                yield f"id: {seen}\nevent: result\ndata: {self._view(caller, journal).model_dump_json()}\n\n"
                return
            await asyncio.sleep(POLL_SECONDS)
            await journal.refresh()
