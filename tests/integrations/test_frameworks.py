"""One suite over three real frameworks, with scripted models."""

import json

import pytest
from frameworks import (
    FACT,
    FRAMEWORKS,
    QUESTION,
    calls,
    play,
    scripted_agents_model,
    scripted_chat_model,
    search,
)
from guards import BOOKING, SITUATIONS

from evigate import Config, UsageError
from evigate.integrations import langchain, openai_agents, pydantic_ai

DRAFT = [[("search", {"query": "q"})], f"{FACT} Laptops may be kept."]
QUOTE = {"agent": {"judge": "quote"}}
each_framework = pytest.mark.parametrize("name", FRAMEWORKS)


@each_framework
@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_guard_holds(cli, situation, name):
    assert situation(name, True)


@each_framework
def test_a_refused_approval_writes_nothing(name):
    assert play(name, BOOKING, approval=True) is None
    assert "not approved" in play(name, BOOKING, approval=True, reply=False) and not calls(
        "bookings"
    )


@each_framework
@pytest.mark.parametrize(
    ("reply", "said"), [("no", FACT), ("yes", "A person needs to take this over")]
)
def test_a_required_question_uses_the_frameworks_pause(name, reply, said):
    config = {"facts": {"ill": {"question": "Are you ill?"}}, "rules": {"care": {"when": "ill"}}}
    assert play(name, DRAFT, config=config) is None and not calls("searches")
    assert said in play(name, DRAFT, reply=reply, config=config)


async def streamed_by_pydantic_ai(**options):
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel

    def model(messages, info):
        first = [ai.TextPart("Laptops first."), ai.ToolCallPart(*DRAFT[0][0])]
        return ai.ModelResponse(first if len(messages) == 1 else [ai.TextPart(DRAFT[1])])

    agent = ai.Agent(
        FunctionModel(model), tools=[search], capabilities=[pydantic_ai.guard(**options)]
    )
    async with agent.run_stream_events(QUESTION) as events:
        return [each async for each in events]


async def streamed_by_langchain(**options):
    from langchain.agents import create_agent

    agent = create_agent(
        scripted_chat_model(DRAFT), [search], middleware=[langchain.guard(**options)]
    )
    return [
        each
        async for each in agent.astream(
            {"messages": [QUESTION]}, stream_mode=["messages", "updates"]
        )
    ]


async def streamed_by_openai_agents(**options):
    from agents import Agent, RunConfig, Runner, function_tool

    agent = openai_agents.guard(
        Agent("a", tools=[function_tool(search)], model=scripted_agents_model(DRAFT)), **options
    )
    running = Runner.run_streamed(agent, QUESTION, run_config=RunConfig(tracing_disabled=True))
    return [getattr(each, "data", None) async for each in running.stream_events()]


@pytest.mark.parametrize(
    "stream", [streamed_by_pydantic_ai, streamed_by_langchain, streamed_by_openai_agents]
)
async def test_a_stream_holds_no_unchecked_text_and_an_undeclared_tool_is_an_error(stream):
    seen = repr(await stream(sources=["search"], config=QUOTE))
    assert FACT in seen and "Laptops" not in seen
    with pytest.raises(UsageError, match="'search' is not declared"):
        await stream(config=QUOTE)


def test_a_hosted_tool_is_an_error():
    from agents import Agent, WebSearchTool
    from langchain.agents import create_agent

    with pytest.raises(UsageError, match="cannot be governed"):
        openai_agents.guard(Agent("a", tools=[WebSearchTool()]), config=QUOTE)
    with pytest.raises(UsageError, match="cannot be governed"):
        create_agent(
            scripted_chat_model(DRAFT),
            [{"type": "web_search"}],
            middleware=[langchain.guard(config=QUOTE)],
        ).invoke({"messages": ["Why?"]})


async def test_an_agent_manages_its_own_gaps_over_a_retriever():
    import pydantic_ai as ai
    from langchain_core.documents import Document
    from langchain_core.runnables import RunnableLambda
    from pydantic_ai.models.function import FunctionModel

    found = [
        Document("It is a week.", metadata={"status": "draft"}),
        Document(FACT, metadata={"source": "leaving.md"}),
    ]
    config = Config.from_dict(
        QUOTE | {"sources": {"wiki": langchain.retriever_source(RunnableLambda(lambda _: found))}}
    )

    def model(messages, info):
        assert "a week" not in repr(messages) and {"approve", "answer"}.isdisjoint(
            t.name for t in info.function_tools
        )
        if len(messages) == 1:
            opening = {"question": QUESTION, "kind": "external_knowledge", "rationale": "Asked."}
            return ai.ModelResponse([ai.ToolCallPart("open_gap", opening)])
        if len(messages) == 3:
            return ai.ModelResponse(
                [ai.ToolCallPart("acquire", {"gap": "G1", "source": "wiki", "query": "notice"})]
            )
        cited = [json.loads(messages[4].parts[0].content)["evidence"][1]["id"]]
        steps = {
            5: ("resolve", {"gap": "G1", "answer": FACT, "evidence": cited}),
            7: ("conclude", {"claims": [{"text": FACT, "evidence": cited}]}),
        }
        return ai.ModelResponse([ai.ToolCallPart(*steps[len(messages)])])

    result = await ai.Agent(
        FunctionModel(model), capabilities=[pydantic_ai.governed_tools(config=config)]
    ).run(QUESTION)
    assert f"{FACT} [1]" in result.output and "[1] leaving.md" in result.output


@each_framework
@pytest.mark.parametrize("reviewed", [False, True])
def test_a_user_cannot_give_a_reviewers_approval(cli, name, reviewed):
    assert play(name, BOOKING, approval="reviewer") is None
    if reviewed:
        assert cli("approve", "last", "--store", "runs.db").status == 0
    text = play(name, BOOKING, approval="reviewer", reply=True)
    assert calls("bookings") == (BOOKING[1] in text) == reviewed
