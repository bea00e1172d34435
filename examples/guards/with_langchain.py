"""A LangChain agent under `guard`. Its model is scripted to add a claim of its own."""

from langchain.agents import create_agent
from langchain.messages import AIMessage
from langchain_core.language_models import GenericFakeChatModel

from evigate.integrations.langchain import guard


def search(query: str) -> list[dict[str, str]]:
    """Search the handbook."""
    return [{"text": "The notice period is 30 days.", "document": "leaving.md"}]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools: object, **options: object) -> "Scripted":
        return self


call = AIMessage("", tool_calls=[{"id": "1", "name": "search", "args": {"query": "notice"}}])
reply = "The notice period is 30 days. You may keep your laptop for 2 years."
model = Scripted(messages=iter([call, reply, reply]))  # asked to mend it, it says the same
agent = create_agent(model, [search], middleware=[guard(sources=["search"])])
print(agent.invoke({"messages": ["How long is the notice period?"]})["messages"][-1].text)
