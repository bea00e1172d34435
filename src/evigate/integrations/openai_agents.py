"""A governed copy of an agent of the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Literal, Unpack

from evigate.errors import UsageError, require_extra

require_extra("agents", "openai-agents")

from agents import Agent, FunctionTool, Model, ModelResponse, MultiProvider, Usage
from agents.tool import set_function_tool_failure_error_function
from openai.types import responses as r

from evigate.integrations.governor import ASK_USER, Call, Governor, Options
from evigate.integrations.tools import Declared
from evigate.kernel.record.result import Result
from evigate.kernel.rules.arguments import digest
from evigate.kernel.tools import Tool

__all__ = ["governed_tools", "guard"]

# The SDK keeps no state for others, so the run's id travels in the id of each tool call.
_CALL = re.compile(r"call_(r-\w{12})_\w+")
_NO_MESSAGE = "Tool execution was not approved."


def guard(
    agent: Agent[Any],
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> Agent[Any]:
    """For an agent that stays as it is. Declare each of its tools as a source or an action."""
    return _governed(agent, Governor(sources, actions, mode=mode, **options))


def governed_tools(agent: Agent[Any], **options: Unpack[Options]) -> Agent[Any]:
    """For an agent that manages gaps itself, over the sources and actions of `config`."""
    return _governed(agent, Governor(managed=True, **options))


def _governed(agent: Agent[Any], governor: Governor) -> Agent[Any]:
    own = [each for each in agent.tools if isinstance(each, FunctionTool)]
    governor.check_tools((each.name for each in own), (x.name for x in agent.tools if x not in own))
    direct = agent.output_type not in (None, str) or agent.tool_use_behavior != "run_llm_again"
    if direct or agent.handoffs or agent.mcp_servers:
        raise UsageError(
            "handoffs, mcp_servers, output_type and tool_use_behavior would bypass the checks; remove them"
        )
    tools = [_wrapped(each, governor) for each in (*own, *map(_command_tool, governor.tools))]
    return agent.clone(tools=tools, model=_GovernedModel(agent.model, governor))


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

    async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
        if await governor.waits_for(_run_of(call_id), Call(call_id, tool.name, args)):
            return True
        own = tool.needs_approval
        return own if isinstance(own, bool) else await own(context, args, call_id)

    async def invoke(context: Any, arguments: str) -> str:
        run = _run_of(context.tool_call_id)
        try:
            call = Call(context.tool_call_id, tool.name, dict(json.loads(arguments or "{}")))
        except (ValueError, TypeError):
            return '{"error":"the arguments must be a JSON object"}'
        if call.name == ASK_USER and await governor.waits_for(run, call):
            return "yes"  # the question was approved; other replies come as a rejection's message
        approved = bool(context.is_tool_approved(tool.name, call.id))
        return await governor.call(
            run, call, lambda: raising.on_invoke_tool(context, arguments), approved=approved
        )

    return FunctionTool(
        tool.name, tool.description, tool.params_json_schema, invoke, tool.strict_json_schema,
        tool.is_enabled, tool.tool_input_guardrails, tool.tool_output_guardrails, needs_approval,
    )  # fmt: skip


def _this_turn(given: Any) -> tuple[str, list[Any]]:
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    start = max((at for at, item in enumerate(items) if item.get("role") == "user"), default=0)
    said = items[start].get("content", "")
    return said if isinstance(said, str) else " ".join(x.get("text", "") for x in said), items[
        start:
    ]


def _message(result: Result) -> r.ResponseOutputMessage:
    text = r.ResponseOutputText(type="output_text", text=result.text, annotations=[])
    return r.ResponseOutputMessage(
        id=f"msg_{result.run_id}",
        type="message",
        role="assistant",
        status="completed",
        content=[text],
    )


class _GovernedModel(Model):
    def __init__(self, wrapped: str | Model | None, governor: Governor) -> None:
        self.wrapped, self.governor = wrapped, governor

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: Any,
        tools: Any,
        *more: Any,
        **named: Any,
    ) -> ModelResponse:
        if named.get("previous_response_id") or named.get("conversation_id"):
            raise UsageError(
                "a conversation kept by the provider would hold unchecked text; use a Session"
            )
        governor, (question, turn) = self.governor, _this_turn(input)
        outputs = {
            x["call_id"]: str(x["output"]) for x in turn if x.get("type") == "function_call_output"
        }
        run = _run_of(next(iter(outputs))) if outputs else await governor.start(question)
        step = await governor.before_model(
            run, {k: "" if v == _NO_MESSAGE else v for k, v in outputs.items()}
        )
        if isinstance(step, Call):
            asking = r.ResponseFunctionToolCall(
                type="function_call",
                call_id=step.id,
                name=step.name,
                arguments=json.dumps(step.args),
            )
            return ModelResponse([asking], Usage(), None)
        if isinstance(step, Result):
            return ModelResponse([_message(step)], Usage(), None)
        if not isinstance(self.wrapped, Model):
            self.wrapped = MultiProvider().get_model(self.wrapped)
        instructions = "\n\n".join(filter(None, (system_instructions, step))) or None
        shown = [each for each in tools if governor.managed or each.name != ASK_USER]
        response = await self.wrapped.get_response(
            instructions, input, model_settings, shown, *more, **named
        )
        rest = [each for each in response.output if not isinstance(each, r.ResponseOutputMessage)]
        if any(isinstance(each, r.ResponseFunctionToolCall) for each in rest):
            return replace(response, output=[_marked(each, run, len(turn)) for each in rest])
        said = (
            part
            for each in response.output
            if isinstance(each, r.ResponseOutputMessage)
            for part in each.content
        )
        result = await governor.finish(run, "\n".join(getattr(part, "text", "") for part in said))
        return replace(response, output=[_message(result)])

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        response = await self.get_response(*arguments, **named)
        for item in (each for each in response.output if isinstance(each, r.ResponseOutputMessage)):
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


def _marked(item: Any, run: str, turn: int) -> Any:
    if not isinstance(item, r.ResponseFunctionToolCall):
        return item
    return item.model_copy(update={"call_id": f"call_{run}_{digest(item.call_id, turn)[:16]}"})
