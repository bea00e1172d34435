"""Audit mode changes nothing. Real clients stream from a scripted server, which is the judge too."""

import asyncio
import json
import threading

import pytest
from loops import EVERY_WAY
from openai import AsyncOpenAI
from provider import calls, says
from support import python, write

from evigate import Guard
from evigate.integrations import idempotency_key, langchain, openai_agents, pydantic_ai

BESIDE, REPLY = "It is surely 55 dollars.", "The deposit is 95 dollars for each drill."
RULING = json.dumps({"sentences": [{"n": 1, "verdict": "wrong", "why": "It is 40."}]})
SHELF = [{"tool": "drill", "deposit": 40}, {"text": "It is free.", "status": "draft"}]


def shelf() -> list:
    """Look at the shelf."""
    return SHELF


async def in_pydantic_ai(options):
    import pydantic_ai as ai

    guards = [pydantic_ai.guard(**options)] if options else []
    agent = ai.Agent("openai-chat:mock", tools=[shelf], capabilities=guards)
    async with agent, agent.run_stream_events("What is the deposit?") as stream:
        events = [event async for event in stream]
    parts = (getattr(event, "delta", None) or getattr(event, "part", None) for event in events)
    return [
        getattr(part, "content_delta", None) or getattr(part, "content", None) for part in parts
    ]


async def in_langchain(options):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    guards = [langchain.guard(**options)] if options else []
    agent = create_agent(ChatOpenAI(model="mock"), [shelf], middleware=guards)
    stream = agent.astream({"messages": ["What is the deposit?"]}, stream_mode="messages")
    return [str(part.text) async for part, _ in stream]


async def in_openai_agents(options):
    import agents

    async with AsyncOpenAI() as client:
        model = agents.OpenAIChatCompletionsModel("mock", client)
        agent = agents.Agent("shop", tools=[agents.function_tool(shelf)], model=model)
        run = agents.Runner.run_streamed(
            openai_agents.guard(agent, **options) if options else agent,
            "What is the deposit?",
            run_config=agents.RunConfig(tracing_disabled=True),
        )
        return [
            getattr(getattr(event, "data", None), "delta", None)
            async for event in run.stream_events()
        ]


@pytest.mark.parametrize("stream", [in_pydantic_ai, in_langchain, in_openai_agents])
async def test_all_passes_as_it_came_while_the_judge_is_still_thinking(
    stream, provider, runtime, store
):
    may_rule, results = threading.Event(), []

    def answer(request):
        if not request.get("tools"):
            return may_rule.wait(60) and says(RULING)
        is_first = request["messages"][-1]["role"] == "user"
        return calls(("shelf", {}), text=BESIDE) if is_first else says(REPLY)

    provider.replies = [answer]
    unguarded, asked = await stream(None), provider.requests[:]
    options = {"sources": ["shelf"], "mode": "audit", "store": store, "on_result": results.append}
    assert await stream(options) == unguarded and "95 " in unguarded
    assert provider.requests[2:4] == asked and results == []
    may_rule.set()
    assert await asyncio.to_thread(Guard.wait_for_audits, 60)
    assert [(held.text, held.reason) for held in results[0].withheld] == [
        (REPLY, "figure_not_in_evidence")
    ]
    assert set(provider.keys) == {"Bearer sk-test-0123456789"}


@pytest.fixture(params=EVERY_WAY)
def agent(request):
    return lambda **options: EVERY_WAY[request.param](
        "", ["look", "refund"], options | {"mode": "audit"}
    )


def test_no_write_is_paused_or_denied_and_the_record_says_what_would_have_been(
    agent, cli, runtime, store
):
    rules = {"small": {"require": "args.amount < 100", "reason": "Too much."}}
    player = agent(sources=["look"], actions={"refund": {"rules": rules}}, store=store)
    for amount in (500, 20):
        steps = [("refund", {"amount": amount}, '{"status": "ok"}')]
        assert player.turn(f"Refund {amount}.", steps, "It is done.") == "It is done."
        assert player.ran == ["refund"]
    assert Guard.wait_for_audits()
    replies = cli("stats", "--store", store, "--json").json()["replies"]
    assert (replies["write_would_be_denied"], replies["write_would_wait"]) == (1, 1)
    assert len({run["conversation"] for run in cli("runs", "--store", store, "--json").json()}) == 1


@pytest.mark.parametrize("fault", ["ledger", "undeclared", "on_result", "long"])
def test_no_fault_of_the_guards_reaches_the_user(agent, fault, caplog):
    options = {
        "ledger": {"store": write("not-a-ledger.db", "text")},
        "undeclared": {"sources": []},
        "on_result": {"on_result": lambda result: 1 / 0},
    }.get(fault, {})
    player = agent(**{"sources": ["look"], "actions": ["refund"]} | options)
    question = "Why? " * (70_000 if fault == "long" else 1)
    assert player.turn(question, [("look", {}, "40")], "It is 41.") == "It is 41."
    assert Guard.wait_for_audits() and (
        "not audited" in caplog.text or "not declared" in caplog.text
    )


@pytest.mark.parametrize("name", [name for name in EVERY_WAY if name != "gateway"])
def test_a_tool_still_has_a_key(name):
    keys = []
    player = EVERY_WAY[name](
        "", ["refund"], {"actions": ["refund"], "mode": "audit", "store": ":memory:"}
    )
    player.turn(
        "Refund it.", [("refund", {}, lambda: keys.append(idempotency_key()) or "ok")], "Bye!"
    )
    assert Guard.wait_for_audits() and len(keys[0]) == 32


def test_a_process_that_ends_first_finishes_its_audits(cli, provider):
    provider.replies = [says(REPLY), says(RULING)]
    program = """
from pydantic_ai import Agent
from evigate.integrations.pydantic_ai import guard
print(Agent("openai-chat:mock", capabilities=[guard(mode="audit")]).run_sync("The deposit?").output)
"""
    done = python(write("agent.py", program))
    assert (done.out.strip(), done.err) == (REPLY, "")
    assert cli("stats", "--json").json()["replies"] == {"would_be_changed": 1}
    assert len(provider.requests) == 2
