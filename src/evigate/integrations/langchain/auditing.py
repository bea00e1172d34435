"""The middleware that audits: when the model replies, the turn is handed on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse

from evigate.guard.background import never_raising
from evigate.guard.messages import Message
from evigate.guard.observer import Observer
from evigate.guard.turns import party_of
from evigate.integrations.langchain import neighbours, translation
from evigate.kernel.rules.arguments import digest
from evigate.runtime.starting import new_run_id


class Auditing(neighbours.Neighbourly):
    def __init__(self, observer: Observer) -> None:
        self.observer = observer

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return self._observed(request, handler(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return self._observed(request, await handler(request))

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        with self.observer.around_a_tool(digest(new_run_id()), lambda: request.runtime):
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        with self.observer.around_a_tool(digest(new_run_id()), lambda: request.runtime):
            return await handler(request)

    def _observed(
        self, request: ModelRequest[Any], response: ModelResponse[Any]
    ) -> ModelResponse[Any]:
        with never_raising("a turn"):
            native, *rest = response.result
            reply = translation.of_response(replace(response, result=[self.redacted(native)]))
            if reply.is_a_reply:
                messages = [*map(self._as_kept, translation.read(request)), reply]
                party = party_of(
                    self.observer.setup, lambda: request.runtime, neighbours.thread_id()
                )
                judge = translation.as_judge(request, is_sync=True)
                run = self.observer.observe(
                    messages, party, judge, may_be_reused=neighbours.has_checkpoints()
                )
                return replace(response, result=[translation.noted(native, {"run_id": run}), *rest])
        return response

    def _as_kept(self, message: Message) -> Message:
        has_documents = message.returned and message.returned.documents
        if message.returned and has_documents:  # no middleware redacts an artifact
            return Message.result(message.answers, self.redacted_result(message.returned))
        return message
