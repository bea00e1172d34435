"""The agent's model, wrapped so that only checked words come out of it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as m
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.usage import RequestUsage

from evigate.errors import UsageError
from evigate.guard import governor as g
from evigate.guard.setup import ASK_USER
from evigate.integrations.pydantic_ai import translation

TURN = "evigate_turn"  # in the settings: the run, and whether its reply may be sent back
HELD = "evigate_held"  # in a response's metadata: the reply, until the agent has accepted it


class GovernedModel(WrapperModel):
    def __init__(self, wrapped: Model, governor: g.Governor) -> None:
        super().__init__(wrapped)
        self.governor = governor

    async def request(
        self,
        messages: list[m.ModelMessage],
        model_settings: Any,
        model_request_parameters: ModelRequestParameters,
    ) -> m.ModelResponse:
        setup, offered, settings = (
            self.governor.setup,
            model_request_parameters,
            {**(model_settings or {})},
        )
        if not (turn := settings.pop(TURN, None)):
            raise UsageError(
                "another capability has replaced the model's settings; put the guard last"
            )
        usage = RequestUsage()
        self._check(settings, offered)
        shown = [tool for tool in offered.function_tools if setup.managed or tool.name != ASK_USER]

        async def ask(
            more: str, again: tuple[m.ModelResponse, str] | None
        ) -> g.Response[m.ModelResponse]:
            told = [*(offered.instruction_parts or ()), m.InstructionPart(more)] if more else None
            parameters = replace(
                offered, function_tools=shown, instruction_parts=told or offered.instruction_parts
            )
            retry: list[m.ModelMessage] = [again[0], _sent_back(*again)] if again else []
            own: Any = settings or None
            response = await WrapperModel.request(self, [*messages, *retry], own, parameters)
            usage.incr(response.usage)
            return _read(response, offered)

        is_strict = not offered.allow_text_output or translation.writes_json(offered)
        judge = translation.as_judge(self.wrapped, settings)
        outcome = await self.governor.step(
            turn["run"],
            translation.with_instructions(translation.read(messages), offered),
            g.Model(ask, (messages, offered), judge, is_strict),
            may_hold=turn["may_hold"],
        )
        return replace(_as_response(outcome), usage=usage)

    def _check(self, settings: dict[str, Any], offered: ModelRequestParameters) -> None:
        self.governor.setup.check_tools(
            (tool.name for tool in offered.function_tools),
            (tool.kind for tool in offered.native_tools),
        )
        kept_there = ("previous_response_id", "conversation_id")
        if any(key.endswith(kept_there) and value for key, value in settings.items()):
            raise UsageError(
                "a conversation kept by the provider would hold unchecked text; pass message_history"
            )

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[m.ModelMessage],
        model_settings: Any,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncIterator[CompletedStreamedResponse]:
        response = await self.request(messages, model_settings, model_request_parameters)
        outputs = {tool.name for tool in model_request_parameters.output_tools}
        goes_on = any(call.tool_name not in outputs for call in response.tool_calls)
        yield CompletedStreamedResponse(
            response,
            model_request_parameters=model_request_parameters,
            replay_events=_events_of(response) if goes_on else True,
        )


def _events_of(response: m.ModelResponse) -> list[m.ModelResponseStreamEvent]:
    """Left to itself, the stream would take the text beside a call for the final output."""
    return [
        event(index=index, part=part)
        for index, part in enumerate(response.parts)
        for event in (m.PartStartEvent, m.PartEndEvent)
    ]


def _read(
    response: m.ModelResponse, offered: ModelRequestParameters
) -> g.Response[m.ModelResponse]:
    outputs = {tool.name for tool in offered.output_tools}
    if output := next((call for call in response.tool_calls if call.tool_name in outputs), None):
        # It ends the run, so no other call beside it is made.
        others = [call for call in response.tool_calls if call is not output]
        response = replace(response, parts=[part for part in response.parts if part not in others])
    is_json = translation.writes_json(offered)
    message = translation.of_response(response, outputs, is_structured=is_json)
    return g.Response(response, message, translation.tokens_of(response))


def _sent_back(draft: m.ModelResponse, why: str) -> m.ModelRequest:
    results: list[m.ModelRequestPart] = [
        m.ToolReturnPart(call.tool_name, why, call.tool_call_id, outcome="retried")
        for call in draft.tool_calls
    ]
    return m.ModelRequest(results or [m.UserPromptPart(why)])


def _as_response(outcome: g.Outcome[m.ModelResponse]) -> m.ModelResponse:
    notes: dict[str, Any] = {"evigate": outcome.note}
    if asked := outcome.question:
        return m.ModelResponse([m.ToolCallPart(asked.name, asked.args, asked.id)], metadata=notes)
    if outcome.response is None:
        return m.ModelResponse([m.TextPart(outcome.text)], metadata=notes)
    response, message = outcome.response.native, outcome.response.message
    if outcome.is_held:
        notes[HELD] = [message.text, message.is_structured]
    is_an_output_call = outcome.result and response.tool_calls
    response = replace(response, metadata=(response.metadata or {}) | notes)
    return _with_text(response, "" if is_an_output_call else outcome.text)


def _with_text(response: m.ModelResponse, text: str) -> m.ModelResponse:
    """Only checked words stay. A part with an id is emptied: reasoning must keep its partner."""
    written = [part for part in response.parts if isinstance(part, m.TextPart)]
    if text == response.text:
        return response
    parts = [
        replace(part, content=text if part is written[-1] else "")
        if isinstance(part, m.TextPart)
        else part
        for part in response.parts
    ]
    kept = [part for part in parts if not isinstance(part, m.TextPart) or part.content or part.id]
    return replace(response, parts=[*kept, m.TextPart(text)] if text and not written else kept)
