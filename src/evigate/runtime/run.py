"""A run, and its commands as methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from evigate.audit.trace import Trace, trace_of
from evigate.errors import UsageError
from evigate.kernel import replies
from evigate.kernel.commands import (
    Claim,
    parse_command,
)
from evigate.kernel.record.base import Actor, StopReason
from evigate.kernel.record.result import Receipt, Result
from evigate.kernel.replies import AttemptReply, EvidenceReply, GapReply, RefusalReply, Reply
from evigate.runtime.conductor import Conductor
from evigate.runtime.engine import Engine
from evigate.runtime.journal import Journal

_R = TypeVar("_R", bound=Reply)


class Refused(UsageError):
    """A command was refused, and there is no gap or attempt to return that could say so.

    Attributes:
        code: The reason, as a stable word such as `budget_denied`.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Run:
    """One question and all that is done about it. Get one from `Runtime.start` or `Runtime.open`.

    Every command takes a `request_id`: sent again, it returns its result and does nothing new.

    A command that a rule refuses says so in the gap or the attempt that it returns. Where there is
    none, as for an unknown id or a run that has ended, it raises `Refused`. Every command raises
    `UsageError` for an argument that is not valid, and `Fault` if the ledger cannot be written.
    """

    def __init__(self, engine: Engine, journal: Journal, actor: Actor = "host") -> None:
        self.journal, self.conductor = journal, Conductor(engine, journal, actor)

    @property
    def id(self) -> str:
        """Its id in the ledger, such as `r-7kq2mx9bd4ce`."""
        return self.journal.state.run

    @property
    def question_evidence(self) -> str:
        """The id under which the user's question can be cited."""
        state = self.journal.state
        return next(m for m in reversed(state.messages) if state.evidence[m].asked is None)

    def acting_as(self, actor: Actor) -> Run:
        """The same run, with only the rights of `actor`: "model", "user" or "reviewer"."""
        return Run(self.conductor.engine, self.journal, actor)

    async def result(self) -> Result:
        """Where the run stands now. It raises `Fault` if the ledger cannot be read."""
        await self.journal.refresh()
        return replies.result(self.journal.state, self.journal.history.head)

    async def trace(self) -> Trace:
        """The whole record, with rejected and withheld text.

        Raises `UsageError` unless the caller is the host or a reviewer.
        """
        if self.conductor.actor not in ("host", "reviewer"):
            raise UsageError(f"the trace is for host or reviewer, not {self.conductor.actor}")
        await self.journal.refresh()
        return trace_of(self.journal.history)

    async def call(self, command: str, args: Mapping[str, Any] | None = None) -> Reply:
        """Send any `command` by its name, with `args` as JSON values. A refusal is returned.

        `check`, `quote`, `reply` and `mark` have no method of their own, and are sent this way.
        """
        return await self.conductor.carry_out(parse_command(command, args or {}))

    async def _typed(self, kind: type[_R], command: str, /, **args: Any) -> _R:
        reply = await self.call(command, args)
        if isinstance(reply, RefusalReply):
            raise Refused(reply.refused.code, reply.refused.message)
        assert isinstance(reply, kind)
        return reply

    # fmt: off
    async def open_gap(
        self, *, question: str, kind: str, critical: bool = True, rationale: str | None = None,
        as_of: str | None = None, request_id: str | None = None, replaces: str | None = None,
    ) -> GapReply:
        """Declare an unknown that could change the answer. Nothing is searched without one.

        Args:
            question: One plain question.
            kind: "external_knowledge", "user_information", "system_state", or one of your own.
            critical: No conclusion is safe without it.
            rationale: Which conclusion its answer could change.
            as_of: The date or period asked about. Default: the run's.
            replaces: An open gap that this question rewords or takes in.
        """
        return await self._typed(
            GapReply, "open_gap", question=question, kind=kind, critical=critical,
            rationale=rationale, as_of=as_of, request_id=request_id, replaces=replaces,
        )

    async def acquire(
        self, *, gap: str, source: str, query: str, top_k: int | None = None,
        params: Mapping[str, Any] | None = None, request_id: str | None = None,
    ) -> AttemptReply:
        """Search one source. A refusal or a failure is the `outcome` of the attempt.

        Args:
            gap: The id of the open gap that the search is for.
            source: The name of one of that gap's sources.
            query: Plain words.
            top_k: How many passages. The budget caps it.
            params: The source's own parameters.
        """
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
        """Do arithmetic. Raises `Refused` if an input is not borne out, or the units do not agree.

        Args:
            expression: Over the inputs' names, such as "amount * fee".
            inputs: For each name, its `value` and `unit`, and its origin: one of `evidence`,
                `calculation` and `assumption`.
            label: A few words that name the result.
            unit: Of the result.
            break_even: Find where the result equals this expression.
        """
        return await self._typed(
            replies.CalculationReply, "calculate", expression=expression, inputs=inputs or {},
            label=label, unit=unit, break_even=break_even, request_id=request_id,
        )

    async def note(
        self, *, text: str, evidence: Sequence[str], request_id: str | None = None
    ) -> replies.NoteReply:
        """Keep `text` as a working note on the ids in `evidence`. It can never be cited."""
        return await self._typed(
            replies.NoteReply, "note", text=text, evidence=evidence, request_id=request_id
        )

    async def delegate(
        self, *, gap: str, task: str, request_id: str | None = None
    ) -> replies.ExpertReply:
        """Name an expert for a `task` on `gap`. Whoever does it passes `expert=ID` to `call`."""
        return await self._typed(
            replies.ExpertReply, "delegate", gap=gap, task=task, request_id=request_id
        )

    async def consult(
        self, *, statements: Sequence[str], request_id: str | None = None
    ) -> replies.Advice:
        """Ask the verifier whether `statements` would answer the user. No rule reads its advice."""
        return await self._typed(
            replies.Advice, "consult", statements=statements, request_id=request_id
        )

    async def ask_user(
        self, *, gap: str, question: str, request_id: str | None = None
    ) -> AttemptReply:
        """Put `question` to the user, for `gap`. The run is `waiting` until `answer` is called."""
        return await self._typed(
            AttemptReply, "ask_user", gap=gap, question=question, request_id=request_id
        )

    async def resolve(
        self, *, gap: str, answer: str, evidence: Sequence[str], request_id: str | None = None
    ) -> GapReply:
        """Close `gap` with `answer`, if the judge finds it in `evidence`. Else `next` says why."""
        return await self._typed(
            GapReply, "resolve", gap=gap, answer=answer, evidence=evidence, request_id=request_id
        )

    async def stop(
        self, *, gap: str, reason: StopReason, evidence: Sequence[str] = (),
        request_id: str | None = None,
    ) -> GapReply:
        """Give up on `gap`, for a `reason` that the record bears out. `evidence` may explain it."""
        return await self._typed(
            GapReply, "stop", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def dismiss(
        self, *, gap: str, reason: str, evidence: Sequence[str] = (), request_id: str | None = None
    ) -> GapReply:
        """Drop `gap`, for `reason`. A critical one needs `evidence` that it does not apply."""
        return await self._typed(
            GapReply, "dismiss", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def reopen(
        self, *, gap: str, reason: str, evidence: Sequence[str] = (), request_id: str | None = None
    ) -> GapReply:
        """Open `gap` again, for `reason` and any new `evidence`. No budget comes back."""
        return await self._typed(
            GapReply, "reopen", gap=gap, reason=reason, evidence=evidence, request_id=request_id
        )

    async def act(
        self, *, action: str, args: Mapping[str, Any] | None = None, request_id: str | None = None
    ) -> Receipt:
        """Ask for `action` with `args`. The receipt says if it was made, denied or must wait."""
        return await self._typed(
            Receipt, "act", action=action, args=args or {}, request_id=request_id
        )

    async def approve(
        self, *, action: str | None = None, approved: bool = True, by: str | None = None,
        reason: str = "", args: Mapping[str, Any] | None = None, request_id: str | None = None,
    ) -> Result:
        """Decide on a write that waits. If it is approved, it is made before this returns.

        Args:
            action: The id of its receipt. Needed if several wait.
            approved: False refuses it.
            by: Who decides.
            reason: For the record.
            args: The arguments that were shown to them. Raises `Refused` if they differ.
        """
        return await self._typed(
            Result, "approve", action=action, approved=approved, by=by, reason=reason, args=args,
            request_id=request_id,
        )

    async def review(
        self, *, decision: str, by: str, reason: str, subject: str | None = None,
        request_id: str | None = None, clear: bool = False,
    ) -> Result:
        """Record what a reviewer decided. It never changes the outcome of a run that has ended.

        Args:
            decision: "applied" or "failed" for an unknown write, "clear" for a red flag, the number
                of a side for a conflict, or else the answer to an escalation.
            by: Who reviews.
            reason: For the record.
            subject: The id of the action, rule or gap. Default: the run.
            clear: With an answer, also clear the run's red flags.
        """
        return await self._typed(
            Result, "review", decision=decision, by=by, reason=reason, subject=subject, clear=clear,
            request_id=request_id,
        )

    async def conclude(
        self, *, claims: Sequence[Claim | Mapping[str, Any]] = (), request_id: str | None = None
    ) -> Result:
        """End the run with the `claims` that pass. Called again, it returns the same result."""
        return await self._typed(Result, "conclude", claims=claims, request_id=request_id)

    async def answer(
        self, *, text: str | None, pending: str | None = None, request_id: str | None = None
    ) -> Result:
        """Give the user's reply, `text`, or None to decline. `pending` defaults to the oldest question."""
        return await self._typed(
            Result, "answer", text=text, pending=pending, request_id=request_id
        )

    async def cancel(self, *, reason: str = "cancelled", request_id: str | None = None) -> Result:
        """End the run without an answer, for `reason`. Writes that were not sent are dropped."""
        return await self._typed(Result, "cancel", reason=reason, request_id=request_id)
    # fmt: on
