"""Middleware that governs a LangChain agent, and any retriever as a source."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any, Literal, NotRequired, Unpack

from evigate.errors import UsageError, require_extra

require_extra("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, interrupt
from pydantic_core import to_json

from evigate.integrations.calls import ASK_USER, Call, InvalidArguments, as_received
from evigate.integrations.declared import Declared, Execution, Returned
from evigate.integrations.governor import Governor, Options, OutputWithheld, Response, summary
from evigate.judges.borrowed import AgentsModel, Written
from evigate.judges.wording.short_replies import approves
from evigate.kernel.record.base import Actor
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.result import Pending, Result
from evigate.sources.base import SourceError
from evigate.sources.python import as_passages
from evigate.support.threads import in_thread, run_sync

__all__ = ["governed_tools", "guard", "retriever_source"]

_NAMES_OF_A_MODEL = ("model_name", "model", "model_id", "deployment_name")
Ask = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
Execute = Callable[[], Awaitable[Any]]


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Literal["block", "audit"] = "block",
    **options: Unpack[Options],
) -> AgentMiddleware[Any, Any]:
    """Middleware that governs an agent. Each of its tools is a source, an action or a utility.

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


def governed_tools(**options: Unpack[Options]) -> AgentMiddleware[Any, Any]:
    """Give an agent a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return _Governed(Governor(managed=True, **options))


def retriever_source(retriever: BaseRetriever, **keys: Any) -> dict[str, Any]:
    """A table for `sources`, from `retriever` and any `keys` of evidence policy.

    A document's metadata, such as its status, meets the gates.
    """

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
        messages, at = state["messages"], _start_of_turn(state["messages"])
        notes = (x.response_metadata.get("evigate") for x in reversed(messages[:at]))
        turns = [
            Turn(role="user" if isinstance(x, HumanMessage) else "assistant", text=str(x.text))
            for x in messages[:at]
            if isinstance(x, HumanMessage | AIMessage)
        ]
        run = await self.governor.start(
            str(messages[at].text) if messages else "",
            turns,
            conversation=get_config().get("configurable", {}).get("thread_id"),
            after=next((note["run_id"] for note in notes if note), None),
            context=lambda: runtime,
        )
        return {"evigate_run": run}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> ModelResponse[Any]:
        judge = _as_judge(request, is_sync=True)
        return run_sync(self._respond(request, lambda own: in_thread(lambda: handler(own)), judge))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Ask
    ) -> ModelResponse[Any]:
        return await self._respond(request, handler, _as_judge(request, is_sync=False))

    async def _respond(
        self, request: ModelRequest[Any], handler: Ask, judge: AgentsModel | None
    ) -> ModelResponse[Any]:
        governor, run = self.governor, str(dict(request.state)["evigate_run"])
        governor.lend_model(run, judge)
        own = self._checked_tools(request)
        turn = request.messages[_start_of_turn(request.messages) :]
        results = {x.tool_call_id: str(x.text) for x in turn if isinstance(x, ToolMessage)}
        system = [
            request.system_message,
            *(x for x in request.messages if isinstance(x, SystemMessage)),
        ]
        step = await governor.before_model(
            run, results, "\n\n".join(str(x.text) for x in system if x)
        )
        if isinstance(step, Call):
            return ModelResponse([AIMessage("", tool_calls=[step._asdict()])])
        if isinstance(step, Result):
            return _by_code(step, request)
        silent = {"disable_streaming": True, "tags": [*(request.model.tags or ()), "nostream"]}
        request = request.override(
            model=request.model.model_copy(update=silent),
            tools=[each for each in own if governor.managed or each.name != ASK_USER],
        )
        if step:
            request = request.override(
                system_message=SystemMessage(f"{request.system_prompt or ''}\n\n{step}")
            )

        async def ask(again: tuple[ModelResponse[Any], str] | None) -> Response[ModelResponse[Any]]:
            more: list[Any] = [*again[0].result, HumanMessage(again[1])] if again else []
            return _read(await handler(request.override(messages=[*request.messages, *more])))

        prompt = request.system_prompt, request.messages, [(x.description, x.args) for x in own]
        response, result = await governor.respond(run, prompt, ask)
        if response is None:
            assert result
            return _by_code(result, request)
        reply, *rest = response.result
        assert isinstance(reply, AIMessage)
        metadata = reply.response_metadata | {
            "evigate": summary(result) if result else {"run_id": run}
        }
        content = _with_text(reply, result.text if result and not reply.tool_calls else "")
        return replace(
            response,
            result=[
                reply.model_copy(update={"content": content, "response_metadata": metadata}),
                *rest,
            ],
        )

    def _checked_tools(self, request: ModelRequest[Any]) -> list[Any]:
        own = [each for each in request.tools if not isinstance(each, dict)]
        self.governor.check_tools(
            (x.name for x in own), (x for x in request.tools if isinstance(x, dict))
        )
        if any(each.return_direct for each in own):
            raise UsageError("return_direct would bypass the checks; remove it")
        if getattr(request.model, "use_previous_response_id", False):
            raise UsageError(
                "a conversation kept by the provider would hold "
                "unchecked text; unset use_previous_response_id"
            )
        return own

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        return run_sync(self.awrap_tool_call(request, lambda own: in_thread(lambda: handler(own))))

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        call, run = Call(*map(request.tool_call.get, Call._fields)), request.state["evigate_run"]
        if request.tool and call.name in self.governor.config.actions:
            # What a reviewer has written in place of the model's arguments needs no request of the user's.
            is_edited = call.id in request.state.get("hitl_edited_tool_calls", ())
            govern = functools.partial(self._govern, run, caller="host" if is_edited else "model")
            governed = _GovernedWrite.of(request.tool, govern)
            return await handler(request.override(tool=governed))
        return await self._govern(run, call, lambda: handler(request))

    async def _govern(self, run: str, call: Call, execute: Execute, caller: Actor = "model") -> Any:
        pending = await self.governor.waits_for(run, call, caller)
        reply = interrupt(_asked(pending)) if pending else None
        told: Returned | str
        execution = Execution(lambda: _executed(call, execute), pauses=(GraphInterrupt,))
        if pending and pending.kind != "approval":
            told = str(reply or "")
        elif pending and not (reply is True or approves(str(reply))):
            told = "It was not approved, and was not done."
        else:
            told = await self.governor.call(
                run, call, execution, approved=bool(pending), caller=caller
            )
        if not isinstance(told, str):
            return told.native
        message = ToolMessage(told, tool_call_id=call.id, name=call.name)
        if execution.returned and isinstance(command := execution.returned.native, Command):
            return replace(command, update={**(command.update or {}), "messages": [message]})
        return message


class _GovernedWrite(BaseTool):
    """It takes an action's place inside all middleware, so that none can retry or edit a write unseen."""

    own: BaseTool
    govern: Callable[[Call, Execute], Coroutine[Any, Any, Any]]

    @classmethod
    def of(
        cls, tool: BaseTool, govern: Callable[[Call, Execute], Coroutine[Any, Any, Any]]
    ) -> BaseTool:
        return cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.args_schema,
            own=tool,
            govern=govern,
        )

    def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        return run_sync(
            self._call(input, lambda: in_thread(lambda: self.own.invoke(input, config, **options)))
        )

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        return await self._call(input, lambda: self.own.ainvoke(input, config, **options))

    async def _call(self, given: dict[str, Any], execute: Execute) -> Any:
        """What LangChain injects, such as the runtime, is no argument of the write."""
        try:
            args = as_received(given["args"], self.own.args_schema, shown=self.own.args)
        except InvalidArguments as error:
            return ToolMessage(str(error), tool_call_id=given["id"], name=self.name, status="error")
        return await self.govern(Call(given["id"], self.name, args), execute)

    def _run(self, *arguments: Any, **named: Any) -> Any:
        raise AssertionError("it is called through invoke")


def _as_judge(request: ModelRequest[Any], *, is_sync: bool) -> AgentsModel | None:
    """A chat model that names no provider's model is a stand-in for tests."""
    names = (getattr(request.model, key, None) for key in _NAMES_OF_A_MODEL)
    if not (name := next((name for name in names if name and isinstance(name, str)), None)):
        return None
    model = request.model.model_copy(update={"disable_streaming": True})
    reaching = {
        key: value for key, value in request.model_settings.items() if key == "extra_headers"
    }

    async def send(instructions: str, message: str) -> Written:
        asked = [SystemMessage(instructions), HumanMessage(message)]
        unheard: Any = {
            "callbacks": [],
            "tags": ["nostream"],
        }  # so that no stream of the graph has it
        reply = await (
            in_thread(lambda: model.invoke(asked, unheard, **reaching))
            if is_sync
            else model.ainvoke(asked, unheard, **reaching)
        )
        return Written(str(reply.text), _tokens(reply))

    return AgentsModel(name, send)


def _tokens(reply: AIMessage) -> tuple[int, int]:
    usage = reply.usage_metadata
    return (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)


def _start_of_turn(messages: list[Any]) -> int:
    return max((at for at, x in enumerate(messages) if isinstance(x, HumanMessage)), default=0)


def _asked(pending: Pending) -> dict[str, str]:
    return {"kind": pending.kind, "prompt": pending.prompt}


def _read(response: ModelResponse[Any]) -> Response[ModelResponse[Any]]:
    reply = response.result[0]
    assert isinstance(reply, AIMessage)
    tokens = _tokens(reply)
    if response.structured_response is not None:
        return Response(response, to_json(response.structured_response).decode(), tokens, True)
    return Response(response, None if reply.tool_calls else str(reply.text), tokens)


def _by_code(result: Result, request: ModelRequest[Any]) -> ModelResponse[Any]:
    if request.response_format:
        raise OutputWithheld(result)
    return ModelResponse([AIMessage(result.text, response_metadata={"evigate": summary(result)})])


def _with_text(reply: AIMessage, text: str) -> str | list[Any]:
    """Only checked words stay. A block with an id is emptied: reasoning must keep its partner."""
    if text == reply.text:
        return reply.content
    blocks = (
        [x for x in reply.content if isinstance(x, dict)] if isinstance(reply.content, list) else []
    )
    written = [x for x in blocks if x.get("type") == "text"]
    if not written:
        return [*blocks, {"type": "text", "text": text}] if blocks and text else blocks or text
    emptied = (
        x | {"text": text * (x is written[-1]), "annotations": []} if x in written else x
        for x in blocks
    )
    return [x for x in emptied if x.get("type") != "text" or x["text"] or x.get("id")] or ""


async def _executed(call: Call, execute: Execute) -> Returned:
    native = message = await execute()
    if isinstance(native, Command):
        added = native.update.get("messages", ()) if isinstance(native.update, dict) else ()
        own = (x for x in added if getattr(x, "tool_call_id", None) == call.id)
        message = next(own, None)
    if not isinstance(message, ToolMessage):
        raise SourceError("its Command holds no ToolMessage for this call", cause="malformed_reply")
    artifact = message.artifact
    has_documents = isinstance(artifact, list) and all(hasattr(x, "page_content") for x in artifact)
    shown = message.content
    if (
        isinstance(shown, list)
        and all(isinstance(x, dict) and x.get("type") == "text" for x in shown)
        and shown
    ):
        shown = str(message.text)
    return Returned(native, shown, artifact if has_documents else None, message.status == "error")
