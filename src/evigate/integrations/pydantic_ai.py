"""A capability that governs a Pydantic AI agent."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Literal, Unpack

from pydantic_ai import ApprovalRequired, CallDeferred, FunctionToolset, RunContext, Tool
from pydantic_ai import messages as m
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_core import to_jsonable_python

from evigate.errors import UsageError
from evigate.integrations.governor import ASK_USER, Call, Governor, Options, summary
from evigate.integrations.tools import Declared
from evigate.kernel.record.result import Result

__all__ = ["governed_tools", "guard"]


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> AbstractCapability[Any]:
    """For an agent that stays as it is. Declare each of its tools as a source or an action."""
    return _Governed(Governor(sources, actions, mode=mode, **options))


def governed_tools(**options: Unpack[Options]) -> AbstractCapability[Any]:
    """For an agent that manages gaps itself, over the sources and actions of `config`."""
    return _Governed(Governor(managed=True, **options))


def _this_turn(messages: list[m.ModelMessage]) -> tuple[str, list[m.ModelMessage]]:
    """The user's last message, and all from it on."""
    for at in reversed(range(len(messages))):
        for part in messages[at].parts:
            if isinstance(part, m.UserPromptPart):
                said = [part.content] if isinstance(part.content, str) else part.content
                return " ".join(each for each in said if isinstance(each, str)), messages[at:]
    raise UsageError("the agent was run without a user's message; give one")


def _run_of(messages: list[m.ModelMessage]) -> str | None:
    notes = ((each.metadata or {}).get("evigate") for each in _this_turn(messages)[1])
    return next((note["run_id"] for note in notes if note), None)


class _Governed(AbstractCapability[Any]):
    def __init__(self, governor: Governor) -> None:
        self.governor = governor

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(
            [
                Tool.from_schema(_never, each.name, each.description, each.parameters)
                for each in self.governor.tools
            ]
        )

    def get_wrapper_model(self, model: Model) -> Model:
        return _GovernedModel(model, self.governor)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: m.ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> str:
        if not (run := _run_of(ctx.messages)):
            raise UsageError(
                "this tool call belongs to no governed run; keep the messages' metadata"
            )
        own = Call(call.tool_call_id, call.tool_name, to_jsonable_python(args, fallback=str))
        pending = await self.governor.waits_for(run, own)
        if pending and pending.kind != "approval":
            raise CallDeferred({"prompt": pending.prompt}, kind="question")
        if pending and not ctx.tool_call_approved:
            raise ApprovalRequired({"prompt": pending.prompt})
        return await self.governor.call(run, own, lambda: handler(args), approved=bool(pending))


def _never(**arguments: Any) -> None:
    raise AssertionError("the governor carries out its own tools")


class _GovernedModel(WrapperModel):
    def __init__(self, wrapped: Model, governor: Governor) -> None:
        super().__init__(wrapped)
        self.governor = governor

    async def request(
        self,
        messages: list[m.ModelMessage],
        model_settings: Any,
        model_request_parameters: ModelRequestParameters,
    ) -> m.ModelResponse:
        governor, offered = self.governor, model_request_parameters
        governor.check_tools(
            (each.name for each in offered.function_tools),
            (each.kind for each in offered.native_tools),
        )
        if offered.output_tools or offered.output_object:
            raise UsageError("structured output would bypass the checks; use output_type=str")
        question, turn = _this_turn(messages)
        run = _run_of(messages) or await governor.start(question, messages[-1].conversation_id)
        results = {
            part.tool_call_id: part.model_response_str()
            for part in (part for each in turn for part in each.parts)
            if isinstance(part, m.ToolReturnPart)
        }
        note, step = {"evigate": {"run_id": run}}, await governor.before_model(run, results)
        if isinstance(step, Call):
            return m.ModelResponse([m.ToolCallPart(step.name, step.args, step.id)], metadata=note)
        if isinstance(step, Result):
            return m.ModelResponse([m.TextPart(step.text)], metadata={"evigate": summary(step)})
        shown = [
            each for each in offered.function_tools if governor.managed or each.name != ASK_USER
        ]
        told = (
            [*(offered.instruction_parts or ()), m.InstructionPart(step)]
            if step
            else offered.instruction_parts
        )
        response = await super().request(
            messages, model_settings, replace(offered, function_tools=shown, instruction_parts=told)
        )
        if response.tool_calls:  # words beside a call have passed no check
            parts = [part for part in response.parts if not isinstance(part, m.TextPart)]
            return replace(response, parts=parts, metadata=(response.metadata or {}) | note)
        result = await governor.finish(run, response.text or "")
        metadata = (response.metadata or {}) | {"evigate": summary(result)}
        return replace(response, parts=[m.TextPart(result.text)], metadata=metadata)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[m.ModelMessage],
        model_settings: Any,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncIterator[CompletedStreamedResponse]:
        response = await self.request(messages, model_settings, model_request_parameters)
        yield CompletedStreamedResponse(
            response,
            model_request_parameters=model_request_parameters,
            replay_events=not response.tool_calls,
        )
