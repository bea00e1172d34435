"""The middleware that blocks."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NotRequired

from langchain.agents.middleware import AgentState, ModelRequest, ModelResponse
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.callbacks import CallbackManager
from langchain_core.runnables.config import ensure_config, patch_config, var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, interrupt

from evigate.errors import UsageError
from evigate.guard import governor as g
from evigate.guard import turns
from evigate.guard.calls import InvalidArguments, as_received
from evigate.guard.execution import Execution
from evigate.guard.messages import Call, Message, Returned, run_in
from evigate.guard.setup import ASK_USER
from evigate.integrations.langchain import neighbours, translation
from evigate.judges.borrowed import AgentsModel
from evigate.judges.wording.short_replies import approves
from evigate.kernel.record.base import Actor
from evigate.kernel.record.result import Pending
from evigate.runtime.starting import new_run_id
from evigate.sources.base import SourceError
from evigate.support.threads import in_thread, run_sync

Ask = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
Execute = Callable[[], Awaitable[Any]]
Govern = Callable[[Call, Execute], Coroutine[Any, Any, Any]]


class _State(AgentState[Any]):
    evigate_run: NotRequired[str]
    evigate_last_run: NotRequired[str | None]


class Blocking(neighbours.Neighbourly):
    state_schema = _State

    def __init__(self, governor: g.Governor) -> None:
        self.governor = governor
        self.own_tools = [
            StructuredTool(
                name=tool.name, description=tool.description, args_schema=tool.parameters
            )
            for tool in governor.setup.commands
        ]

    @property
    def name(self) -> str:
        return "_Governed"  # paused threads know their nodes by it

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        """Only name the run. It begins at the model, once other middleware has had the messages."""
        return {"evigate_run": new_run_id(), "evigate_last_run": state.get("evigate_run")}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> ModelResponse[Any]:
        judge = translation.as_judge(request, is_sync=True)
        return run_sync(self._respond(request, lambda own: in_thread(lambda: handler(own)), judge))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Ask
    ) -> ModelResponse[Any]:
        return await self._respond(request, handler, translation.as_judge(request, is_sync=False))

    async def _respond(
        self, request: ModelRequest[Any], handler: Ask, judge: AgentsModel | None
    ) -> ModelResponse[Any]:
        messages, tools = translation.read(request), self._checked_tools(request)
        shown = [tool for tool in tools if self.governor.setup.managed or tool.name != ASK_USER]

        async def ask(
            more: str, again: tuple[ModelResponse[Any], str] | None
        ) -> g.Response[ModelResponse[Any]]:
            retry: list[Any] = [*again[0].result, HumanMessage(again[1])] if again else []
            own = request.override(tools=shown, messages=[*request.messages, *retry])
            if more:
                told = SystemMessage(f"{request.system_prompt or ''}\n\n{more}")
                own = own.override(system_message=told)
            with _unheard():
                response = await handler(own)
            reply = self.redacted(response.result[0])
            response = replace(response, result=[reply, *response.result[1:]])
            return g.Response(
                response, translation.of_response(response), translation.tokens_of(reply)
            )

        prompt = request.system_prompt, request.messages, [(t.description, t.args) for t in tools]
        model = g.Model(ask, prompt, judge, bool(request.response_format))
        return _as_response(
            await self.governor.step(await self._run(request, messages), messages, model)
        )

    async def _run(self, request: ModelRequest[Any], messages: list[Message]) -> str:
        setup, state = self.governor.setup, dict(request.state)
        run = str(state["evigate_run"])
        if not await turns.summary_of(setup, run):
            after: Any = run_in(messages) or state.get("evigate_last_run")
            party = turns.party_of(setup, lambda: request.runtime, neighbours.thread_id(), after)
            if neighbours.has_checkpoints() and not after:  # the thread is new, or was deleted
                party = await turns.anew(setup, party)
            await turns.begin(setup, messages, party, run)
        return run

    def _checked_tools(self, request: ModelRequest[Any]) -> list[Any]:
        own = [tool for tool in request.tools if not isinstance(tool, dict)]
        hosted = (tool for tool in request.tools if isinstance(tool, dict))
        self.governor.setup.check_tools((tool.name for tool in own), hosted)
        if any(tool.return_direct for tool in own):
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
        call = Call(*(request.tool_call[key] for key in ("id", "name", "args")))
        run = request.state["evigate_run"]
        if request.tool and call.name in self.governor.setup.config.actions:
            # What a reviewer has written in place of the model's arguments needs no request of the user's.
            is_edited = call.id in request.state.get("hitl_edited_tool_calls", ())
            govern = functools.partial(self._govern, run, caller="host" if is_edited else "model")
            return await handler(request.override(tool=_GovernedWrite.of(request.tool, govern)))
        return await self._govern(run, call, lambda: handler(request))

    async def _govern(self, run: str, call: Call, execute: Execute, caller: Actor = "model") -> Any:
        async def executed() -> Returned:
            return self.redacted_result(_returned(call, await execute()))

        calls, execution = (
            await self.governor.calls(run, caller),
            Execution(executed, (GraphInterrupt,)),
        )
        told: Returned | str
        async with self.governor.attended(lambda: calls.run.id):
            pending = await calls.waits_for(call)
            reply = _in_words(interrupt(_asked(pending, call))) if pending else ""
            if pending and pending.kind != "approval":
                told = reply
            elif pending and not approves(reply):
                told = "It was not approved, and was not done."
            else:
                told = await calls.make(call, execution, approved=bool(pending))
        if not isinstance(told, str):
            return told.native
        message = ToolMessage(told, tool_call_id=call.id, name=call.name)
        if execution.returned and isinstance(command := execution.returned.native, Command):
            return replace(command, update={**(command.update or {}), "messages": [message]})
        return message


class _GovernedWrite(BaseTool):
    """It takes an action's place inside all middleware, so that none can retry or edit a write unseen."""

    own: BaseTool
    govern: Govern

    @classmethod
    def of(cls, tool: BaseTool, govern: Govern) -> BaseTool:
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


@contextmanager
def _unheard() -> Iterator[None]:
    """Keep a draft out of every stream, whichever model the middleware inside may choose.

    Each of a graph's streams is fed by a callback that can tap output. Tracers still see the draft.
    """
    config = ensure_config()
    callbacks = CallbackManager.configure(config.get("callbacks"), inheritable_tags=["nostream"])
    for streaming in [one for one in callbacks.handlers if hasattr(one, "tap_output_iter")]:
        callbacks.remove_handler(streaming)
    token = var_child_runnable_config.set(patch_config(config, callbacks=callbacks))
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def _asked(pending: Pending, call: Call) -> dict[str, Any]:
    """An approval also has the keys of `HumanInTheLoopMiddleware`, for interfaces that know those."""
    asked: dict[str, Any] = {"kind": pending.kind, "prompt": pending.prompt}
    if pending.kind == "approval":
        asked["action_requests"] = [
            {"name": call.name, "args": call.args, "description": pending.prompt}
        ]
        asked["review_configs"] = [
            {"action_name": call.name, "allowed_decisions": ["approve", "reject"]}
        ]
    return asked


def _in_words(resumed: Any) -> str:
    """Give what a thread was resumed with as a person's reply. An edit approves nothing."""
    if isinstance(resumed, dict) and isinstance(decisions := resumed.get("decisions"), list):
        kinds = {decision.get("type") for decision in decisions}
        messages = (
            str(one.get("message", "")) for one in decisions if one.get("type") == "respond"
        )
        return "yes" if kinds == {"approve"} else " ".join(messages) or "no"
    return "yes" if resumed is True else str(resumed or "")


def _as_response(outcome: g.Outcome[ModelResponse[Any]]) -> ModelResponse[Any]:
    if outcome.response is None:
        asked = outcome.question
        calls = [{"id": asked.id, "name": asked.name, "args": asked.args}] if asked else []
        return ModelResponse(
            [translation.noted(AIMessage(outcome.text, tool_calls=calls), outcome.note)]
        )
    reply, *rest = outcome.response.native.result
    assert isinstance(reply, AIMessage)
    is_an_output_call = outcome.result and reply.tool_calls
    content = _with_text(reply, "" if is_an_output_call else outcome.text)
    reply = translation.noted(reply.model_copy(update={"content": content}), outcome.note)
    return replace(outcome.response.native, result=[reply, *rest])


def _with_text(reply: AIMessage, text: str) -> str | list[Any]:
    """Only checked words stay. A block with an id is emptied: reasoning must keep its partner."""
    if text == reply.text:
        return reply.content
    content = reply.content if isinstance(reply.content, list) else []
    blocks = [block for block in content if isinstance(block, dict)]
    written = [block for block in blocks if block.get("type") == "text"]
    if not written:
        return [*blocks, {"type": "text", "text": text}] if blocks and text else blocks or text
    emptied = (
        block | {"text": text * (block is written[-1]), "annotations": []}
        if block in written
        else block
        for block in blocks
    )
    return [
        one for one in emptied if one.get("type") != "text" or one["text"] or one.get("id")
    ] or ""


def _returned(call: Call, native: Any) -> Returned:
    message = native
    if isinstance(native, Command):
        added = native.update.get("messages", ()) if isinstance(native.update, dict) else ()
        message = next(
            (one for one in added if getattr(one, "tool_call_id", None) == call.id), None
        )
    if not isinstance(message, ToolMessage):
        raise SourceError("its Command holds no ToolMessage for this call", cause="malformed_reply")
    return translation.returned_in(message, native)
