"""The SDK's items as a guard's messages, its model as a judge, and what it keeps from a model."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from agents import (
    Agent,
    Handoff,
    Model,
    ModelResponse,
    ModelSettings,
    ModelTracing,
    RunConfig,
    RunContextWrapper,
)
from openai.types import responses as r

from evigate.errors import UsageError
from evigate.guard.formats import plain, read_messages
from evigate.guard.messages import Message
from evigate.judges.borrowed import AgentsModel, Written
from evigate.kernel.rules.arguments import digest

# The SDK keeps no state for others, so the run's id travels in the id of each tool call.
_CALL = re.compile(r"call_(r-\w{12})_\w+")
_NO_MESSAGE = "Tool execution was not approved."
_T = TypeVar("_T")


def marked(call_id: str, run: str, place: int) -> str:
    return f"call_{run}_{digest(call_id, place)[:16]}"


def run_of(call_id: str | None) -> str | None:
    return found[1] if (found := _CALL.fullmatch(call_id or "")) else None


def as_items(given: Any) -> list[Any]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def read(instructions: str | None, given: Any) -> list[Message]:
    items = plain(as_items(given))

    def completed(message: Message) -> Message:
        if message.role == "tool" and message.text == _NO_MESSAGE:
            return replace(message, text="")
        if message.role != "assistant":
            return message
        note = (items[message.place].get("provider_data") or {}).get("evigate") or {}
        runs = (run_of(call.id) for call in message.calls)
        return replace(message, run=note.get("run_id") or next(filter(None, runs), None))

    return list(map(completed, read_messages(items, instructions)))


def of_output(output: list[Any], output_schema: Any = None) -> Message:
    said = [part for part in read_messages(plain(output)) if part.role == "assistant"]
    calls = [call for part in said for call in part.calls]
    is_structured = bool(output_schema and not output_schema.is_plain_text() and not calls)
    text = "\n".join(filter(None, (part.text for part in said)))
    return Message("assistant", text, calls, is_structured=is_structured)


def noted(message: r.ResponseOutputMessage, note: dict[str, Any]) -> r.ResponseOutputMessage:
    data = (getattr(message, "provider_data", None) or {}) | {"evigate": note}
    return message.model_copy(update={"provider_data": data})


def tokens_of(response: ModelResponse) -> tuple[int, int]:
    return response.usage.input_tokens, response.usage.output_tokens


def context_of_the_run() -> RunContextWrapper[Any]:
    return _of_the_runner("context_wrapper", RunContextWrapper)


def model_named(model: str | Model | None) -> Model:
    if isinstance(model, Model):
        return model
    return _of_the_runner("run_config", RunConfig).model_provider.get_model(model)


def _of_the_runner(name: str, kind: type[_T]) -> _T:
    """The SDK hands its configuration and context to no model, so they are taken from its caller."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(found := frame.f_locals.get(name), kind):
            return found
    raise UsageError(f"the guard cannot find the {kind.__name__} of this run; start it with Runner")


def as_judge(model: Model, settings: ModelSettings) -> AgentsModel | None:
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
        return Written(of_output(response.output).text, tokens_of(response))

    return AgentsModel(name, send)


def with_handoffs(
    agent: Agent[Any],
    changes: Callable[[Agent[Any]], dict[str, Any]],
    then: Callable[[Agent[Any]], None] = lambda copied: None,
    made: dict[int, Agent[Any]] | None = None,
) -> Agent[Any]:
    """Copy an agent with its `changes`, `then` finish the copy, and so for all that it hands over to."""
    made = {} if made is None else made
    if id(agent) in made:
        return made[id(agent)]
    # The SDK would choose the default settings anew for a model that is no longer a name.
    kept = {} if isinstance(agent.model, Model) else {"model_settings": agent.model_settings}
    made[id(agent)] = copied = agent.clone(handoffs=[], **kept, **changes(agent))
    then(copied)

    def to_a_copy(given: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: Any, arguments: str) -> Agent[Any]:
            return with_handoffs(
                await given.on_invoke_handoff(context, arguments), changes, then, made
            )

        return replace(given, on_invoke_handoff=invoke)

    copied.handoffs += [
        to_a_copy(target)
        if isinstance(target, Handoff)
        else with_handoffs(target, changes, then, made)
        for target in agent.handoffs
    ]
    return copied
