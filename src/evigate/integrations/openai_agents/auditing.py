"""A copy of an agent whose model passes everything on as it came, and hands on each finished turn."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, MutableMapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from agents import Agent, FunctionTool, Model, ModelResponse
from openai.types import responses as r

from evigate.guard import connections
from evigate.guard.background import never_raising
from evigate.guard.messages import Message, Returned
from evigate.guard.observer import Observer
from evigate.guard.turns import party_of
from evigate.integrations.openai_agents import translation
from evigate.judges.borrowed import AgentsModel
from evigate.kernel.rules.arguments import digest
from evigate.runtime.starting import new_run_id
from evigate.sources.tool_results import as_data
from evigate.support.recent import Recent

Seen = MutableMapping[object, list[Message]]
# What tools have just returned. The model is given only its `str`, in which a rule finds no record.
_values = Recent[tuple[str, int], Any](1000)


def audited(agent: Agent[Any], observer: Observer) -> Agent[Any]:
    seen: Seen = WeakKeyDictionary()

    def changes(one: Agent[Any]) -> dict[str, Any]:
        tools = [_watched(tool, observer) for tool in one.tools]
        return {"tools": tools, "model": _AuditedModel(one.model, observer, seen)}

    return translation.with_handoffs(agent, changes)


def _watched(tool: Any, observer: Observer) -> Any:
    async def invoke(context: Any, arguments: str) -> Any:
        with observer.around_a_tool(digest(new_run_id()), lambda: context):
            value = await tool.on_invoke_tool(context, arguments)
        with never_raising("a result"):
            _values.put((context.tool_call_id, hash(str(value))), as_data(value))
        return value

    if not isinstance(tool, FunctionTool):
        return tool
    own = copy.copy(tool)
    own.on_invoke_tool = invoke
    return own


class _Asked(NamedTuple):
    instructions: str | None
    input: Any
    settings: Any
    tools: Any
    output_schema: Any
    handoffs: Any


class _AuditedModel(Model):
    """`seen` has the messages of each `Runner`'s context so far, whatever a handoff filters out."""

    def __init__(self, wrapped: str | Model | None, observer: Observer, seen: Seen) -> None:
        self.wrapped, self.observer, self.seen = wrapped, observer, seen

    def get_retry_advice(self, request: Any) -> Any:
        return self.wrapped.get_retry_advice(request) if isinstance(self.wrapped, Model) else None

    async def get_response(
        self, system_instructions: str | None, input: Any, model_settings: Any, tools: Any,
        output_schema: Any, handoffs: Any, *more: Any, **named: Any,
    ) -> ModelResponse:  # fmt: skip
        asked = _Asked(system_instructions, input, model_settings, tools, output_schema, handoffs)
        model = translation.model_named(self.wrapped)
        response = await model.get_response(*asked, *more, **named)
        with never_raising("a turn"):
            self._note(asked, model, response.output)
        return response

    async def stream_response(
        self, system_instructions: str | None, input: Any, model_settings: Any, tools: Any,
        output_schema: Any, handoffs: Any, *more: Any, **named: Any,
    ) -> AsyncIterator[Any]:  # fmt: skip
        asked = _Asked(system_instructions, input, model_settings, tools, output_schema, handoffs)
        model = translation.model_named(self.wrapped)
        async for event in model.stream_response(*asked, *more, **named):
            if isinstance(event, r.ResponseCompletedEvent):
                with never_raising("a turn"):
                    self._note(asked, model, event.response.output)
            yield event

    def _note(self, asked: _Asked, model: Model, output: list[Any]) -> None:
        context, given = (
            translation.context_of_the_run(),
            translation.read(asked.instructions, asked.input),
        )
        messages = self.seen.setdefault(context, given)
        if messages is not given:
            awaited = {call.id for call in messages[-1].calls}
            results = {
                found.answers: _as_returned(found) for found in given if found.answers in awaited
            }
            new = (found for found in given[:1] if found.role == "system" and found not in messages)
            messages += [*results.values(), *new]
        reply, handing_over = (
            translation.of_output(output, asked.output_schema),
            {h.tool_name for h in asked.handoffs},
        )
        self.observer.setup.utilities |= handing_over
        messages.append(reply)
        if not reply.is_a_reply:
            return
        party = party_of(self.observer.setup, lambda: context)
        run = self.observer.observe(self.seen.pop(context), party, _as_judge(model, asked.settings))
        for at, item in list(enumerate(output))[-1:]:
            output[at] = translation.noted(item, {"run_id": run})


def _as_returned(result: Message) -> Message:
    value = _values.take((result.answers, hash(result.text)))
    return result if value is None else Message.result(result.answers, Returned(value, value))


def _as_judge(model: Model, settings: Any) -> AgentsModel | None:
    def using(client: Any) -> Any:
        return translation.as_judge(connections.with_attributes(model, _client=client), settings)

    judge = translation.as_judge(model, settings)
    return judge and connections.detached(judge, vars(model).get("_client"), using)
