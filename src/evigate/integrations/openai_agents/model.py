"""The agent's model, wrapped so that only checked words come out of it."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, MutableMapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from agents import Model, ModelResponse, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types import responses as r

from evigate.errors import UsageError
from evigate.guard import governor as g
from evigate.guard import turns
from evigate.guard.messages import Message, run_in, said_in, start_of_turn
from evigate.guard.setup import ASK_USER
from evigate.integrations.openai_agents import translation

IS_GOVERNED = "evigate"  # an attribute of the function that invokes a tool
Runs = MutableMapping[object, tuple[str, str]]  # the run's id, and the user's words


class GovernedModel(Model):
    """`runs` has the open run of each `Runner`'s context, since a handoff may filter out every call."""

    def __init__(self, wrapped: str | Model | None, governor: g.Governor, runs: Runs) -> None:
        self.wrapped, self.governor, self.runs = wrapped, governor, runs

    @staticmethod
    def new_runs() -> Runs:
        return WeakKeyDictionary()

    async def get_response(
        self, system_instructions: str | None, input: Any, model_settings: Any, tools: Any,
        output_schema: Any, *more: Any, **named: Any,
    ) -> ModelResponse:  # fmt: skip
        _check(tools, named)
        model, context = translation.model_named(self.wrapped), translation.context_of_the_run()
        items, messages = translation.as_items(input), translation.read(system_instructions, input)
        shown = [tool for tool in tools if self.governor.setup.managed or tool.name != ASK_USER]
        usage = Usage()

        async def ask(
            added: str, again: tuple[ModelResponse, str] | None
        ) -> g.Response[ModelResponse]:
            instructions = "\n\n".join(filter(None, (system_instructions, added))) or None
            retry = again and [*again[0].to_input_items(), {"role": "user", "content": again[1]}]
            given: Any = [*items, *retry] if retry else input
            response = await model.get_response(
                instructions, given, model_settings, shown, output_schema, *more, **named
            )
            usage.add(response.usage)
            message = translation.of_output(response.output, output_schema)
            return g.Response(response, message, translation.tokens_of(response))

        prompt = system_instructions, items, [(t.description, t.params_json_schema) for t in shown]
        is_strict = bool(output_schema and not output_schema.is_plain_text())
        asking = g.Model(ask, prompt, translation.as_judge(model, model_settings), is_strict)
        outcome = await self.governor.step(await self._run(context, messages), messages, asking)
        if outcome.result:
            del self.runs[context]
        response = outcome.response.native if outcome.response else ModelResponse([], usage, None)
        return replace(response, output=_output(response, outcome, len(items)), usage=usage)

    async def _run(self, context: object, messages: list[Message]) -> str:
        setup, at = self.governor.setup, start_of_turn(messages)
        said, (run, began_with) = said_in(messages[at:]), self.runs.get(context, (None, None))
        is_a_handoff = run and (said == began_with or all(one.role != "user" for one in messages))
        if not is_a_handoff:  # a context may be used for another turn
            party = turns.party_of(setup, lambda: context, after=run_in(messages[:at]))
            run = run_in(messages[at:]) or (await turns.begin(setup, messages, party)).id
            self.runs[context] = run, said
        return str(run)

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        response = await self.get_response(*arguments, **named)
        for index, item in enumerate(response.output):
            if isinstance(item, r.ResponseOutputMessage) and (
                text := getattr(item.content[0], "text", "")
            ):
                yield r.ResponseTextDeltaEvent(
                    type="response.output_text.delta", delta=text, item_id=item.id,
                    output_index=index, content_index=0, logprobs=[], sequence_number=0,
                )  # fmt: skip
        whole = r.Response.model_construct(
            created_at=0, model="", object="response", parallel_tool_calls=True, tool_choice="auto", tools=[],
            id=response.response_id or "governed", output=response.output, status="completed",
            usage=r.ResponseUsage.model_construct(**vars(response.usage)),
        )  # fmt: skip
        yield r.ResponseCompletedEvent.model_construct(
            type="response.completed", response=whole, sequence_number=1
        )


def _check(tools: list[Any], named: dict[str, Any]) -> None:
    if named.get("previous_response_id") or named.get("conversation_id"):
        raise UsageError(
            "a conversation kept by the provider would hold unchecked text; use a Session"
        )
    for tool in tools:
        if not hasattr(getattr(tool, "on_invoke_tool", None), IS_GOVERNED):
            raise UsageError(f"the tool {tool.name!r} was added after `guard`; call `guard` last")


def _output(response: ModelResponse, outcome: g.Outcome[ModelResponse], place: int) -> list[Any]:
    """Only checked words stay. A message that follows reasoning is emptied, and not dropped."""
    if asked := outcome.question:
        arguments = json.dumps(asked.args)
        return [
            r.ResponseFunctionToolCall(
                type="function_call", call_id=asked.id, name=asked.name, arguments=arguments
            )
        ]
    said = [item for item in response.output if isinstance(item, r.ResponseOutputMessage)]
    output: list[Any] = []
    for item in response.output:
        if isinstance(item, r.ResponseFunctionToolCall):
            call_id = translation.marked(item.call_id, outcome.run, place)
            output.append(item.model_copy(update={"call_id": call_id}))
        elif not isinstance(item, r.ResponseOutputMessage):
            output.append(item)
        elif item is said[-1] and (outcome.text or outcome.result):
            output.append(translation.noted(_saying(item, outcome.text), outcome.note))
        elif output and output[-1].type == "reasoning":
            output.append(_saying(item, ""))
    if outcome.result and not said:
        blank = r.ResponseOutputMessage(
            id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[]
        )
        output.append(translation.noted(_saying(blank, outcome.text), outcome.note))
    return output


def _saying(message: r.ResponseOutputMessage, text: str) -> r.ResponseOutputMessage:
    """The model's own message keeps its id, by which its reasoning is paired with it."""
    content = [r.ResponseOutputText(type="output_text", text=text, annotations=[])]
    return message.model_copy(update={"content": content})
