"""Between evigate's turns and Pydantic AI's messages."""

from __future__ import annotations

import json
from contextlib import suppress

from pydantic import ValidationError
from pydantic_ai import messages as m
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from evigate.llm.chat import Prompt, ToolCall, Turn


def parameters_of(prompt: Prompt) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=tool.parameters,
            strict=False,
        )
        for tool in prompt.tools
    ]
    return ModelRequestParameters(function_tools=tools)


def to_messages(prompt: Prompt) -> list[m.ModelMessage]:
    messages: list[m.ModelMessage] = []
    parts: list[m.ModelRequestPart] = [m.SystemPromptPart(prompt.instructions)]
    for turn in prompt.turns:
        if turn.role == "assistant":
            messages += [m.ModelRequest(parts), _response(turn)]
            parts = []
        elif turn.answers:
            parts.append(m.ToolReturnPart(turn.answers.name, turn.text, turn.answers.id))
        else:
            parts.append(m.UserPromptPart(turn.text))
    return [*messages, m.ModelRequest(parts)]


def _response(turn: Turn) -> m.ModelMessage:
    with suppress(ValidationError):  # the plain form below outlives any change of that library's
        return m.ModelMessagesTypeAdapter.validate_python([turn.native])[0]
    calls = [m.ToolCallPart(call.name, call.arguments, call.id) for call in turn.calls]
    return m.ModelResponse([*([m.TextPart(turn.text)] if turn.text or not calls else []), *calls])


def from_response(response: m.ModelResponse) -> Turn:
    calls = [
        ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=_arguments(part))
        for part in response.parts
        if isinstance(part, m.ToolCallPart)
    ]
    native = None
    if any(isinstance(part, m.ThinkingPart) or part.provider_details for part in response.parts):
        (native,) = m.ModelMessagesTypeAdapter.dump_python([response], mode="json")
        native.pop("provider_url", None)  # it may hold a key
    usage = response.usage
    context = usage.input_tokens and usage.input_tokens + usage.output_tokens
    return Turn(
        role="assistant", text=response.text or "", calls=calls, native=native, context=context
    )


def _arguments(part: m.ToolCallPart) -> str:
    given = part.args or {}
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
