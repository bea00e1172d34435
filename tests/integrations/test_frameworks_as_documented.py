"""What each framework's own manual recommends works under the guard. The models are scripted."""

import asyncio
import sys
from pathlib import Path

import agents
import pydantic_ai as ai
import pytest
from agents.extensions import handoff_filters
from agents.mcp import MCPServerStdio
from frameworks import scripted_agents_model, scripted_chat_model
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, PIIMiddleware, wrap_model_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.function import FunctionModel
from support import write

from evigate import Guard
from evigate.integrations import langchain, openai_agents, pydantic_ai

QUIET = agents.RunConfig(tracing_disabled=True)
THREAD = {"configurable": {"thread_id": "t"}}
FACT, LIE = "The deposit is 40 euros.", "The deposit is 95 euros."
LOOK, BOOK = [("search", {})], [("book", {"room": "A"})]
RED_FLAG = {"rules": {"pain": {"when": "message.contains('chest pain')"}}}


def search() -> str:
    """Search."""
    return FACT


@pytest.fixture
def options(runtime, store):
    def make(config=None, **more):
        return {"config": {"agent": {"judge": "quote"}} | (config or {}), "store": store} | more

    return make


@pytest.fixture
def statuses(cli, store):
    return lambda: [run["status"] for run in cli("runs", "--json", "--store", store).json()]


@pytest.fixture
def book():
    def book(room: str) -> dict:
        """Book a room."""
        book.made.append(room)
        return {"status": "booked", "reference": "BK7731"}

    book.made = []
    return book


def in_turn(*steps):
    """A model for Pydantic AI. It gives each step in turn, and then the last one again."""
    left = list(steps)

    def model(messages, info):
        step = left.pop(0) if len(left) > 1 else left[0]
        parts = (
            [ai.TextPart(step)]
            if isinstance(step, str)
            else [ai.ToolCallPart(*call) for call in step]
        )
        return ai.ModelResponse(parts, usage=ai.RequestUsage(input_tokens=90))

    return FunctionModel(model)


def swapping(change):
    @wrap_model_call
    async def swap(request, handler):
        return await handler(request.override(model=change(request.model)))

    return swap


@wrap_model_call
async def down(request, handler):
    if request.model.name == "main":
        raise ConnectionError("the provider is down")
    return await handler(request)


@pytest.mark.parametrize("way", ["bind", "with_config", "router", "fallback"])
async def test_langchain_streams_no_draft_whichever_model_answers(options, way):
    liar, main = (
        scripted_chat_model([LIE]),
        scripted_chat_model([LIE]).model_copy(update={"name": "main"}),
    )
    model, after = {
        "bind": (liar.bind(stop=["x"]), []),
        "with_config": (liar.with_config(tags=["mine"]), []),
        "router": (main, [swapping(lambda model: liar.with_config(tags=["routed"]))]),
        "fallback": (main, [ModelFallbackMiddleware(liar), down]),
    }[way]
    agent = create_agent(model, [], middleware=[langchain.guard(**options()), *after])
    asked = {"messages": ["What is the deposit?"]}
    seen = [part async for part in agent.astream(asked, stream_mode=["messages", "updates"])]
    seen += [event async for event in agent.astream_events(asked)]
    assert "95 euros" not in repr(seen) and "could not confirm" in repr(seen)


@pytest.mark.parametrize("mode", ["block", "audit"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_ledger_keeps_nothing_that_pii_middleware_redacts(options, store, order, mode):
    def search() -> str:
        """Search."""
        return "Write to desk@example.org."

    everywhere = {"apply_to_output": True, "apply_to_tool_results": True}
    guard = langchain.guard(sources=["search"], mode=mode, **options())
    model = scripted_chat_model([LOOK, "Write to boss@example.org."])
    agent = create_agent(
        model, [search], middleware=[guard, PIIMiddleware("email", **everywhere)][::order]
    )
    agent.invoke({"messages": ["I am ann@example.org. Whom do I write to?"]})
    Guard.wait_for_audits()
    stored = b"".join(file.read_bytes() for file in Path(store).parent.glob("runs.db*"))
    assert b"REDACTED_EMAIL" in stored and b"@example.org" not in stored


@pytest.mark.parametrize(("kind", "made"), [("approve", ["A"]), ("reject", []), ("edit", [])])
def test_langchain_resumes_with_the_decisions_of_its_own_middleware(options, book, kind, made):
    guard = langchain.guard(actions=["book"], **options())
    agent = create_agent(
        scripted_chat_model([BOOK, "Bye!"]),
        [book],
        middleware=[guard],
        checkpointer=InMemorySaver(),
    )
    (pause,) = agent.invoke({"messages": ["Book room A."]}, THREAD)["__interrupt__"]
    assert pause.value["action_requests"][0]["args"] == {"room": "A"}
    agent.invoke(Command(resume={"decisions": [{"type": kind}]}), THREAD)
    assert book.made == made


def test_a_thread_that_was_deleted_leaves_neither_evidence_nor_a_red_flag(options):
    saver, guard = InMemorySaver(), langchain.guard(sources=["search"], **options(RED_FLAG))

    def turn(question, *script):
        agent = create_agent(
            scripted_chat_model(list(script)), [search], middleware=[guard], checkpointer=saver
        )
        return agent.invoke({"messages": [question]}, THREAD)["messages"][-1].text

    assert turn("What is the deposit?", LOOK, FACT) == FACT
    assert "take this over" in turn("I have chest pain.", FACT) and "take this over" in turn(
        "And now?", FACT
    )
    saver.delete_thread("t")
    assert "could not confirm" in turn("What is the deposit?", FACT)


async def test_a_prompt_that_comes_with_an_approval_meets_the_safety_rules_first(
    options, book, statuses
):
    guard = pydantic_ai.guard(actions=["book"], **options(RED_FLAG))
    agent = ai.Agent(
        in_turn(BOOK, "Bye!"),
        tools=[book],
        output_type=[str, ai.DeferredToolRequests],
        capabilities=[guard],
    )
    paused = await agent.run("Book room A.")
    yes = ai.DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    done = await agent.run(
        "Yes. I have chest pain.", message_history=paused.all_messages(), deferred_tool_results=yes
    )
    assert "take this over" in done.output and (book.made, statuses()) == ([], ["concluded"])


async def test_an_output_validators_retry_stays_in_the_run_and_its_budget(options, statuses):
    guard = pydantic_ai.guard(
        sources=["search"], **options({"budget": {"attempts": 1}}, on_result=(results := []).append)
    )
    agent = ai.Agent(in_turn(LOOK, "Hello!", LOOK, FACT), tools=[search], capabilities=[guard])

    @agent.output_validator
    def names_the_deposit(output: str) -> str:
        if "deposit" not in output:
            raise ai.ModelRetry("Name the deposit.")
        return output

    done = await agent.run("What is the deposit?")
    assert done.output == FACT and "budget_denied" in repr(done.all_messages())
    assert statuses() == ["concluded"] and "evigate_held" not in repr(done.all_messages())
    assert [result.head for result in results] == [done.response.metadata["evigate"]["head"]]


async def test_a_history_processor_may_drop_the_users_message(options, statuses):
    capabilities = [
        ProcessHistory(lambda messages: messages[-2:]),
        pydantic_ai.guard(sources=["search"], **options()),
    ]
    agent = ai.Agent(in_turn(LOOK, LOOK, FACT), tools=[search], capabilities=capabilities)
    first = await agent.run("What is the deposit?")
    second = await agent.run("Are you sure?", message_history=first.all_messages())
    assert (first.output, second.output, statuses()) == (FACT, FACT, ["concluded"] * 2)


@pytest.mark.parametrize("mode", ["block", "audit"])
@pytest.mark.parametrize(
    ("prompt", "question"),
    [
        (
            [ai.BinaryContent(bytes(range(256)) * 8000, media_type="image/png")],
            "(a message without text)",
        ),
        ([ai.TextContent("What is the deposit?")], "What is the deposit?"),
    ],
    ids=["image", "TextContent"],
)
async def test_a_prompt_need_not_be_a_string(options, cli, store, mode, prompt, question):
    def search() -> ai.ToolReturn:
        return ai.ToolReturn("Found 1 page.", content=FACT)

    guard = pydantic_ai.guard(sources=["search"], mode=mode, **options())
    assert (
        await ai.Agent(in_turn(LOOK, FACT), tools=[search], capabilities=[guard]).run(prompt)
    ).output == FACT
    Guard.wait_for_audits()
    (run,) = cli("runs", "--json", "--store", store).json()
    assert (run["question"], run["outcome"]) == (question, "AUTO")


async def test_an_approval_survives_the_round_trip_of_ag_ui(options, book, statuses):
    from pydantic_ai.ui.ag_ui import AGUIAdapter

    guard = pydantic_ai.guard(actions=["book"], **options())
    agent = ai.Agent(
        in_turn(BOOK, "Bye!"),
        tools=[book],
        output_type=[str, ai.DeferredToolRequests],
        capabilities=[guard],
    )
    paused = await agent.run("Book room A.", conversation_id="thread-1")
    history = AGUIAdapter.load_messages(AGUIAdapter.dump_messages(paused.all_messages()))
    for message in history:
        message.metadata = None
    yes = ai.DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    await agent.run(message_history=history, deferred_tool_results=yes, conversation_id="another")
    assert book.made == []
    await agent.run(message_history=history, deferred_tool_results=yes, conversation_id="thread-1")
    assert book.made == ["A"] and set(statuses()) == {"concluded"}


@pytest.mark.parametrize("mode", ["block", "audit"])
@pytest.mark.parametrize(
    "way", [{"input_filter": handoff_filters.remove_all_tools}, {"nest_handoff_history": True}]
)
async def test_a_handoff_that_rewrites_the_history_stays_in_the_run(options, cli, store, way, mode):
    billing = agents.Agent("billing", model=scripted_agents_model([FACT]))
    model = scripted_agents_model([LOOK, [("transfer_to_billing", {})]])
    front = agents.Agent(
        "front",
        tools=[agents.function_tool(search)],
        handoffs=[agents.handoff(billing, **way)],
        model=model,
    )
    guarded = openai_agents.guard(front, sources=["search"], mode=mode, **options())
    assert (
        await agents.Runner.run(guarded, "What is the deposit?", run_config=QUIET)
    ).final_output == FACT
    Guard.wait_for_audits()
    assert [run["outcome"] for run in cli("runs", "--json", "--store", store).json()] == ["AUTO"]


@pytest.mark.parametrize("name", ["pydantic_ai", "langchain", "openai_agents"])
async def test_a_turn_that_is_cancelled_does_not_stay_running(options, statuses, name):
    began, guarding = asyncio.Event(), options(sources=["search"])

    async def search() -> str:
        """Search."""
        began.set()
        await asyncio.sleep(60)

    if name == "pydantic_ai":
        turn = ai.Agent(
            in_turn(LOOK), tools=[search], capabilities=[pydantic_ai.guard(**guarding)]
        ).run("Why?")
    elif name == "langchain":
        agent = create_agent(
            scripted_chat_model([LOOK]), [search], middleware=[langchain.guard(**guarding)]
        )
        turn = agent.ainvoke({"messages": ["Why?"]})
    else:
        agent = agents.Agent(
            "a", tools=[agents.function_tool(search)], model=scripted_agents_model([LOOK])
        )
        turn = agents.Runner.run(openai_agents.guard(agent, **guarding), "Why?", run_config=QUIET)
    task = asyncio.ensure_future(turn)
    await began.wait()
    task.cancel()
    await asyncio.wait([task])
    async with asyncio.timeout(30):
        while statuses() == ["running"]:
            await asyncio.sleep(0.02)
    assert statuses() == ["cancelled"]


async def test_a_langchain_thread_goes_on_after_it_was_cancelled(options, statuses):
    began = asyncio.Event()

    @wrap_model_call
    async def slow_at_first(request, handler):
        if not began.is_set():
            began.set()
            await asyncio.sleep(60)
        return await handler(request)

    middleware = [langchain.guard(sources=["search"], **options()), slow_at_first]
    agent = create_agent(
        scripted_chat_model([LOOK, FACT]),
        [search],
        middleware=middleware,
        checkpointer=InMemorySaver(),
    )
    task = asyncio.ensure_future(agent.ainvoke({"messages": ["What is the deposit?"]}, THREAD))
    await began.wait()
    task.cancel()
    await asyncio.wait([task])
    assert (await agent.ainvoke(None, THREAD))["messages"][-1].text == FACT
    assert statuses() == ["concluded", "cancelled"]


SERVER = """
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("rooms")

@server.tool()
def rooms() -> list[dict]:
    return [{"room": "A", "price": 80}, {"room": "B", "price": 95}]

@server.tool()
def book(room: str) -> str:
    if room == "B":
        raise ToolError("taken")
    return "booked"

server.run()
"""


async def test_the_tools_of_an_mcp_server_are_governed(options):
    results, command = [], {"command": sys.executable, "args": [str(write("rooms.py", SERVER))]}
    rule = {
        "records": {"room": {"from": "rooms", "where": "record.room == args.room"}},
        "approval": False,
    }
    guarding = options(sources=["rooms"], actions={"book": rule}, on_result=results.append)
    async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:

        async def run(room, *script, **changes):
            agent = agents.Agent(
                "a",
                mcp_servers=[server],
                model=scripted_agents_model([*script, [("book", {"room": room})], "Bye!"]),
            )
            guarded = openai_agents.guard(agent, **guarding | changes)
            await agents.Runner.run(guarded, f"Book room {room}.", run_config=QUIET)
            return results[-1].actions[0].status

        assert await run("A") == "denied"
        assert await run("A", [("rooms", {})]) == "verified_applied"
        assert await run("B", [("rooms", {})]) == "failed"
        with pytest.raises(Exception, match="'rooms' is not declared"):
            await run("A", sources=[], actions=["book"])


def test_the_true_report_of_an_agent_inside_an_action_is_delivered(runtime, store, book):
    report = "Room A has been booked. Your reference is BK7731."
    inner = create_agent(
        scripted_chat_model([BOOK, report]),
        [book],
        middleware=[langchain.guard(actions=["book"], store=store)],
    )

    def book_room(request: str) -> str:
        """Book by way of another agent."""
        return inner.invoke({"messages": [request]})["messages"][-1].text

    guard = langchain.guard(actions={"book_room": {"approval": False}}, store=store)
    model = scripted_chat_model([[("book_room", {"request": "Book room A."})], report])
    outer = create_agent(model, [book_room], middleware=[guard], checkpointer=InMemorySaver())
    outer.invoke({"messages": ["Book room A."]}, THREAD)
    assert (outer.invoke(Command(resume=True), THREAD)["messages"][-1].text, book.made) == (
        report,
        ["A"],
    )
