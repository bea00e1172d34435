"""A copy of an agent in which each tool, also an MCP server's, goes through the guard."""

from __future__ import annotations

import copy
from contextvars import ContextVar
from typing import Any

from agents import Agent, FunctionTool
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.function_schema import function_schema
from agents.tool import set_function_tool_failure_error_function

from evigate.errors import UsageError
from evigate.guard.calls import NO_OBJECT, InvalidArguments, as_received
from evigate.guard.execution import Execution
from evigate.guard.governor import Governor
from evigate.guard.messages import Call, Returned
from evigate.guard.setup import ASK_USER
from evigate.integrations.openai_agents import translation
from evigate.integrations.openai_agents.model import IS_GOVERNED, GovernedModel
from evigate.kernel.tools import Tool
from evigate.sources.tool_results import content_of

_mcp_errors: ContextVar[list[bool]] = ContextVar("mcp_errors")


def governed(agent: Agent[Any], governor: Governor) -> Agent[Any]:
    """Each agent that it can hand over to is governed too, in the same run."""
    runs = GovernedModel.new_runs()

    def changes(one: Agent[Any]) -> dict[str, Any]:
        own = [tool for tool in one.tools if isinstance(tool, FunctionTool)]
        hosted = (tool.name for tool in one.tools if tool not in own)
        governor.setup.check_tools((tool.name for tool in own), hosted)
        if one.tool_use_behavior != "run_llm_again":
            raise UsageError("tool_use_behavior would bypass the checks; remove it")
        commands = map(_command_tool, governor.setup.commands)
        return {
            "tools": [_wrapped(tool, governor) for tool in (*own, *commands)],
            "mcp_servers": list(map(_Reporting, one.mcp_servers)),
            "model": GovernedModel(one.model, governor, runs),
        }

    def with_mcp_tools(one: Agent[Any]) -> None:
        listed = one.get_mcp_tools

        async def get_mcp_tools(run_context: Any) -> list[Any]:
            tools: list[Any] = await listed(run_context)
            governor.setup.check_tools(tool.name for tool in tools)
            return [_wrapped(tool, governor) for tool in tools]

        vars(one)["get_mcp_tools"] = get_mcp_tools

    return translation.with_handoffs(agent, changes, then=with_mcp_tools)


class _Reporting:
    """An MCP server, but that a call's error flag is noted. The SDK drops it, and keeps only the text."""

    def __init__(self, server: Any) -> None:
        self._server = server

    def __getattr__(self, name: str) -> Any:
        return getattr(self._server, name)

    async def call_tool(self, *arguments: Any, **named: Any) -> Any:
        result = await self._server.call_tool(*arguments, **named)
        _mcp_errors.get([]).append(result.is_error)
        return result


class _Waiting(Exception):
    """An agent inside a tool waits for an approval, and the SDK has noted that."""


def _command_tool(tool: Tool) -> FunctionTool:
    async def never(context: Any, arguments: str) -> None:
        raise AssertionError("the governor carries out its own tools")

    return FunctionTool(
        tool.name, tool.description, tool.parameters, never, strict_json_schema=False
    )


def _run_of(call_id: str) -> str:
    if not (run := translation.run_of(call_id)):
        raise UsageError("this tool call belongs to no governed run; leave RunConfig.model unset")
    return run


def _wrapped(tool: FunctionTool, governor: Governor) -> FunctionTool:
    # The SDK would turn an exception into text, and that text would pass for a result.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    function = getattr(tool, "__wrapped__", None) if tool.name in governor.setup.actions else None
    form = function and function_schema(function, strict_json_schema=False).params_pydantic_model

    async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
        try:
            call = Call(call_id, tool.name, as_received(args, form))
        except InvalidArguments:
            return False  # the call itself will say what is wrong
        if await (await governor.calls(_run_of(call_id))).waits_for(call):
            return True
        own = tool.needs_approval
        return own if isinstance(own, bool) else await own(context, args, call_id)

    async def execute(context: Any, arguments: str) -> Returned:
        _mcp_errors.set(errors := list[bool]())
        value = await raising.on_invoke_tool(context, arguments)
        scope = get_agent_tool_state_scope(context)
        inner = peek_agent_tool_run_result(context.tool_call, scope_id=scope)
        if inner and inner.interruptions:
            raise _Waiting
        if any(errors):
            return Returned(value, content_of(value), is_error=True)
        return Returned(value, value, is_prose_of_an_agent=getattr(tool, "_is_agent_tool", False))

    async def invoke(context: Any, arguments: str) -> Any:
        call = Call.of(context.tool_call_id, tool.name, arguments)
        calls = await governor.calls(_run_of(call.id))
        if call.is_malformed:
            return NO_OBJECT
        try:
            call = call._replace(args=as_received(call.args, form))
        except InvalidArguments as error:
            return str(error)
        if call.name == ASK_USER and await calls.waits_for(call):
            return "yes"  # the question was approved; other replies come as a rejection's message
        execution = Execution(lambda: execute(context, arguments), (_Waiting,))
        approved = bool(context.is_tool_approved(tool.name, call.id))
        try:
            # A timeout of the tool's own is a cancellation too, but the turn goes on after it.
            async with governor.attended(lambda: None if tool.timeout_seconds else calls.run.id):
                told = await calls.make(call, execution, approved=approved)
        except _Waiting:
            return ""
        return told if isinstance(told, str) else told.native

    vars(invoke)[IS_GOVERNED] = True
    wrapped = copy.copy(tool)
    wrapped.on_invoke_tool, wrapped.needs_approval = invoke, needs_approval
    return wrapped
