"""A scripted agent that holds a conversation, in each of three real frameworks.

The model says what the script says, and each tool returns what the script says. Tests use this too.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import uuid
from collections.abc import Callable, Sequence
from typing import Any

ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}
Step = tuple[str, dict[str, Any], Any]  # a tool, its arguments, and its result or a function for it


class Player:
    """Without `options` there is no guard. `history` is all that a turn leaves to the next."""

    def __init__(
        self, instructions: str, tools: Sequence[str], options: dict[str, Any] | None
    ) -> None:
        self.instructions, self.tools, self.options = instructions, tools, options
        self._paused: Any = None
        self.asked: list[str | None] = []  # at the last pause
        self.history: list[Any] = []
        self.ran: list[str] = []
        self.prompts: list[Any] = []  # all that the model was shown in this turn
        self.metadata: dict[str, Any] = {}
        self.beside = ""  # what the model says with each call
        self._ids = (f"call{number}" for number in itertools.count())
        self._agent = self._build()

    def turn(self, question: str, steps: Sequence[Step], *replies: str) -> str | None:
        """What the user gets, or None at a pause. A later reply is the rewrite of the one before."""
        self._steps, self._replies, self.ran, self.prompts = list(steps), list(replies), [], []
        return asyncio.run(self._run(question))

    def approve(self) -> str | None:
        """Say yes at a pause, and give what the user gets then."""
        return asyncio.run(self._approve())

    def _next(self, prompt: Any) -> str | tuple[str, dict[str, Any], str]:
        self.prompts.append(prompt)
        if not self._steps:
            return self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        name, arguments, self._result = self._steps.pop(0)
        return name, arguments, next(self._ids)

    def _tool(self, name: str) -> Callable[..., Any]:
        def call(**arguments: Any) -> Any:
            self.ran.append(name)
            return self._result() if callable(self._result) else self._result

        return call

    def _build(self) -> Any:
        raise NotImplementedError

    async def _run(self, question: str) -> str | None:
        raise NotImplementedError

    async def _approve(self) -> str | None:
        raise NotImplementedError


class WithPydanticAI(Player):
    def _build(self) -> Any:
        import pydantic_ai as ai
        from pydantic_ai.models.function import FunctionModel

        from evigate.integrations.pydantic_ai import guard

        async def model(messages: list[Any], info: Any) -> ai.ModelResponse:
            step = self._next(messages)
            if isinstance(step, str):
                return ai.ModelResponse([ai.TextPart(step)])
            said = [ai.TextPart(self.beside)] if self.beside else []
            return ai.ModelResponse([*said, ai.ToolCallPart(*step)])

        return ai.Agent(
            FunctionModel(model),
            instructions=self.instructions,
            tools=[ai.Tool.from_schema(self._tool(x), x, x, ANY_ARGUMENTS) for x in self.tools],
            output_type=[str, ai.DeferredToolRequests],
            capabilities=[guard(**self.options)] if self.options else [],
        )

    async def _run(self, question: str) -> str | None:
        return self._ended(await self._agent.run(question, message_history=self.history))

    async def _approve(self) -> str | None:
        from pydantic_ai import DeferredToolResults

        waiting, history = self._paused.output.approvals, self._paused.all_messages()
        yes = DeferredToolResults(approvals={call.tool_call_id: True for call in waiting})
        return self._ended(
            await self._agent.run(message_history=history, deferred_tool_results=yes)
        )

    def _ended(self, result: Any) -> str | None:
        if not isinstance(result.output, str):
            self._paused = result
            self.asked = [note.get("prompt") for note in result.output.metadata.values()]
            return None
        self.history = result.all_messages()
        self.metadata = (self.history[-1].metadata or {}).get("evigate", {})
        return result.output


class WithLangChain(Player):
    def _build(self) -> Any:
        from langchain.agents import create_agent
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult
        from langchain_core.tools import StructuredTool
        from langgraph.checkpoint.memory import InMemorySaver

        from evigate.integrations.langchain import guard

        next_step, player = self._next, self

        class Scripted(BaseChatModel):
            _llm_type = property(lambda self: "scripted")

            def bind_tools(self, tools: Any, **options: Any) -> Any:
                return self

            def _generate(self, messages: list[Any], *more: Any, **options: Any) -> ChatResult:
                step = next_step(messages)
                calls = (
                    []
                    if isinstance(step, str)
                    else [dict(zip(("name", "args", "id"), step, strict=True))]
                )
                message = AIMessage(player.beside if calls else step, tool_calls=calls)
                message.usage_metadata = {
                    "input_tokens": 90,
                    "output_tokens": 10,
                    "total_tokens": 100,
                }
                return ChatResult(generations=[ChatGeneration(message=message)])

        tools = [
            StructuredTool(name=x, description=x, args_schema=ANY_ARGUMENTS, func=self._tool(x))
            for x in self.tools
        ]
        middleware = [guard(**self.options)] if self.options else []
        return create_agent(
            Scripted(),
            tools,
            system_prompt=self.instructions,
            middleware=middleware,
            checkpointer=InMemorySaver(),
        )

    async def _run(self, question: str) -> str | None:
        self._paused = {"configurable": {"thread_id": uuid.uuid4().hex}}
        return await self._invoke({"messages": [*self.history, question]})

    async def _approve(self) -> str | None:
        from langgraph.types import Command

        return await self._invoke(Command(resume=True))

    async def _invoke(self, given: Any) -> str | None:
        state = await self._agent.ainvoke(given, self._paused)
        if "__interrupt__" in state:
            self.asked = [pause.value.get("prompt") for pause in state["__interrupt__"]]
            return None
        self.history = state["messages"]
        self.metadata = self.history[-1].response_metadata.get("evigate", {})
        return str(self.history[-1].text)


class WithOpenAIAgents(Player):
    def _build(self) -> Any:
        from agents import Agent, FunctionTool, Model, ModelResponse, Usage
        from agents.testing import assistant_message, function_call

        from evigate.integrations.openai_agents import guard

        next_step, player = self._next, self

        class Scripted(Model):
            async def get_response(
                self, instructions: Any, input: Any, *more: Any, **named: Any
            ) -> ModelResponse:
                step = next_step(input)
                item = (
                    assistant_message(step)
                    if isinstance(step, str)
                    else function_call(*step[:2], call_id=step[2])
                )
                has_a_remark = player.beside and not isinstance(step, str)
                said = [assistant_message(player.beside)] if has_a_remark else []
                return ModelResponse(
                    [*said, item], Usage(1, input_tokens=90, output_tokens=10), None
                )

            def stream_response(self, *arguments: Any, **named: Any) -> Any:
                raise NotImplementedError

        def tool(name: str) -> FunctionTool:
            async def invoke(context: Any, arguments: str) -> Any:
                return self._tool(name)(**json.loads(arguments))

            return FunctionTool(name, name, ANY_ARGUMENTS, invoke, strict_json_schema=False)

        agent = Agent(
            "agent",
            instructions=self.instructions,
            tools=list(map(tool, self.tools)),
            model=Scripted(),
        )
        return guard(agent, **self.options) if self.options else agent

    async def _run(self, question: str) -> str | None:
        return await self._invoke([*self.history, {"role": "user", "content": question}])

    async def _approve(self) -> str | None:
        state = self._paused.to_state()
        for waiting in self._paused.interruptions:
            state.approve(waiting)
        return await self._invoke(state)

    async def _invoke(self, given: Any) -> str | None:
        from agents import RunConfig, Runner

        from evigate.integrations.openai_agents import approval_prompt

        result = await Runner.run(
            self._agent, given, run_config=RunConfig(tracing_disabled=True), max_turns=50
        )
        if result.interruptions:
            self._paused = result
            self.asked = [await approval_prompt(item) for item in result.interruptions]
            return None
        self.history = result.to_input_list()
        self.metadata = self.history[-1].get("provider_data", {}).get("evigate", {})
        return str(result.final_output)


PLAYERS = {
    "Pydantic AI": WithPydanticAI,
    "LangChain": WithLangChain,
    "OpenAI Agents": WithOpenAIAgents,
}
