"""Take one command through the kernel: get what it needs, and carry out what it decides."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeVar

from evigate.errors import Fault
from evigate.kernel import commands as c
from evigate.kernel import replies
from evigate.kernel.observations import Fail, Flagged, Observation, Screen
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Actor
from evigate.kernel.rules.intent import intent_question
from evigate.kernel.step import NeedJudge, NeedWait, Step
from evigate.runtime import acting, judging, searching
from evigate.runtime.choosing import choose
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Decided, Journal, now
from evigate.support.redaction import safe_description

_T = TypeVar("_T")
_ABOUT_A_WRITE = e.ActionRequested | e.ActionRepeated | e.ActionApproved


class Conductor:
    """The inside of a `Run`, as the other packages of evigate use it."""

    def __init__(self, engine: Engine, journal: Journal, actor: Actor) -> None:
        self.engine, self.journal, self.actor = engine, journal, actor

    async def carry_out(self, command: c.Command) -> replies.Reply:
        engine, journal, asked = self.engine, self.journal, now()
        events, repeated = await self.submit(command)
        attempt = replies.first(e.AttemptStarted, events)
        if attempt and attempt.lease_until and repeated:
            await journal.wait(lambda state: attempt.id not in state.leases)
        elif attempt and attempt.lease_until:
            source, config = engine.sources[attempt.source], engine.config.sources[attempt.source]
            await searching.search(journal, source, config, attempt, asked)
        await self.screen()  # before any write: what came with an approval may raise a flag
        if writes := [event.id for event in events if isinstance(event, _ABOUT_A_WRITE)]:
            await acting.advance(engine, journal, writes)
            await journal.wait(lambda state: state.leases.keys().isdisjoint(writes))
        return replies.reply(journal.state, journal.policy, command, events, journal.history.head)

    async def submit(self, command: c.Command) -> Decided:
        """Get what the kernel needs for this command, and have it decided. Nothing is carried out."""
        await self._prepare(command)
        return await self._decide(command)

    async def foresee(self, command: c.Command) -> Step:
        """Give what the kernel would decide. Only the judgements that it needs are recorded."""
        await self._prepare(command)
        return await self._with_needs_met(lambda: self.journal.foresee(command, self.actor))

    async def _prepare(self, command: c.Command) -> None:
        engine, journal, state = self.engine, self.journal, self.journal.state
        if isinstance(command, c.Acquire) and not state.end:
            await self._noting_faults(engine.ready(command.source, command.query))
        if isinstance(command, c.Approve | c.Review | c.Mark):
            await journal.refresh()
        if isinstance(command, c.Act | c.Approve | c.Answer | c.Conclude | c.Reply):
            await self.take_on_flags()
        has_writes = (state.actions or state.inherited) and not state.end
        if isinstance(command, c.Act | c.Conclude | c.Reply) and has_writes:
            await acting.recover(engine, journal)
        own_decider = self.actor == "model" and "intent" in engine.config.decisions
        if isinstance(command, c.Act) and own_decider:
            asked = intent_question(journal.state, command.action)
            await choose(journal, "intent", engine.config.deciders["intent"], asked, asked)

    async def screen(self) -> None:
        """Have the user's new messages read for the facts that the safety rules need."""
        state, policy = self.journal.state, self.journal.policy
        if (policy.typed_facts or policy.rules) and state.unscreened and not state.end:
            await self._decide(Screen())

    async def take_on_flags(self) -> None:
        """A red flag reaches every open run of its conversation."""
        state = self.journal.state
        if state.started.conversation and self.journal.policy.rules and not state.end:
            flags = await self.engine.ledger.call(
                lambda store: self.engine.conversations.flags_raised(store, state.started)
            )
            await self.journal.submit(Flagged(flags))

    async def _decide(self, given: c.Command | Observation) -> Decided:
        actor = self.actor if isinstance(given, c.Command) else "runtime"
        return await self._with_needs_met(lambda: self.journal.submit(given, actor))

    async def _with_needs_met(self, deciding: Callable[[], Awaitable[_T]]) -> _T:
        journal, config = self.journal, self.engine.config
        while True:
            await journal.expire_dead_work()
            try:
                return await deciding()
            except NeedJudge as need:
                judge, timeout = config.judge.for_run(journal.state.run), config.agent.judge_timeout
                await self._noting_faults(judging.obtain(journal, judge, need, timeout))
            except NeedWait:
                await journal.wait()

    async def _noting_faults(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Fault as fault:
            await self.journal.submit(Fail(safe_description(fault)))
            raise
