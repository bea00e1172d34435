"""A Pydantic AI agent under `guard`. Its model is scripted to add a claim of its own."""

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from evigate.integrations.pydantic_ai import guard


def search(query: str) -> list[dict[str, str]]:
    """Search the handbook."""
    return [{"text": "The notice period is 30 days.", "document": "leaving.md"}]


model = TestModel(
    call_tools=["search"],
    custom_output_text="The notice period is 30 days. You may keep your laptop for 2 years.",
)
agent = Agent(model, tools=[search], capabilities=[guard(sources=["search"])])
print(agent.run_sync("How long is the notice period?").output)
