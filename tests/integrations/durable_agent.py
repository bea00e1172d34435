"""A guarded Pydantic AI agent under `TemporalDurability`, with a workflow for it. The model is scripted."""

import os

import pydantic_ai as ai
from pydantic_ai.durable_exec.temporal import PydanticAIWorkflow, TemporalDurability
from pydantic_ai.models.function import FunctionModel
from temporalio import workflow

from evigate.integrations.pydantic_ai import guard

made = []


async def search() -> str:
    return "The deposit is 40 euros."


async def book(room: str) -> str:
    made.append(room)
    return "booked"


def model(messages, info):
    steps = [ai.ToolCallPart("search"), ai.ToolCallPart("book", {"room": "A"})]
    taken = sum(bool(getattr(message, "tool_calls", ())) for message in messages)
    reply = ai.TextPart("The deposit is 40 euros. A room costs 95 euros.")
    return ai.ModelResponse([steps[taken] if taken < len(steps) else reply])


guarded = guard(
    sources=["search"],
    actions=["book"],
    mode=os.environ["MODE"],
    config={"agent": {"judge": "quote"}},
)
agent = ai.Agent(
    FunctionModel(model),
    name="desk",
    tools=[search, book],
    output_type=[str, ai.DeferredToolRequests],
    capabilities=[guarded, TemporalDurability()],
)


@workflow.defn
class Booking(PydanticAIWorkflow):
    __pydantic_ai_agents__ = [agent]

    @workflow.run
    async def run(self, prompt: str) -> str:
        result = await agent.run(prompt)
        if isinstance(result.output, ai.DeferredToolRequests):
            yes = ai.DeferredToolResults(approvals={result.output.approvals[0].tool_call_id: True})
            result = await agent.run(
                message_history=result.all_messages(), deferred_tool_results=yes
            )
        return result.output
