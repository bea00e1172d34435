"""A governed copy of an agent of the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import inspect
import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Literal, TypeVar, Unpack

from evigate.errors import UsageError, require_extra

require_extra("agents", "openai-agents")

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    Model,
    ModelResponse,
    ModelSettings,
    ModelTracing,
    RunConfig,
    RunContextWrapper,
    ToolApprovalItem,
    Usage,
)
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.function_schema import function_schema
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.tool import set_function_tool_failure_error_function
from openai.types import responses as r

from evigate.integrations.calls import ASK_USER, Call, InvalidArguments, as_received, call_behind
from evigate.integrations.declared import Declared, Execution, Returned
from evigate.integrations.governor import Governor, Options, OutputWithheld, Response, summary
from evigate.judges.borrowed import AgentsModel, Written
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.result import Result
from evigate.kernel.rules.arguments import digest
from evigate.kernel.tools import Tool

__all__ = ["approval_prompt", "governed_tools", "guard"]

# The SDK keeps no state for others, so the run's id travels in the id of each tool call.
_CALL = re.compile(r"call_(r-\w{12})_\w+")
_T = TypeVar("_T")
_NO_MESSAGE = "Tool execution was not approved."


def guard(
    agent: Agent[Any],
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> Agent[Any]:
    """A governed copy of an agent. Each of its tools is a source, an action or a utility.

    Args:
        agent: It stays as it is. The agents that it hands over to are governed too.
        sources: The tools that read: their names, or a mapping from each name to its keys.
        actions: The tools that write, likewise.
        mode: With "audit" the user gets the agent's words in any case, and the ledger shows what
            would have been stopped.
        **options: See `Options`.

    Raises:
        UsageError: A tool is not declared, or cannot be governed.
        OutputWithheld: From a run of the agent, if its structured output does not pass.
    """
    return _governed(agent, Governor(sources, actions, mode=mode, **options))


def governed_tools(agent: Agent[Any], **options: Unpack[Options]) -> Agent[Any]:
    """Give a copy of `agent` a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return _governed(agent, Governor(managed=True, **options))


async def approval_prompt(item: ToolApprovalItem) -> str | None:
    """Give the question to put to a person for `item`, one of a result's `interruptions`.

    It is None if the pause is the tool's own, and not the guard's.
    """
    model, call = item.agent.model, _CALL.fullmatch(item.call_id or "")
    if not (isinstance(model, _GovernedModel) and call):
        return None
    run = await model.governor.runtime.open(call[1])
    waiting = run.journal.state.pending.values()
    return next((wait.prompt for wait in waiting if call_behind(run, wait) == call[0]), None)


def _governed(
    agent: Agent[Any], governor: Governor, made: dict[int, Agent[Any]] | None = None
) -> Agent[Any]:
    """Each agent that it can hand over to is governed too, in the same run."""
    made = {} if made is None else made
    if id(agent) in made:
        return made[id(agent)]
    own = [each for each in agent.tools if isinstance(each, FunctionTool)]
    governor.check_tools((each.name for each in own), (x.name for x in agent.tools if x not in own))
    if agent.tool_use_behavior != "run_llm_again" or agent.mcp_servers:
        raise UsageError("mcp_servers and tool_use_behavior would bypass the checks; remove them")
    tools = [_wrapped(each, governor) for each in (*own, *map(_command_tool, governor.tools))]
    named = {} if isinstance(agent.model, Model) else {"model_settings": agent.model_settings}
    copied = agent.clone(
        tools=tools, model=_GovernedModel(agent.model, governor), handoffs=[], **named
    )
    made[id(agent)] = copied
    for target in agent.handoffs:
        if isinstance(target, Handoff):
            copied.handoffs.append(_handoff(target, governor, made))
        else:
            copied.handoffs.append(_governed(target, governor, made))
    return copied


def _handoff(
    given: Handoff[Any, Any], governor: Governor, made: dict[int, Agent[Any]]
) -> Handoff[Any, Any]:
    async def invoke(context: Any, arguments: str) -> Agent[Any]:
        return _governed(await given.on_invoke_handoff(context, arguments), governor, made)

    return replace(given, on_invoke_handoff=invoke)


class _Waiting(Exception):
    """An agent inside a tool waits for an approval, and the SDK has noted that."""


def _command_tool(tool: Tool) -> FunctionTool:
    async def never(context: Any, arguments: str) -> None:
        raise AssertionError("the governor carries out its own tools")

    return FunctionTool(
        tool.name, tool.description, tool.parameters, never, strict_json_schema=False
    )


def _run_of(call_id: str) -> str:
    if not (match := _CALL.fullmatch(call_id)):
        raise UsageError("this tool call belongs to no governed run; leave RunConfig.model unset")
    return match[1]


def _wrapped(tool: FunctionTool, governor: Governor) -> FunctionTool:
    # The SDK would turn an exception into text, and that text would pass for a result.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)

    function = getattr(tool, "__wrapped__", None) if tool.name in governor.config.actions else None
    form = function and function_schema(function, strict_json_schema=False).params_pydantic_model

    async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
        try:
            call = Call(call_id, tool.name, as_received(args, form))
        except InvalidArguments:
            return False  # the call itself will say what is wrong
        if await governor.waits_for(_run_of(call_id), call):
            return True
        own = tool.needs_approval
        return own if isinstance(own, bool) else await own(context, args, call_id)

    async def execute(context: Any, arguments: str) -> Returned:
        value = await raising.on_invoke_tool(context, arguments)
        inner = peek_agent_tool_run_result(
            context.tool_call, scope_id=get_agent_tool_state_scope(context)
        )
        if inner and inner.interruptions:
            raise _Waiting
        return Returned(value, value, is_prose_of_an_agent=getattr(tool, "_is_agent_tool", False))

    async def invoke(context: Any, arguments: str) -> Any:
        run = _run_of(context.tool_call_id)
        try:
            call = Call(
                context.tool_call_id,
                tool.name,
                as_received(dict(json.loads(arguments or "{}")), form),
            )
        except InvalidArguments as error:
            return str(error)
        except (ValueError, TypeError):
            return '{"error":"the arguments must be a JSON object"}'
        if call.name == ASK_USER and await governor.waits_for(run, call):
            return "yes"  # the question was approved; other replies come as a rejection's message
        execution = Execution(lambda: execute(context, arguments), pauses=(_Waiting,))
        approved = bool(context.is_tool_approved(tool.name, call.id))
        try:
            told = await governor.call(run, call, execution, approved=approved)
        except _Waiting:
            return ""
        return told if isinstance(told, str) else told.native

    governed = copy.copy(tool)
    governed.on_invoke_tool, governed.needs_approval = invoke, needs_approval
    return governed


def _text_of(item: Any) -> str:
    said = item.get("content") or ""
    return said if isinstance(said, str) else " ".join(x.get("text", "") for x in said)


def _run_in(items: list[Any]) -> str | None:
    for item in reversed(items):
        if note := (item.get("provider_data") or {}).get("evigate"):
            return str(note["run_id"])
        if marked := _CALL.fullmatch(item.get("call_id") or ""):
            return marked[1]
    return None


def _message(result: Result, own: r.ResponseOutputMessage | None = None) -> r.ResponseOutputMessage:
    """The model's own message keeps its id, by which its reasoning is paired with it."""
    message = own or r.ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[]
    )
    data = (getattr(message, "provider_data", None) or {}) | {"evigate": summary(result)}
    return _saying(message, result.text).model_copy(update={"provider_data": data})


def _saying(message: r.ResponseOutputMessage, text: str) -> r.ResponseOutputMessage:
    content = [r.ResponseOutputText(type="output_text", text=text, annotations=[])]
    return message.model_copy(update={"content": content})


def _of_the_runner(name: str, kind: type[_T]) -> _T:
    """The SDK hands its configuration and context to no model, so they are taken from its caller."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(found := frame.f_locals.get(name), kind):
            return found
    raise UsageError(f"the guard cannot find the {kind.__name__} of this run; start it with Runner")


def _provided(name: str | None) -> Model:
    return _of_the_runner("run_config", RunConfig).model_provider.get_model(name)


def _as_judge(model: Model, settings: ModelSettings) -> AgentsModel | None:
    """A `Model` that names no provider's model is a stand-in for tests."""
    if not isinstance(name := getattr(model, "model", None), str):
        return None
    reaching = ModelSettings(
        extra_headers=settings.extra_headers,
        extra_query=settings.extra_query,
        extra_body=settings.extra_body,
        extra_args=settings.extra_args,
        store=settings.store,
    )

    async def send(instructions: str, message: str) -> Written:
        response = await model.get_response(
            instructions, message, reaching, [], None, [], ModelTracing.DISABLED,
            previous_response_id=None, conversation_id=None, prompt=None,
        )  # fmt: skip
        tokens = response.usage.input_tokens, response.usage.output_tokens
        return Written(_final_text(response) or "", tokens)

    return AgentsModel(name, send)


class _GovernedModel(Model):
    def __init__(self, wrapped: str | Model | None, governor: Governor) -> None:
        self.wrapped, self.governor = wrapped, governor

    async def get_response(
        self, system_instructions: str | None, input: Any, model_settings: Any, tools: Any,
        output_schema: Any, *more: Any, **named: Any,
    ) -> ModelResponse:  # fmt: skip
        if named.get("previous_response_id") or named.get("conversation_id"):
            raise UsageError(
                "a conversation kept by the provider would hold unchecked text; use a Session"
            )
        governor, is_structured = (
            self.governor,
            bool(output_schema and not output_schema.is_plain_text()),
        )
        model = self.wrapped if isinstance(self.wrapped, Model) else _provided(self.wrapped)
        items = [{"role": "user", "content": input}] if isinstance(input, str) else input
        run, step = await self._before(items, system_instructions, _as_judge(model, model_settings))
        if isinstance(step, Call):
            asking = r.ResponseFunctionToolCall(
                type="function_call",
                call_id=step.id,
                name=step.name,
                arguments=json.dumps(step.args),
            )
            return ModelResponse([asking], Usage(), None)
        instructions = (
            "\n\n".join(
                filter(None, (system_instructions, step if isinstance(step, str) else None))
            )
            or None
        )
        shown, usage = [x for x in tools if governor.managed or x.name != ASK_USER], Usage()

        async def ask(again: tuple[ModelResponse, str] | None) -> Response[ModelResponse]:
            given: Any = (
                [*items, *again[0].to_input_items(), {"role": "user", "content": again[1]}]
                if again
                else input
            )
            response = await model.get_response(
                instructions, given, model_settings, shown, output_schema, *more, **named
            )
            usage.add(response.usage)
            tokens = response.usage.input_tokens, response.usage.output_tokens
            return Response(response, _final_text(response), tokens, is_structured)

        prompt = instructions, items, [(x.description, x.params_json_schema) for x in shown]
        response, result = (
            (None, step) if isinstance(step, Result) else await governor.respond(run, prompt, ask)
        )
        if response is not None:
            return replace(response, output=_output(response, result, run, len(items)), usage=usage)
        assert result
        if is_structured:
            raise OutputWithheld(result)
        return ModelResponse([_message(result)], usage, None)

    async def _before(
        self, items: list[Any], instructions: str | None, judge: AgentsModel | None
    ) -> tuple[str, Result | Call | str]:
        at = max((at for at, item in enumerate(items) if item.get("role") == "user"), default=0)
        spoken = (x for x in items[:at] if x.get("role") in ("user", "assistant"))
        turns = [Turn(role=item["role"], text=_text_of(item)) for item in spoken]
        run = _run_in(items[at:]) or await self.governor.start(
            _text_of(items[at]),
            turns,
            after=_run_in(items[:at]),
            context=lambda: _of_the_runner("context_wrapper", RunContextWrapper),
        )
        self.governor.lend_model(run, judge)
        outputs = {
            x["call_id"]: str(x["output"])
            for x in items[at:]
            if x.get("type") == "function_call_output"
        }
        results = {name: "" if text == _NO_MESSAGE else text for name, text in outputs.items()}
        return run, await self.governor.before_model(run, results, instructions)

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        response = await self.get_response(*arguments, **named)
        for item in (x for x in response.output[-1:] if isinstance(x, r.ResponseOutputMessage)):
            yield r.ResponseTextDeltaEvent(
                type="response.output_text.delta", delta=getattr(item.content[0], "text", ""),
                item_id=item.id, output_index=0, content_index=0, logprobs=[], sequence_number=0,
            )  # fmt: skip
        whole = r.Response.model_construct(
            created_at=0, model="", object="response", parallel_tool_calls=True, tool_choice="auto", tools=[],
            id=response.response_id or "governed", output=response.output, status="completed",
            usage=r.ResponseUsage.model_construct(**vars(response.usage)),
        )  # fmt: skip
        yield r.ResponseCompletedEvent.model_construct(
            type="response.completed", response=whole, sequence_number=1
        )


def _final_text(response: ModelResponse) -> str | None:
    if any(isinstance(item, r.ResponseFunctionToolCall) for item in response.output):
        return None
    messages = (item for item in response.output if isinstance(item, r.ResponseOutputMessage))
    return "\n".join(getattr(part, "text", "") for message in messages for part in message.content)


def _output(response: ModelResponse, result: Result | None, run: str, turn: int) -> list[Any]:
    """Only checked words stay. A message that follows reasoning is emptied, and not dropped."""
    messages = [item for item in response.output if isinstance(item, r.ResponseOutputMessage)]
    output: list[Any] = []
    for item in response.output:
        if not isinstance(item, r.ResponseOutputMessage):
            output.append(_marked(item, run, turn))
        elif result and item is messages[-1]:
            output.append(_message(result, item))
        elif output and output[-1].type == "reasoning":
            output.append(_saying(item, ""))
    return [*output, _message(result)] if result and not messages else output


def _marked(item: Any, run: str, turn: int) -> Any:
    if not isinstance(item, r.ResponseFunctionToolCall):
        return item
    return item.model_copy(update={"call_id": f"call_{run}_{digest(item.call_id, turn)[:16]}"})
