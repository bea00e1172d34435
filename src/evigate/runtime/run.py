"""A run, and its commands as methods."""

from __future__ import annotations

from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from evigate.audit.trace import Trace, trace_of
from evigate.errors import Fault, UsageError
from evigate.kernel import replies
from evigate.kernel.commands import (
    Acquire,
    Act,
    Approve,
    Claim,
    Command,
    Conclude,
    Review,
    parse_command,
)
from evigate.kernel.observations import Fail, Observation, Screen
from evigate.kernel.record.base import Actor, StopReason
from evigate.kernel.record.events import (
    ActionApproved,
    ActionRepeated,
    ActionRequested,
    AttemptStarted,
)
from evigate.kernel.record.result import Receipt, Result
from evigate.kernel.replies import AttemptReply, EvidenceReply, GapReply, RefusalReply, Reply
from evigate.kernel.rules.actions import intent_question
from evigate.kernel.step import NeedJudge, NeedWait
from evigate.redaction import safe_description
from evigate.runtime import acting, judging, searching
from evigate.runtime.choosing import choose
from evigate.runtime.journal import Decided, Journal, now

if TYPE_CHECKING:
    from evigate.runtime.runtime import Runtime

_R = TypeVar("_R", bound=Reply)


class Refused(UsageError):
    """A command was refused, and there is no gap or attempt to return that could say so."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Run:
    """Get one from `Runtime.start` or `Runtime.open`.

    Every command takes a `request_id`: sent again, it returns its result and does nothing new.
    """

    def __init__(self, runtime: Runtime, journal: Journal, actor: Actor = "host") -> None:
        self._runtime, self._journal, self._actor = runtime, journal, actor

    @property
    def id(self) -> str:
        return self._journal.state.run

    @property
    def question_evidence(self) -> str:
        """The id under which the user's question can be cited."""
        state = self._journal.state
        return next(m for m in reversed(state.messages) if state.evidence[m].asked is None)

    def acting_as(self, actor: Actor) -> Run:
        """The same run with the rights of a `model`, `user` or `reviewer`."""
        return Run(self._runtime, self._journal, actor)

    async def result(self) -> Result:
        await self._journal.refresh()
        return replies.result(self._journal.state, self._journal.history.head)

    async def trace(self) -> Trace:
        if self._actor not in ("host", "reviewer"):
            raise UsageError(f"the trace is for host or reviewer, not {self._actor}")
        await self._journal.refresh()
        return trace_of(self._journal.history)

    async def call(self, command: str, args: Mapping[str, Any] | None = None) -> Reply:
        """Any command, by name. A refusal is returned, never raised."""
        parsed, journal, asked = parse_command(command, args or {}), self._journal, now()
        events, repeated = await self._submit(parsed)
        attempt = replies.first(AttemptStarted, events)
        if attempt and attempt.lease_until and repeated:
            await journal.wait(lambda state: attempt.id not in state.leases)
        elif attempt and attempt.lease_until:
            source = self._runtime._sources[attempt.source]
            config = self._runtime.config.sources[attempt.source]
            await searching.search(journal, source, config, attempt, asked)
        await self._screen()  # before any write: what came with an approval may raise a flag
        if writes := [
            x.id for x in events if isinstance(x, ActionRequested | ActionRepeated | ActionApproved)
        ]:
            await acting.advance(self._runtime, journal, writes)
            await journal.wait(lambda state: state.leases.keys().isdisjoint(writes))
        return replies.reply(journal.state, journal.policy, parsed, events, journal.history.head)

    async def _submit(self, command: Command) -> Decided:
        """Get what the kernel needs for this command, and have it decided. Nothing is carried out."""
        journal, runtime = self._journal, self._runtime
        if isinstance(command, Acquire) and not journal.state.end:
            await self._noting_faults(runtime._ready(command.source, command.query))
        if (
            isinstance(command, Act | Conclude)
            and (journal.state.actions or journal.state.inherited)
            and not journal.state.end
        ):
            await acting.recover(runtime, journal)
        if isinstance(command, Approve | Review):
            await journal.refresh()
        if isinstance(command, Act) and self._actor == "model":
            asked = intent_question(journal.state, command.action)
            await choose(journal, "intent", runtime.config.deciders["intent"], asked, asked)
        return await self._decide(command)

    async def _screen(self) -> None:
        journal = self._journal
        has_rules = journal.policy.facts or journal.policy.rules
        if has_rules and journal.state.unscreened and not journal.state.end:
            await self._decide(Screen())

    async def _decide(self, given: Command | Observation) -> Decided:
        journal, config = self._journal, self._runtime.config
        while True:
            await journal.expire_dead_work()
            try:
                return await journal.submit(
                    given, self._actor if isinstance(given, Command) else "runtime"
                )
            except NeedJudge as need:
                timeout = config.agent.judge_timeout
                await self._noting_faults(judging.obtain(journal, config.judge, need, timeout))
            except NeedWait:
                await journal.wait()

    async def _noting_faults(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Fault as fault:
            await self._journal.submit(Fail(safe_description(fault)))
            raise

    async def _typed(self, kind: type[_R], command: str, /, **args: Any) -> _R:
        reply = await self.call(command, args)
        if isinstance(reply, RefusalReply):
            raise Refused(reply.refused.code, reply.refused.message)
        assert isinstance(reply, kind)
        return reply

    # fmt: off
    async def open_gap(
        self, *, question: str, kind: str, critical: bool = True, rationale: str | None = None,
        as_of: str | None = None, request_id: str | None = None,
    ) -> GapReply:
        return await self._typed(
            GapReply, "open_gap", question=question, kind=kind, critical=critical,
            rationale=rationale, as_of=as_of, request_id=request_id,
        )

    async def acquire(
        self, *, gap: str, source: str, query: str, top_k: int | None = None,
        params: Mapping[str, Any] | None = None, request_id: str | None = None,
    ) -> AttemptReply:
        return await self._typed(
            AttemptReply, "acquire", gap=gap, source=source, query=query, top_k=top_k,
            params=params, request_id=request_id,
        )

    async def read(
        self, *, evidence: str, gap: str | None = None, request_id: str | None = None
    ) -> AttemptReply | EvidenceReply:
        """The passages around `evidence`; or, with `gap`, that evidence as the gap's gates see it."""
        args = {"evidence": evidence, "gap": gap, "request_id": request_id}
        if gap is None:
            return await self._typed(AttemptReply, "read", **args)
        return await self._typed(EvidenceReply, "read", **args)

    async def calculate(
        self, *, expression: str, inputs: Mapping[str, Mapping[str, Any]] | None = None,
        label: str | None = None, unit: str | None = None, break_even: str | None = None,
        request_id: str | None = None,
    ) -> replies.CalculationReply:
        return await self._typed(
            replies.CalculationReply, "calculate", expression=expression, inputs=inputs or {},
            label=label, unit=unit, break_even=break_even, request_id=request_id,
        )

    async def note(
        self, *, text: str, evidence: Sequence[str], request_id: str | None = None
    ) -> replies.NoteReply:
        return await self._typed(
            replies.NoteReply, "note", text=text, evidence=evidence, request_id=request_id
        )

    async def delegate(
        self, *, gap: str, task: str, request_id: str | None = None
    ) -> replies.ExpertReply:
        """Name an expert. Whoever does its work passes its id as `expert` to `call`."""
        return await self._typed(
            replies.ExpertReply, "delegate", gap=gap, task=task, request_id=request_id
        )

    async def consult(
        self, *, statements: Sequence[str], request_id: str | None = None
    ) -> replies.Advice:
        return await self._typed(
            replies.Advice, "consult", statements=statements, request_id=request_id
        )

    async def ask_user(
        self, *, gap: str, question: str, request_id: str | None = None
    ) -> AttemptReply:
        return await self._typed(
            AttemptReply, "ask_user", gap=gap, question=question, request_id=request_id
        )

    async def resolve(
        self, *, gap: str, answer: str, evidence: Sequence[str], request_id: str | None = None
    ) -> GapReply:
        return await self._typed(
            GapReply, "resolve", gap=gap, answer=answer, evidence=evidence, request_id=request_id
        )

    async def stop(
        self, *, gap: str, reason: StopReason, evidence: Sequence[str] = (),
        request_id: str | None = None,
    ) -> GapReply:
        return await self._typed(
            GapReply, "stop", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def dismiss(
        self, *, gap: str, reason: str, evidence: Sequence[str] = (), request_id: str | None = None
    ) -> GapReply:
        return await self._typed(
            GapReply, "dismiss", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def reopen(
        self, *, gap: str, reason: str, evidence: Sequence[str] = (), request_id: str | None = None
    ) -> GapReply:
        return await self._typed(
            GapReply, "reopen", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def act(
        self, *, action: str, args: Mapping[str, Any] | None = None, request_id: str | None = None
    ) -> Receipt:
        return await self._typed(
            Receipt, "act", action=action, args=args or {}, request_id=request_id
        )

    async def approve(
        self, *, action: str | None = None, approved: bool = True, by: str | None = None,
        reason: str = "", args: Mapping[str, Any] | None = None, request_id: str | None = None,
    ) -> Result:
        """An action that is approved is carried out before this returns."""
        return await self._typed(
            Result, "approve", action=action, approved=approved, by=by, reason=reason, args=args,
            request_id=request_id,
        )

    async def review(
        self, *, decision: str, by: str, reason: str, subject: str | None = None,
        request_id: str | None = None,
    ) -> Result:
        return await self._typed(
            Result, "review", decision=decision, by=by, reason=reason, subject=subject,
            request_id=request_id,
        )

    async def conclude(
        self, *, claims: Sequence[Claim | Mapping[str, Any]] = (), request_id: str | None = None
    ) -> Result:
        return await self._typed(Result, "conclude", claims=claims, request_id=request_id)

    async def answer(
        self, *, text: str | None, pending: str | None = None, request_id: str | None = None
    ) -> Result:
        """The user's reply to a pending question. None declines it."""
        return await self._typed(
            Result, "answer", text=text, pending=pending, request_id=request_id
        )

    async def cancel(self, *, reason: str = "cancelled", request_id: str | None = None) -> Result:
        return await self._typed(Result, "cancel", reason=reason, request_id=request_id)
    # fmt: on
