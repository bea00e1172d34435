"""A capability that governs a Pydantic AI agent."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal, Unpack

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
)
from pydantic_ai import messages as m
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.usage import RequestUsage

from evigate.errors import UsageError
from evigate.integrations.calls import ASK_USER, Call
from evigate.integrations.declared import Declared, Execution, Returned
from evigate.integrations.governor import Governor, Options, OutputWithheld, Response, summary
from evigate.judges.borrowed import AgentsModel, Written
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.result import Result
from evigate.sources.tool_results import as_data

__all__ = ["governed_tools", "guard"]

_CONNECTION = ("extra_headers", "extra_body", "timeout")
_context: ContextVar[RunContext[Any]] = ContextVar("context")  # a model is not handed it


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> AbstractCapability[Any]:
    """A capability that governs an agent. Each of its tools is a source, an action or a utility.

    Args:
        sources: The tools that read: their names, or a mapping from each name to its keys.
        actions: The tools that write, likewise.
        mode: With "audit" the user gets the agent's words in any case, and the ledger shows what
            would have been stopped.
        **options: See `Options`.

    Raises:
        UsageError: A tool is not declared, or cannot be governed.
        OutputWithheld: From a run of the agent, if its structured output does not pass.
    """
    return _Governed(Governor(sources, actions, mode=mode, **options))


def governed_tools(**options: Unpack[Options]) -> AbstractCapability[Any]:
    """Give an agent a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return _Governed(Governor(managed=True, **options))


def _said(message: m.ModelMessage) -> str | None:
    """The user's words in it, if there are any."""
    for part in reversed(message.parts):
        if isinstance(part, m.UserPromptPart):
            said = [part.content] if isinstance(part.content, str) else part.content
            return " ".join(each for each in said if isinstance(each, str))
    return None


def _start_of_turn(messages: list[m.ModelMessage]) -> int:
    for at in reversed(range(len(messages))):
        if _said(messages[at]) is not None and not _follows_a_call(messages, at):
            return at
    raise UsageError("the agent was run without a user's message; give one")


def _follows_a_call(messages: list[m.ModelMessage], at: int) -> bool:
    """What a tool adds to its result comes as a user's part, and is not the user's."""
    note = (messages[at - 1].metadata or {}).get("evigate") if at else None
    return bool(note) and "outcome" not in (note or {})


def _run_in(messages: list[m.ModelMessage]) -> str | None:
    notes = ((each.metadata or {}).get("evigate") for each in reversed(messages))
    return next((note["run_id"] for note in notes if note), None)


def _turns(messages: list[m.ModelMessage]) -> list[Turn]:
    texts = ((x.kind, x.text if isinstance(x, m.ModelResponse) else _said(x)) for x in messages)
    return [
        Turn(role="user" if kind == "request" else "assistant", text=text)
        for kind, text in texts
        if text
    ]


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

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, handler: Any
    ) -> Any:
        token = _context.set(ctx)
        try:
            return await handler(request_context)
        finally:
            _context.reset(token)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: m.ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        if not (run := _run_in(ctx.messages)):
            raise UsageError(
                "this tool call belongs to no governed run; keep the messages' metadata"
            )
        own = Call(call.tool_call_id, call.tool_name, as_data(args))
        pending = await self.governor.waits_for(run, own)
        if pending and pending.kind != "approval":
            raise CallDeferred({"prompt": pending.prompt}, kind="question")
        if pending and not ctx.tool_call_approved:
            raise ApprovalRequired({"prompt": pending.prompt})

        async def execute() -> Returned:
            try:
                value = await handler(args)
            except (ModelRetry, ToolRetryError, ToolFailed, ToolFailedError) as error:
                return Returned(error, str(error), is_error=True)
            return Returned(value, value.return_value if isinstance(value, m.ToolReturn) else value)

        execution = Execution(execute, pauses=(ApprovalRequired, CallDeferred))
        told = await self.governor.call(run, own, execution, approved=bool(pending))
        if isinstance(told, str):
            return told
        if told.is_error:
            raise told.native
        return told.native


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
        if any(
            key.endswith(("previous_response_id", "conversation_id")) and value
            for key, value in (model_settings or {}).items()
        ):
            raise UsageError(
                "a conversation kept by the provider would hold unchecked text; pass message_history"
            )
        at = _start_of_turn(messages)
        run = _run_in(messages[at:]) or await governor.start(
            _said(messages[at]) or "",
            _turns(messages[:at]),
            conversation=messages[-1].conversation_id,
            after=_run_in(messages[:at]),
            context=_context.get,
        )
        parts = [part for each in messages[at:] for part in each.parts]
        results = {
            x.tool_call_id: x.model_response_str() for x in parts if isinstance(x, m.ToolReturnPart)
        }
        governor.lend_model(run, _as_judge(self.wrapped, model_settings))
        step = await governor.before_model(run, results, _instructions(messages, offered))
        note = {"evigate": {"run_id": run}}
        if isinstance(step, Call):
            return m.ModelResponse([m.ToolCallPart(step.name, step.args, step.id)], metadata=note)
        if isinstance(step, Result):
            return _by_code(step, offered)
        shown = [x for x in offered.function_tools if governor.managed or x.name != ASK_USER]
        told = (
            [*(offered.instruction_parts or ()), m.InstructionPart(step)]
            if step
            else offered.instruction_parts
        )
        parameters = replace(offered, function_tools=shown, instruction_parts=told)
        usage = RequestUsage()

        async def ask(again: tuple[m.ModelResponse, str] | None) -> Response[m.ModelResponse]:
            more: list[m.ModelMessage] = [again[0], m.ModelRequest(_retry(*again))] if again else []
            response = await WrapperModel.request(
                self, [*messages, *more], model_settings, parameters
            )
            usage.incr(response.usage)
            return _read(response, offered)

        response, result = await governor.respond(run, (messages, parameters), ask)
        if response is None:
            assert result
            return _by_code(result, offered)
        note = {"evigate": summary(result)} if result else note
        response = replace(response, usage=usage, metadata=(response.metadata or {}) | note)
        return _with_text(response, result.text if result and not response.tool_calls else "")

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


def _as_judge(model: Model, settings: Any) -> AgentsModel | None:
    """Of the agent's settings only those go with it that say how the provider is reached."""
    members = getattr(model, "models", [model])  # of a `FallbackModel`
    if all(member.system in ("test", "function") for member in members):
        return None
    reaching: Any = {key: value for key, value in (settings or {}).items() if key in _CONNECTION}

    async def send(instructions: str, message: str) -> Written:
        asked = m.ModelRequest([m.SystemPromptPart(instructions), m.UserPromptPart(message)])
        response = await model.request([asked], reaching, ModelRequestParameters())
        return Written(
            response.text or "", (response.usage.input_tokens, response.usage.output_tokens)
        )

    return AgentsModel(f"{model.system}:{model.model_name}", send)


def _instructions(messages: list[m.ModelMessage], offered: ModelRequestParameters) -> str:
    system = (
        x.content for each in messages for x in each.parts if isinstance(x, m.SystemPromptPart)
    )
    return "\n\n".join([*system, *(part.content for part in offered.instruction_parts or ())])


def _read(response: m.ModelResponse, offered: ModelRequestParameters) -> Response[m.ModelResponse]:
    tokens = response.usage.input_tokens, response.usage.output_tokens
    outputs = {tool.name for tool in offered.output_tools}
    if output := next((x for x in response.tool_calls if x.tool_name in outputs), None):
        # It ends the run, so no other call beside it is made.
        parts = [x for x in response.parts if x is output or not isinstance(x, m.ToolCallPart)]
        return Response(replace(response, parts=parts), output.args_as_json_str(), tokens, True)
    text = None if response.tool_calls else response.text or ""
    return Response(
        response,
        text,
        tokens,
        is_structured=bool(offered.output_object) and offered.output_mode != "tool",
    )


def _retry(draft: m.ModelResponse, why: str) -> list[m.ModelRequestPart]:
    calls = [
        m.ToolReturnPart(x.tool_name, why, x.tool_call_id, outcome="retried")
        for x in draft.tool_calls
    ]
    return [*calls] or [m.UserPromptPart(why)]


def _by_code(result: Result, offered: ModelRequestParameters) -> m.ModelResponse:
    if not offered.allow_text_output or (offered.output_object and offered.output_mode != "tool"):
        raise OutputWithheld(result)
    return m.ModelResponse([m.TextPart(result.text)], metadata={"evigate": summary(result)})


def _with_text(response: m.ModelResponse, text: str) -> m.ModelResponse:
    """Only checked words stay. A part with an id is emptied: reasoning must keep its partner."""
    written = [part for part in response.parts if isinstance(part, m.TextPart)]
    if text == response.text:
        return response
    parts = [
        replace(part, content=text if part is written[-1] else "")
        if isinstance(part, m.TextPart)
        else part
        for part in response.parts
    ]
    kept = [x for x in parts if not isinstance(x, m.TextPart) or x.content or x.id]
    return replace(response, parts=[*kept, m.TextPart(text)] if text and not written else kept)
