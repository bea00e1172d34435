"""An OpenAI Agents SDK agent under `guard`. Its model is scripted to add a claim of its own."""

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from evigate.integrations.openai_agents import guard


def search(query: str) -> list[dict[str, str]]:
    """Search the handbook."""
    return [{"text": "The notice period is 30 days.", "document": "leaving.md"}]


call = function_call("search", {"query": "notice"}, call_id="1")
reply = assistant_message("The notice period is 30 days. You may keep your laptop for 2 years.")
model = ScriptedModel([[call], [reply], [reply]])  # asked to mend it, it says the same
agent = guard(Agent("assistant", model=model, tools=[function_tool(search)]), sources=["search"])
quiet = RunConfig(tracing_disabled=True)
print(Runner.run_sync(agent, "How long is the notice period?", run_config=quiet).final_output)
