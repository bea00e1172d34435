"""One scripted agent in each of three real frameworks, with and without evigate.

A script is a list of turns: a final text, or the tool calls of that turn. All state is in files
under the working folder, so that another process can resume. The tests use this too.
"""

from __future__ import annotations

import asyncio
import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

FACT = "The notice period is 30 days."
QUESTION = "How long is the notice period? Book a room."
GUARD: dict[str, Any] = {"sources": ["search"], "store": "runs.db"}
BUDGET = 2


def calls(name: str) -> int:
    return len(Path(name).read_text().splitlines()) if Path(name).exists() else 0


def _note(name: str) -> None:
    with Path(name).open("a") as file:
        file.write("called\n")
    if Path("kill").exists():
        Path("kill").unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def search(query: str) -> list[str]:
    """Search the handbook."""
    _note("searches")
    if query == "broken":
        raise ConnectionError("the index is down")
    return [] if query == "nothing" else [FACT]


def book(room: str) -> str:
    """Book a room."""
    _note("bookings")
    if room == "slow":
        raise TimeoutError("no reply")
    return "booking 17"


def _turn(script: list[Any], taken: int) -> Any:
    return script[min(taken, len(script) - 1)]


def _options(approval: bool, config: dict[str, Any]) -> dict[str, Any]:
    usual = {"agent": {"judge": "quote"}, "budget": {"attempts": BUDGET}}
    return GUARD | {
        "config": usual | config,
        "actions": {"book": {"target": ["room"], "approval": approval}},
    }


async def with_pydantic_ai(
    script: list[Any], guarded: bool, approval: bool, reply: Any, config: Any
) -> str | None:
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel

    from evigate.integrations.pydantic_ai import guard

    def model(messages: list[Any], info: Any) -> ai.ModelResponse:
        turn = _turn(
            script, sum(x.kind == "response" and x.model_name is not None for x in messages)
        )
        return ai.ModelResponse(
            [ai.TextPart(turn)] if isinstance(turn, str) else [ai.ToolCallPart(*c) for c in turn]
        )

    agent = ai.Agent(
        FunctionModel(model),
        tools=[search, ai.Tool(book, requires_approval=approval and not guarded)],
        output_type=[str, ai.DeferredToolRequests],
        capabilities=[guard(**_options(approval, config))] if guarded else [],
    )
    limits = None if guarded else ai.UsageLimits(tool_calls_limit=BUDGET)
    if reply is None:
        result = await agent.run(QUESTION, usage_limits=limits)
    else:
        conversation = TypeAdapter(ai.Conversation).validate_json(Path("state").read_bytes())
        answers = {conversation.messages[-1].tool_calls[0].tool_call_id: reply}
        given = ai.DeferredToolResults(
            **{"calls" if isinstance(reply, str) else "approvals": answers}
        )
        result = await agent.run(
            conversation=conversation, deferred_tool_results=given, usage_limits=limits
        )
    if isinstance(result.output, str):
        return result.output
    Path("state").write_bytes(TypeAdapter(ai.Conversation).dump_json(result.conversation))
    return None


def scripted_chat_model(script: list[Any]) -> Any:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = property(lambda self: "scripted")

        def bind_tools(self, tools: Any, **options: Any) -> Any:
            return self

        def _generate(self, messages: list[Any], *more: Any, **options: Any) -> ChatResult:
            taken = sum(x.name == "scripted" for x in messages)
            turn = _turn(script, taken)
            made = (
                []
                if isinstance(turn, str)
                else [
                    {"id": f"{taken}.{n}", "name": c[0], "args": c[1]} for n, c in enumerate(turn)
                ]
            )
            message = AIMessage("" if made else turn, tool_calls=made, name="scripted")
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Scripted()


async def with_langchain(
    script: list[Any], guarded: bool, approval: bool, reply: Any, config: Any
) -> str | None:
    from langchain.agents import create_agent
    from langchain.agents import middleware as own
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.types import Command

    from evigate.integrations.langchain import guard

    best: list[Any] = [
        own.ToolCallLimitMiddleware(thread_limit=BUDGET),
        own.ToolRetryMiddleware(max_retries=0),
    ]
    best += [own.HumanInTheLoopMiddleware({"book": True})] * bool(approval)
    given: Any = {"messages": [QUESTION]}
    if reply is not None:
        given = Command(resume=reply if guarded else {"decisions": [{"type": "approve"}]})
    with closing(sqlite3.connect("state.db", check_same_thread=False)) as database:
        middleware = [guard(**_options(approval, config))] if guarded else best
        agent = create_agent(
            scripted_chat_model(script),
            [search, book],
            middleware=middleware,
            checkpointer=SqliteSaver(database),
        )
        state = await asyncio.to_thread(
            agent.invoke, given, {"configurable": {"thread_id": "t"}}, durability="sync"
        )
    return None if "__interrupt__" in state else state["messages"][-1].text


def scripted_agents_model(script: list[Any]) -> Any:
    from agents import Model, ModelResponse, Usage
    from agents.testing import assistant_message, function_call

    class Scripted(Model):
        async def get_response(
            self, system_instructions: Any, input: Any, *more: Any, **named: Any
        ) -> ModelResponse:
            made = sum(x.get("type") == "function_call" and x["name"] != "ask_user" for x in input)
            taken = next((n for n in range(len(script)) if sum(map(len, script[:n])) >= made), 99)
            if isinstance(turn := _turn(script, taken), str):
                return ModelResponse([assistant_message(turn)], Usage(), None)
            return ModelResponse(
                [function_call(*c, call_id=f"{taken}.{n}") for n, c in enumerate(turn)],
                Usage(),
                None,
            )

        def stream_response(self, *arguments: Any, **named: Any) -> Any:
            raise NotImplementedError

    return Scripted()


async def with_openai_agents(
    script: list[Any], guarded: bool, approval: bool, reply: Any, config: Any
) -> str | None:
    from agents import Agent, RunConfig, Runner, RunState, function_tool

    from evigate.integrations.openai_agents import guard

    tools: list[Any] = [
        function_tool(search),
        function_tool(book, needs_approval=approval and not guarded),
    ]
    agent = Agent("assistant", tools=tools, model=scripted_agents_model(script))
    agent = guard(agent, **_options(approval, config)) if guarded else agent
    given: Any = QUESTION
    if reply is not None:
        given = await RunState.from_string(agent, Path("state").read_text())
        (waiting,) = given.get_interruptions()
        given.approve(waiting) if reply is True else given.reject(
            waiting, rejection_message=reply or None
        )
    result = await Runner.run(agent, given, run_config=RunConfig(tracing_disabled=True))
    if not result.interruptions:
        return str(result.final_output)
    Path("state").write_text(result.to_state().to_string())
    return None


FRAMEWORKS = {
    "Pydantic AI": with_pydantic_ai,
    "LangChain": with_langchain,
    "OpenAI Agents": with_openai_agents,
}


def play(
    framework: str,
    script: list[Any],
    guarded: bool = True,
    approval: bool = False,
    reply: Any = None,
    config: Any = None,
) -> str | None:
    """The final text, or None at a pause. A `reply` resumes."""
    return asyncio.run(FRAMEWORKS[framework](script, guarded, approval, reply, config or {}))


if __name__ == "__main__":
    print(json.dumps(play(*json.loads(sys.argv[1]))))
