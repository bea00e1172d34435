"""The capability that blocks: it finds each turn's run, and stands around each tool.

Under durable execution its hooks run in a workflow, which may do no I/O. So all that touches the
ledger is a durable operation, and a tool is handed out to its own activity and taken back.
"""

from __future__ import annotations

import copy
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
)
from pydantic_ai import messages as m
from pydantic_ai.capabilities import AbstractCapability, durable_operation
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError, UserError
from pydantic_ai.models import Model

from evigate.guard import turns
from evigate.guard.calls import call_behind, error_for_the_model
from evigate.guard.execution import Execution, keyed
from evigate.guard.governor import Governor, summary
from evigate.guard.messages import Call, Message, Returned, run_in, said_in
from evigate.integrations.pydantic_ai import translation
from evigate.integrations.pydantic_ai.model import HELD, TURN, GovernedModel
from evigate.sources.tool_results import as_data

_REFUSALS = (ModelRetry, ToolRetryError, ToolFailed, ToolFailedError)
Clearance = tuple[Literal["question", "approval", "refused", "cleared"], str]


class Blocking(AbstractCapability[Any]):
    id = "evigate"

    def __init__(self, governor: Governor) -> None:
        self.governor = governor
        commands = governor.setup.commands
        tools = [Tool.from_schema(_never, c.name, c.description, c.parameters) for c in commands]
        self.toolset = FunctionToolset[Any](tools, id="evigate")
        self.run: str | None = None  # each run of the agent has a copy of its own

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self)

    def get_toolset(self) -> FunctionToolset[Any]:
        return self.toolset

    def get_wrapper_model(self, model: Model) -> Model:
        return GovernedModel(model, self.governor)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        try:
            async with self.governor.attended(lambda: None if ctx.in_durable_context else self.run):
                result = await handler()
        except Exception as error:
            if self.run and not ctx.in_durable_context:
                await self.governor.fail(self.run, error)
            raise
        notes = _last_notes(result.new_messages())
        if self.run and (held := notes.pop(HELD, None)):
            notes["evigate"] = await self._release(ctx, self.run, *held)
        return result

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, handler: Any
    ) -> Any:
        """It comes before any history processor, which may drop the user's message."""
        if self.run is None:
            messages, prompt = request_context.messages, translation.said_in(ctx.prompt)
            resumed = await self._resume(ctx, messages, prompt)
            self.run = resumed or await self._begin(ctx, messages, prompt)
        _last_notes(request_context.messages).pop(HELD, None)  # that reply was sent back
        response = await handler(request_context)
        self.run = ((response.metadata or {}).get("evigate") or {}).get("run_id", self.run)
        return response

    async def prepare_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        """The settings are all that reaches a model in an activity."""
        is_validated = bool(getattr(ctx.agent, "_output_validators", True))
        may_be_sent_back = (
            is_validated or request_context.model_request_parameters.output_mode != "text"
        )
        turn = {TURN: {"run": self.run, "may_hold": may_be_sent_back}}
        request_context.model_settings = (request_context.model_settings or {}) | turn
        return request_context

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: m.ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        prompt = translation.said_in(ctx.prompt)
        self.run = run = self.run or await self._resume(ctx, ctx.messages, prompt)
        if run is None:
            return error_for_the_model("it was not made, since its turn is over or is not known")
        own = Call(call.tool_call_id, call.tool_name, as_data(args))

        async def execute() -> Returned:
            try:
                return translation.returned_by(await handler(args))
            except _REFUSALS as error:
                return Returned(error, str(error), is_error=True)

        make = self._in_activities if ctx.in_durable_context else self._in_place
        told = await make(ctx, run, own, Execution(execute, (ApprovalRequired, CallDeferred)))
        if isinstance(told, str):
            return told
        if told.is_error:
            raise told.native
        return told.native

    async def _in_place(
        self, ctx: RunContext[Any], run: str, call: Call, execution: Execution
    ) -> Returned | str:
        calls = await self.governor.calls(run)
        pending = await calls.waits_for(call)
        if pending and not (pending.kind == "approval" and ctx.tool_call_approved):
            raise _pause(pending.kind, pending.prompt)
        return await calls.make(call, execution, approved=bool(pending))

    async def _in_activities(
        self, ctx: RunContext[Any], run: str, call: Call, execution: Execution
    ) -> Returned | str:
        verdict, text = await self._hand_out(ctx, run, *call[:3], ctx.tool_call_approved)
        if verdict == "refused":
            return text
        if verdict != "cleared":
            raise _pause(verdict, text)
        with keyed(text):
            returned = await execution.run()
        given = as_data(returned.shown), list(returned.beside), returned.is_error
        return await self._take_back(ctx, run, *call[:3], *given) or returned

    @durable_operation(name="begin")
    async def _begin(
        self, ctx: RunContext[Any], history: list[m.ModelMessage], prompt: str | None
    ) -> str:
        setup, messages = self.governor.setup, translation.read(history, prompt)
        party = turns.party_of(setup, lambda: ctx, ctx.conversation_id, run_in(messages))
        return (await turns.begin(setup, messages, party)).id

    @durable_operation(name="resume")
    async def _resume(
        self, ctx: RunContext[Any], history: list[m.ModelMessage], prompt: str | None
    ) -> str | None:
        """Find the run whose calls the history ends with, and tell it what the user has added.

        A history that has been to a browser and back has lost the run's id, but not the conversation's.
        """
        setup, messages = self.governor.setup, translation.read(history, prompt)
        last = max(
            (at for at, said in enumerate(messages) if said.role == "assistant"), default=None
        )
        if last is None or not messages[last].calls:
            return None
        latest = await turns.latest_run(setup, ctx.conversation_id, turns.Party())
        if not (run_id := messages[last].run or (latest and latest.id)):
            return None
        run = await self.governor.runtime.open(run_id)
        state, subject = run.journal.state, setup.subject(lambda: ctx)
        made = {call_behind(run, name) for name in (*state.attempts, *state.actions)}
        is_its_own = messages[last].run or any(call.id in made for call in messages[last].calls)
        if not is_its_own or state.started.subject not in (None, str(subject)):
            return None
        added = [message for message in messages[last:] if message.role == "user"]
        if (prompt or added) and state.end:
            return None
        model = getattr(ctx.agent, "model", None)
        with suppress(UserError):  # an activity is not told the run's own
            model = ctx.model
        if isinstance(model, Model) and not state.end:  # this process may not have met it yet
            setup.lend(run_id, translation.as_judge(model, model.settings))
        if prompt or added:
            await self.governor.hear(run_id, prompt or said_in(added))
        return run_id

    @durable_operation(name="hand_out")
    async def _hand_out(
        self,
        ctx: RunContext[Any],
        run: str,
        id: str,
        name: str,
        args: dict[str, Any],
        approved: bool,
    ) -> Clearance:
        """A call that is cleared comes with its key."""
        calls, call = await self.governor.calls(run), Call(id, name, args)
        if (pending := await calls.waits_for(call)) and pending.kind != "approval":
            return "question", pending.prompt
        if pending and not approved:
            return "approval", pending.prompt
        if objection := await calls.hand_out(call, approved=approved):
            return "refused", objection
        write = await calls.write_of(call)
        return "cleared", write.requested.key if write else ""

    @durable_operation(name="take_back")
    async def _take_back(
        self, ctx: RunContext[Any], run: str, id: str, name: str, args: dict[str, Any],
        shown: Any, beside: list[str], is_error: bool,
    ) -> str | None:  # fmt: skip
        """Give the text that takes the result's place, if one does."""
        returned = Returned(shown, shown, is_error=is_error, beside=beside)
        told = await (await self.governor.calls(run)).take_back(Call(id, name, args), returned)
        return told if isinstance(told, str) else None

    @durable_operation(name="release")
    async def _release(
        self, ctx: RunContext[Any], run: str, text: str, is_structured: bool
    ) -> dict[str, Any]:
        reply = Message("assistant", text, is_structured=is_structured)
        return summary(await self.governor.release(run, reply))


def _last_notes(messages: list[m.ModelMessage]) -> dict[str, Any]:
    responses = (said for said in reversed(messages) if isinstance(said, m.ModelResponse))
    return getattr(next(responses, None), "metadata", None) or {}


def _pause(kind: str, prompt: str) -> Exception:
    if kind == "approval":
        return ApprovalRequired({"prompt": prompt})
    return CallDeferred({"prompt": prompt}, kind="question")


def _never(**arguments: Any) -> None:
    raise AssertionError("the governor carries out its own tools")
