"""With nothing configured, the agent's own model judges. Real clients talk to a scripted server."""

import json

import pytest
from openai import AsyncOpenAI
from provider import calls, fails, says

from evigate.inference import tasks
from evigate.integrations import langchain, openai_agents, pydantic_ai

POLICY, QUESTION = "Late returns cost $4 per day.", "What is the deposit?"
REPLY = "Forty dollars, and $4 for each day that you are late."
PROOF = [[2, "$4 per day"], [3, '"deposit":40']]
RULING = json.dumps({"sentences": [{"n": 1, "verdict": "supported", "proof": PROOF}]})
LOOK = calls(("shelf", {}))


def shelf() -> dict:
    """Look at the shelf."""
    return {"tool": "drill", "deposit": 40}


async def in_pydantic_ai(**options):
    from pydantic_ai import Agent

    guarded = pydantic_ai.guard(**options)
    agent = Agent("openai-chat:mock", instructions=POLICY, tools=[shelf], capabilities=[guarded])
    async with agent, agent.run_stream(QUESTION) as stream:
        return "".join([part async for part in stream.stream_text(delta=True)])


async def in_langchain(**options):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model, guarded = ChatOpenAI(model="mock"), langchain.guard(**options)
    agent = create_agent(model, [shelf], system_prompt=POLICY, middleware=[guarded])
    stream = agent.astream({"messages": [QUESTION]}, stream_mode="messages")
    return "".join([part.text async for part, _ in stream if part.type != "tool"])


async def in_openai_agents(**options):
    import agents

    async with AsyncOpenAI() as client:
        model = agents.OpenAIChatCompletionsModel("mock", client)
        agent = agents.Agent(
            "shop", instructions=POLICY, tools=[agents.function_tool(shelf)], model=model
        )
        quiet = agents.RunConfig(tracing_disabled=True)
        run = agents.Runner.run_streamed(
            openai_agents.guard(agent, **options), QUESTION, run_config=quiet
        )
        raw = [
            event.data async for event in run.stream_events() if event.type == "raw_response_event"
        ]
    return "".join(getattr(part, "delta", "") for part in raw)


@pytest.fixture(params=[in_pydantic_ai, in_langchain, in_openai_agents])
def streamed(request, runtime, store, monkeypatch):
    for task in ("embed", "entailment"):
        monkeypatch.setattr(tasks, task, lambda *given: pytest.fail("a local model was used"))
    return lambda **options: request.param(sources=["shelf"], store=store, **options)


async def test_it_is_one_more_call_without_tools_and_is_never_streamed(streamed, provider):
    provider.replies, results = [LOOK, says(REPLY), says(RULING)], []
    assert await streamed(on_result=results.append) == REPLY
    _, _, judging = provider.requests
    assert (judging["model"], judging.get("tools"), len(judging["messages"])) == ("mock", None, 2)
    assert (results[0].outcome, results[0].usage.tokens) == ("AUTO", 3000)


async def test_if_the_call_fails_nothing_is_confirmed(streamed, provider):
    provider.replies = [LOOK, says(REPLY), fails(400, "no")]
    assert await streamed(fallback="Please call us.", unverified="deliver") == "Please call us."
