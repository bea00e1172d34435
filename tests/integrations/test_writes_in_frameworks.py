"""Writes under each framework's own validation, middleware and cancellation. The models are scripted."""

import asyncio
import itertools

import pytest
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ModelResponse,
    RunContext,
    TextPart,
    ToolCallPart,
)
from pydantic_ai.models.function import FunctionModel

from evigate.integrations import langchain, openai_agents, pydantic_ai

UNASKED = {"approval": False}


def calls_then_replies(tool, *arguments, reply="Anything else?"):
    def model(messages, info):
        made = sum(isinstance(message, ModelResponse) for message in messages)
        return ModelResponse(
            [ToolCallPart(tool, arguments[made]) if made < len(arguments) else TextPart(reply)]
        )

    return FunctionModel(model)


def langchain_agent(tool, arguments, reply, middleware, **more):
    from langchain.agents import create_agent
    from langchain.messages import AIMessage
    from langchain_core.language_models import GenericFakeChatModel

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    calls = (
        AIMessage("", tool_calls=[{"id": f"c{at}", "name": tool.__name__, "args": args}])
        for at, args in enumerate(arguments)
    )
    model = Scripted(messages=itertools.chain(calls, itertools.repeat(reply)))
    return create_agent(model, [tool], middleware=middleware, **more)


async def in_pydantic_ai(tool, arguments, question, **options):
    model = calls_then_replies(tool.__name__, *arguments)
    await Agent(model, tools=[tool], capabilities=[pydantic_ai.guard(**options)]).run(question)


async def in_langchain(tool, arguments, question, **options):
    agent = langchain_agent(tool, arguments, "Anything else?", [langchain.guard(**options)])
    await agent.ainvoke({"messages": [question]})


async def in_openai_agents(tool, arguments, question, **options):
    import agents
    from agents.testing import ScriptedModel, assistant_message, function_call

    calls = [
        [function_call(tool.__name__, args, call_id=f"c{at}")] for at, args in enumerate(arguments)
    ]
    model = ScriptedModel([*calls, *[[assistant_message("Anything else?")]] * 2])
    agent = agents.Agent("bank", tools=[agents.function_tool(tool)], model=model)
    quiet = agents.RunConfig(tracing_disabled=True)
    await agents.Runner.run(openai_agents.guard(agent, **options), question, run_config=quiet)


@pytest.mark.parametrize("play", [in_pydantic_ai, in_langchain, in_openai_agents])
@pytest.mark.parametrize("first", ["1", "one"])
async def test_rules_see_converted_arguments_and_invalid_ones_lock_nothing(
    runtime, store, play, first
):
    closed = []

    def close(account: int) -> str:
        """Close an account."""
        closed.append(account)
        return "closed"

    actions = {"close": UNASKED | {"allow": "args.account != 1"}}
    await play(
        close,
        [{"account": first}, {"account": "2"}],
        "Close account 2.",
        actions=actions,
        store=store,
    )
    assert closed == [2]


@pytest.mark.parametrize("order", [list, reversed])
def test_retry_middleware_cannot_pay_twice(runtime, store, order):
    from langchain.agents.middleware import ToolRetryMiddleware

    paid = []

    def pay(invoice_id: str) -> str:
        """Pay an invoice."""
        paid.append(invoice_id)
        if len(paid) == 1:
            raise TimeoutError
        return "paid"

    middleware = [
        langchain.guard(actions={"pay": UNASKED}, store=store),
        ToolRetryMiddleware(initial_delay=0),
    ]
    agent = langchain_agent(
        pay, [{"invoice_id": "INV-204"}], "It is paid.", list(order(middleware))
    )
    last = agent.invoke({"messages": ["Pay invoice INV-204."]})["messages"][-1]
    assert paid == ["INV-204"] and "Result unknown" in last.text


@pytest.mark.parametrize(("said", "is_delivered"), [(20, True), (80, False)])
def test_a_receipt_has_the_arguments_that_a_person_edited(runtime, store, said, is_delivered):
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    written, reply = [], f"I have refunded {said} euros for order A-17."

    def refund(order_id: str, amount: int):
        """Refund an order."""
        written.append(amount)
        return {"refund_id": "R-5", "status": "succeeded"}

    middleware = [
        langchain.guard(actions={"refund": UNASKED}, store=store),
        HumanInTheLoopMiddleware({"refund": True}),
    ]
    asked, thread = {"order_id": "A-17", "amount": 80}, {"configurable": {"thread_id": "1"}}
    agent = langchain_agent(refund, [asked], reply, middleware, checkpointer=InMemorySaver())
    agent.invoke({"messages": ["Refund 80 euros for order A-17."]}, thread)
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": asked | {"amount": 20}}}
    state = agent.invoke(Command(resume={"decisions": [edit]}), thread)
    assert written == [20] and (state["messages"][-1].text == reply) == is_delivered


@pytest.mark.parametrize("options", [{}, {"subject": lambda context: context.deps}])
async def test_three_users_who_say_the_same_at_once_get_three_writes(runtime, store, options):
    closed, everyone = [], asyncio.Barrier(3)

    async def close_account(context: RunContext[str]) -> str:
        """Close the account."""
        await asyncio.wait_for(everyone.wait(), 60)
        closed.append(context.deps)
        return "closed"

    guarded = pydantic_ai.guard(actions={"close_account": UNASKED}, store=store, **options)
    agent = Agent(
        calls_then_replies("close_account", {}), tools=[close_account], capabilities=[guarded]
    )
    await asyncio.gather(*(agent.run("Close my account.", deps=user) for user in "abc"))
    assert sorted(closed) == ["a", "b", "c"]


@pytest.mark.parametrize("options", [{}, {"subject": lambda: "ann"}])
async def test_a_message_sent_again_after_a_hang_up_refunds_once(runtime, store, cli, options):
    refunds, begun, may_end = [], asyncio.Event(), asyncio.Event()

    async def refund(order_id: str) -> str:
        """Refund an order."""
        begun.set()
        await may_end.wait()
        refunds.append(order_id)
        return "refunded"

    agent = Agent(
        calls_then_replies("refund", {"order_id": "A-17"}),
        tools=[refund],
        output_type=[str, DeferredToolRequests],
        capabilities=[pydantic_ai.guard(actions={"refund": UNASKED}, store=store, **options)],
    )
    first = asyncio.create_task(agent.run("Refund order A-17."))
    await begun.wait()
    first.cancel()
    await asyncio.wait([first])
    may_end.set()
    async with asyncio.timeout(60):  # the result that comes late is recorded
        while "verified_applied" not in cli("trace", "last", "--store", store, "--json").out:
            await asyncio.sleep(0.05)
    again = (await agent.run("Refund order A-17.")).output
    assert refunds == ["A-17"]
    assert "An earlier request" in again if options else again.approvals
