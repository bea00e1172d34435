"""The capability that audits: it notes what passes by, and hands that on when the agent's run is over."""

from __future__ import annotations

import asyncio
import copy
from typing import Any, Self

from pydantic_ai import DeferredToolRequests, RunContext
from pydantic_ai import messages as m
from pydantic_ai.capabilities import AbstractCapability, durable_operation
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from evigate.guard import connections
from evigate.guard.background import never_raising
from evigate.guard.observer import Observer
from evigate.guard.turns import party_of
from evigate.integrations.pydantic_ai import translation
from evigate.judges.borrowed import AgentsModel
from evigate.kernel.rules.arguments import digest


class Auditing(AbstractCapability[Any]):
    id = "evigate"

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.seen: list[m.ModelMessage] = []  # whatever a history processor drops
        self.request: Any = None  # the latest

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy.copy(self)
        own.seen = []
        return own

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: Any, handler: Any
    ) -> Any:
        self.seen += request_context.messages[-1 if self.seen else 0 :]
        self.request = request_context
        self.seen.append(response := await handler(request_context))
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: m.ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        key = digest(ctx.run_id, call.tool_call_id, ctx.run_step)
        with self.observer.around_a_tool(key, lambda: ctx):
            return await handler(args)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        try:
            result = await handler()
        except (Exception, asyncio.CancelledError):
            if not ctx.in_durable_context:
                await self._hand_on(ctx)  # it may have made a write
            raise
        if not isinstance(result.output, DeferredToolRequests) and (
            run := await self._hand_on(ctx)
        ):
            result.response.metadata = (result.response.metadata or {}) | {
                "evigate": {"run_id": run}
            }
        return result

    async def _hand_on(self, ctx: RunContext[Any]) -> str | None:
        with never_raising("a turn"):
            if self.request:
                offered, prompt = (
                    self.request.model_request_parameters,
                    translation.said_in(ctx.prompt),
                )
                return await self._observe(
                    ctx, self.seen, prompt, offered, self.request.model_settings
                )
        return None

    @durable_operation(name="observe")
    async def _observe(
        self,
        ctx: RunContext[Any],
        seen: list[m.ModelMessage],
        prompt: str | None,
        offered: ModelRequestParameters,
        settings: dict[str, Any] | None,
    ) -> str | None:
        with never_raising("a turn"):
            outputs, is_json = (
                [tool.name for tool in offered.output_tools],
                translation.writes_json(offered),
            )
            messages = translation.with_instructions(
                translation.read(seen, prompt, outputs), offered
            )
            if isinstance(seen[-1], m.ModelResponse):
                messages[-1] = translation.of_response(seen[-1], outputs, is_structured=is_json)
            party = party_of(self.observer.setup, lambda: ctx, ctx.conversation_id)
            model = self.request.model if self.request else getattr(ctx.agent, "model", None)
            return self.observer.observe(messages, party, _as_judge(model, settings))
        return None


def _as_judge(model: Any, settings: Any) -> AgentsModel | None:
    """Give the model that serves first, such that the auditing thread can call it."""
    while isinstance(model, WrapperModel) or hasattr(model, "models"):
        model = model.wrapped if isinstance(model, WrapperModel) else model.models[0]
    if not (isinstance(model, Model) and (judge := translation.as_judge(model, settings))):
        return None

    def using(client: Any) -> Any:
        provider = connections.with_attributes(vars(model)["_provider"], _client=client)
        return translation.as_judge(
            connections.with_attributes(model, _provider=provider), settings
        )

    return connections.detached(judge, getattr(model, "client", None), using)
