"""Pydantic AI's messages as a guard's, and its model as a judge."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic_ai import messages as m
from pydantic_ai.models import Model, ModelRequestParameters

from evigate.guard.messages import NO_TEXT, Call, Message, Returned
from evigate.judges.borrowed import AgentsModel, Written
from evigate.sources.tool_results import as_data

_CONNECTION = ("extra_headers", "extra_body", "timeout")


def texts_in(content: Any) -> list[str]:
    """Give the texts of a prompt. Images and files have none."""
    parts = [content] if isinstance(content, str) else content or []
    return [
        part if isinstance(part, str) else part.content
        for part in parts
        if isinstance(part, str | m.TextContent)
    ]


def said_in(prompt: Any) -> str | None:
    return None if prompt is None else " ".join(texts_in(prompt)).strip() or NO_TEXT


def returned_by(value: Any) -> Returned:
    if isinstance(value, m.ToolReturn):
        return Returned(value, value.return_value, beside=texts_in(value.content))
    return Returned(value, value)


def read(
    messages: Sequence[m.ModelMessage], prompt: str | None = None, outputs: Collection[str] = ()
) -> list[Message]:
    """Translate a history. `prompt` is the user's new message, and `outputs` are the output tools."""
    found: list[Message] = []
    for message in messages:
        if isinstance(message, m.ModelResponse):
            found.append(of_response(message, outputs))
            continue
        for translated in _of_request(message, prompt):
            is_of_an_output = (
                translated.role == "tool" and found and not _is_called(found, translated)
            )
            found += [] if is_of_an_output else [translated]
        was_sent_back = any(
            isinstance(part, m.RetryPromptPart) and (part.tool_name in (None, *outputs))
            for part in message.parts
        )
        if was_sent_back and found and found[-1].is_a_reply:
            found.pop()
    return found


def _is_called(earlier: list[Message], result: Message) -> bool:
    calls = next(
        (message.calls for message in reversed(earlier) if message.role == "assistant"), ()
    )
    return any(call.id == result.answers for call in calls)


def of_response(
    response: m.ModelResponse, outputs: Collection[str], *, is_structured: bool = False
) -> Message:
    note = (response.metadata or {}).get("evigate") or {}
    run, calls = note.get("run_id"), response.tool_calls
    if output := next((call for call in calls if call.tool_name in outputs), None):
        return Message("assistant", output.args_as_json_str(), run=run, is_structured=True)
    own = [Call.of(call.tool_call_id, call.tool_name, call.args) for call in calls]
    return Message(
        "assistant", response.text or "", own, run=run, is_structured=is_structured and not own
    )


def _of_request(request: m.ModelRequest, prompt: str | None) -> Iterator[Message]:
    """What a tool adds to its result comes as a user's part, and is not the user's."""
    results = [
        part
        for part in request.parts
        if isinstance(part, m.ToolReturnPart | m.RetryPromptPart) and part.tool_name
    ]
    said = [said_in(part.content) for part in request.parts if isinstance(part, m.UserPromptPart)]
    added = [text for text in said if text and results and text != prompt]
    for part in request.parts:
        if isinstance(part, m.SystemPromptPart):
            yield Message("system", part.content)
    for part in results:
        is_error = isinstance(part, m.RetryPromptPart) or part.outcome != "success"
        beside = added if part is results[-1] else ()
        shown = as_data(part.content)
        yield Message.result(
            part.tool_call_id, Returned(shown, shown, None, is_error, False, beside)
        )
    yield from (Message("user", text) for text in said if text and text not in added)


def with_instructions(messages: list[Message], offered: ModelRequestParameters) -> list[Message]:
    parts = offered.instruction_parts or ()
    return [*(Message("system", part.content) for part in parts), *messages]


def writes_json(offered: ModelRequestParameters) -> bool:
    return bool(offered.output_object) and offered.output_mode != "tool"


def as_judge(model: Model, settings: Any) -> AgentsModel | None:
    """Of the agent's settings only those go with it that say how the provider is reached."""
    members = getattr(model, "models", [model])  # of a `FallbackModel`
    if all(member.system in ("test", "function") for member in members):
        return None
    reaching: Any = {key: value for key, value in (settings or {}).items() if key in _CONNECTION}

    async def send(instructions: str, message: str) -> Written:
        asked = m.ModelRequest([m.SystemPromptPart(instructions), m.UserPromptPart(message)])
        response = await model.request([asked], reaching, ModelRequestParameters())
        return Written(response.text or "", tokens_of(response))

    return AgentsModel(f"{model.system}:{model.model_name}", send)


def tokens_of(response: m.ModelResponse) -> tuple[int, int]:
    return response.usage.input_tokens, response.usage.output_tokens
