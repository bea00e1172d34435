"""Middleware that governs a LangChain agent, and any retriever as a source."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NotRequired, Unpack

from evigate.errors import UsageError, require_extra

require_extra("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.types import interrupt

from evigate.integrations.governor import ASK_USER, Call, Governor, Options, summary
from evigate.integrations.tools import Declared
from evigate.judges.wording.replies import approves
from evigate.kernel.record.result import Pending, Result
from evigate.sources.base import SourceError
from evigate.sources.python import as_passages
from evigate.support.threads import in_thread, run_sync

__all__ = ["governed_tools", "guard", "retriever_source"]

Ask = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> AgentMiddleware[Any, Any]:
    """For an agent that stays as it is. Declare each of its tools as a source or an action."""
    return _Governed(Governor(sources, actions, mode=mode, **options))


def governed_tools(**options: Unpack[Options]) -> AgentMiddleware[Any, Any]:
    """For an agent that manages gaps itself, over the sources and actions of `config`."""
    return _Governed(Governor(managed=True, **options))


def retriever_source(retriever: BaseRetriever, **keys: Any) -> dict[str, Any]:
    """A table for `sources`. A document's metadata, such as its status, meets the gates."""

    async def search(query: str, top_k: int) -> object:
        return as_passages(await retriever.ainvoke(query))

    return {"type": "python", "function": search, **keys}


class _State(AgentState[Any]):
    evigate_run: NotRequired[str]


class _Governed(AgentMiddleware[Any, Any]):
    state_schema = _State

    def __init__(self, governor: Governor) -> None:
        self.governor = governor
        self.tools = [
            StructuredTool(
                name=each.name, description=each.description, args_schema=each.parameters
            )
            for each in governor.tools
        ]

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        return run_sync(self.abefore_agent(state, runtime))

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        said = [each.text for each in state["messages"] if isinstance(each, HumanMessage)]
        thread = get_config().get("configurable", {}).get("thread_id")
        return {"evigate_run": await self.governor.start(str(said[-1]) if said else "", thread)}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> AIMessage:
        return run_sync(self.awrap_model_call(request, lambda own: in_thread(lambda: handler(own))))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Ask) -> AIMessage:
        governor, run = self.governor, dict(request.state)["evigate_run"]
        own = [each for each in request.tools if not isinstance(each, dict)]
        governor.check_tools(
            (each.name for each in own), (x for x in request.tools if isinstance(x, dict))
        )
        if request.response_format or any(each.return_direct for each in own):
            raise UsageError(
                "response_format and return_direct would bypass the checks; remove them"
            )
        turn = request.messages[
            max(
                (at for at, x in enumerate(request.messages) if isinstance(x, HumanMessage)),
                default=0,
            ) :
        ]
        results = {
            each.tool_call_id: str(each.text) for each in turn if isinstance(each, ToolMessage)
        }
        step = await governor.before_model(str(run), results)
        if isinstance(step, Call):
            return AIMessage("", tool_calls=[step._asdict()])
        if isinstance(step, Result):
            return AIMessage(step.text, response_metadata={"evigate": summary(step)})
        silent = {"disable_streaming": True, "tags": [*(request.model.tags or ()), "nostream"]}
        request = request.override(
            model=request.model.model_copy(update=silent),
            tools=[each for each in own if governor.managed or each.name != ASK_USER],
        )
        if step:
            request = request.override(
                system_message=SystemMessage(f"{request.system_prompt or ''}\n\n{step}")
            )
        reply = (await handler(request)).result[0]
        assert isinstance(reply, AIMessage)
        if reply.tool_calls:  # words beside a call have passed no check
            kept = [x for x in reply.content if isinstance(x, dict) and x.get("type") != "text"]
            return reply.model_copy(update={"content": kept or ""})
        result = await governor.finish(str(run), str(reply.text))
        metadata = {"evigate": summary(result)}
        return AIMessage(
            result.text, response_metadata=metadata, usage_metadata=reply.usage_metadata
        )

    def wrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        return run_sync(self.awrap_tool_call(request, lambda own: in_thread(lambda: handler(own))))

    async def awrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        call, run = Call(*map(request.tool_call.get, Call._fields)), request.state["evigate_run"]
        pending = await self.governor.waits_for(run, call)
        reply = interrupt(_asked(pending)) if pending else None
        if pending and pending.kind != "approval":
            text = str(reply or "")
        elif pending and not (reply is True or approves(str(reply))):
            text = "It was not approved, and was not done."
        else:
            text = await self.governor.call(
                run, call, lambda: _executed(request, handler), approved=bool(pending)
            )
        return ToolMessage(text, tool_call_id=call.id, name=call.name)


def _asked(pending: Pending) -> dict[str, str]:
    return {"kind": pending.kind, "prompt": pending.prompt}


async def _executed(request: Any, handler: Any) -> object:
    message = await handler(request)
    if not isinstance(message, ToolMessage):
        raise SourceError("it returned a Command, not a result", cause="malformed_reply")
    if message.status == "error":
        raise SourceError(str(message.text))
    return message.content if message.artifact is None else message.artifact
