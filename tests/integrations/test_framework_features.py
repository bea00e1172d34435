"""What each framework offers still works under the guard. The models are scripted."""

import asyncio

import agents
import pydantic_ai as ai
import pytest
from agents.testing import assistant_message, function_call
from frameworks import scripted_agents_model, scripted_chat_model
from langchain.agents import AgentState, create_agent
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.documents import Document
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openai.types.responses import ResponseReasoningItem
from pydantic import BaseModel
from pydantic_ai.models.function import FunctionModel

from evigate import UsageError
from evigate.integrations import OutputWithheld, langchain, openai_agents, pydantic_ai

QUIET = agents.RunConfig(tracing_disabled=True)
QUOTE = {"config": {"agent": {"judge": "quote"}}}
FACT = "The notice period is 30 days."
INNER = [[("book", {"room": "A"})], "I have booked it."]
OUTER = [[("book_it", {"input": "Book room A."})], "I have booked it."]


class Quote(BaseModel):
    room: str
    price: int


def rooms() -> dict:
    """List the rooms."""
    return {"room": "B12", "price": 80}


def structured(name, price):
    given, options = {"room": "B12", "price": price}, {"sources": ["rooms"]}
    if name == "pydantic_ai":

        def model(messages, info):
            call = ("rooms", {}) if len(messages) == 1 else (info.output_tools[0].name, given)
            return ai.ModelResponse([ai.ToolCallPart(*call)])

        agent = ai.Agent(
            FunctionModel(model),
            tools=[rooms],
            output_type=Quote,
            capabilities=[pydantic_ai.guard(**options)],
        )
        return asyncio.run(agent.run("What does a room cost?")).output
    if name == "langchain":
        model = scripted_chat_model([[("rooms", {})], [("Quote", given)]])
        agent = create_agent(
            model, [rooms], response_format=Quote, middleware=[langchain.guard(**options)]
        )
        return agent.invoke({"messages": ["What does a room cost?"]})["structured_response"]
    model = scripted_agents_model([[("rooms", {})], Quote(**given).model_dump_json()])
    agent = agents.Agent("a", tools=[agents.function_tool(rooms)], model=model, output_type=Quote)
    return asyncio.run(
        agents.Runner.run(
            openai_agents.guard(agent, **options), "What does a room cost?", run_config=QUIET
        )
    ).final_output


@pytest.mark.parametrize("name", ["pydantic_ai", "langchain", "openai_agents"])
def test_structured_output_is_checked_field_by_field(name):
    assert structured(name, 80) == Quote(room="B12", price=80)
    with pytest.raises(OutputWithheld) as refused:
        structured(name, 85)
    assert [claim.text for claim in refused.value.result.withheld] == ["price: 85"]


def test_a_command_updates_the_state_and_is_evidence_and_an_artifact_stays_hidden():
    class State(AgentState):
        seen: bool

    @tool
    def search(runtime: ToolRuntime) -> Command:
        """Search."""
        found = ToolMessage(
            FACT,
            tool_call_id=runtime.tool_call_id,
            artifact=[Document(FACT), Document("Kept apart.")],
        )
        return Command(update={"messages": [found], "seen": True})

    guard = langchain.guard(sources=["search"], **QUOTE)
    agent = create_agent(
        scripted_chat_model([[("search", {})], FACT]),
        [search],
        state_schema=State,
        middleware=[guard],
    )
    state = agent.invoke({"messages": ["How long is the notice?"]})
    assert (state["seen"], [message.text for message in state["messages"][-2:]]) == (
        True,
        [FACT, FACT],
    )


async def test_a_tool_returns_metadata_stays_hidden_and_a_provider_keeps_no_draft():
    def search() -> ai.ToolReturn:
        return ai.ToolReturn(FACT, metadata={"kept": "apart"})

    def model(messages, info):
        return ai.ModelResponse(
            [ai.TextPart(FACT) if len(messages) > 1 else ai.ToolCallPart("search")]
        )

    agent = ai.Agent(
        FunctionModel(model),
        tools=[search],
        capabilities=[pydantic_ai.guard(sources=["search"], **QUOTE)],
    )
    result = await agent.run("How long is the notice?")
    returned = result.all_messages()[2].parts[0]
    assert (result.output, returned.content, returned.metadata) == (FACT, FACT, {"kept": "apart"})
    with pytest.raises(UsageError, match="kept by the provider"):
        await agent.run("Why?", model_settings={"openai_previous_response_id": "auto"})


def booking(made):
    def book(room: str) -> str:
        """Book a room."""
        made.append(room)
        return "booking 17"

    return book


def test_an_approval_inside_a_tool_pauses_the_outer_langchain_agent():
    made = []
    inner = create_agent(
        scripted_chat_model(INNER),
        [booking(made)],
        middleware=[langchain.guard(actions=["book"], **QUOTE)],
    )

    def book_it(input: str) -> str:
        """Book by way of another agent."""
        return inner.invoke({"messages": [input]})["messages"][-1].text

    guard = langchain.guard(actions={"book_it": {"approval": False}}, **QUOTE)
    outer = create_agent(
        scripted_chat_model(OUTER), [book_it], middleware=[guard], checkpointer=InMemorySaver()
    )
    thread = {"configurable": {"thread_id": "t"}}
    assert "__interrupt__" in outer.invoke({"messages": ["Book room A."]}, thread) and made == []
    assert (outer.invoke(Command(resume=True), thread)["messages"][-1].text, made) == (
        OUTER[1],
        ["A"],
    )


async def test_an_approval_inside_a_tool_pauses_the_outer_openai_agent():
    made = []
    inner = agents.Agent(
        "inner", tools=[agents.function_tool(booking(made))], model=scripted_agents_model(INNER)
    )
    as_tool = openai_agents.guard(inner, actions=["book"], **QUOTE).as_tool("book_it", "Book.")
    outer = agents.Agent("outer", tools=[as_tool], model=scripted_agents_model(OUTER))
    outer = openai_agents.guard(outer, actions={"book_it": {"approval": False}}, **QUOTE)
    paused = await agents.Runner.run(outer, "Book room A.", run_config=QUIET)
    state = paused.to_state()
    state.approve(*paused.interruptions)
    assert made == []
    assert ((await agents.Runner.run(outer, state, run_config=QUIET)).final_output, made) == (
        OUTER[1],
        ["A"],
    )


async def test_a_sub_agents_prose_is_no_evidence():
    helper = agents.Agent("helper", model=scripted_agents_model(["It costs $70."])).as_tool(
        "helper", "Ask."
    )
    outer = agents.Agent(
        "outer",
        tools=[helper],
        model=scripted_agents_model([[("helper", {"input": "?"})], "It costs $70."]),
    )
    result = await agents.Runner.run(
        openai_agents.guard(outer, sources=["helper"], **QUOTE), "Price?", run_config=QUIET
    )
    assert "$70" not in result.final_output


@pytest.mark.parametrize("wrap", [lambda agent: agent, agents.handoff])
async def test_a_handoff_stays_governed(wrap):
    billing = agents.Agent("billing", model=scripted_agents_model([f"{FACT} It costs $70."]))
    script = [[("search", {})], [("transfer_to_billing", {})]]
    search = agents.function_tool(lambda: FACT, name_override="search")
    front = agents.Agent(
        "front", tools=[search], handoffs=[wrap(billing)], model=scripted_agents_model(script)
    )
    result = await agents.Runner.run(
        openai_agents.guard(front, sources=["search"], **QUOTE), "Notice?", run_config=QUIET
    )
    assert result.last_agent.name == "billing"
    assert result.final_output.startswith(FACT) and "$70" not in result.final_output


class Reasoning(agents.Model):
    """It refuses, as OpenAI does, a reasoning item without the item that followed it."""

    async def get_response(self, instructions, input, settings, *more, **named):
        self.settings, ids = settings, [item.get("id", "") for item in input]
        for at, name in enumerate(ids):
            assert not name.startswith("rs_") or ids[at + 1] == name.replace("rs_", "msg_")
        said = assistant_message("It costs $70.").model_copy(update={"id": f"msg_{len(input)}"})
        output = [ResponseReasoningItem(id=f"rs_{len(input)}", type="reasoning", summary=[]), said]
        calls = [function_call("search", {}, call_id="c1")] if len(input) == 1 else []
        return agents.ModelResponse([*output, *calls], agents.Usage(), None)

    def stream_response(self, *arguments, **named):
        raise NotImplementedError


async def test_the_runs_provider_settings_timeouts_and_reasoning_are_kept():
    model = Reasoning()

    class Provider(agents.ModelProvider):
        def get_model(self, name):
            assert name == "gpt-5.4"
            return model

    async def search() -> str:
        return FACT

    agent = agents.Agent("a", model="gpt-5.4", tools=[agents.function_tool(search, timeout=7)])
    guarded = openai_agents.guard(agent, sources=["search"], **QUOTE)
    config = agents.RunConfig(tracing_disabled=True, model_provider=Provider())
    first = await agents.Runner.run(guarded, "Notice?", run_config=config)
    again = agents.Runner.run_streamed(
        guarded, [*first.to_input_list(), {"role": "user", "content": "Sure?"}], run_config=config
    )
    assert [event async for event in again.stream_events()] and "$70" not in repr(
        again.to_input_list()
    )
    assert model.settings.reasoning == agent.model_settings.reasoning is not None
    assert guarded.tools[0].timeout_seconds == 7
