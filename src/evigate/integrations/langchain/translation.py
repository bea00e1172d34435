"""LangChain's messages as a guard's, and its model as a judge."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableBinding
from pydantic_core import to_json

from evigate.guard.messages import Call, Message, Returned
from evigate.judges.borrowed import AgentsModel, Written
from evigate.support.threads import in_thread

_NAMES_OF_A_MODEL = ("model_name", "model", "model_id", "deployment_name")


def read(request: ModelRequest[Any]) -> list[Message]:
    return list(filter(None, map(_of_message, (request.system_message, *request.messages))))


def _of_message(message: Any) -> Message | None:
    if isinstance(message, SystemMessage):
        return Message("system", str(message.text))
    if isinstance(
        message, HumanMessage
    ):  # a summary is a model's words, though it has the user's role
        is_a_summary = message.additional_kwargs.get("lc_source") == "summarization"
        return None if is_a_summary else Message("user", str(message.text))
    if isinstance(message, ToolMessage):
        return Message.result(message.tool_call_id, returned_in(message, message))
    if isinstance(message, AIMessage):
        calls = [
            Call.of(call["id"] or "", call["name"], call["args"]) for call in message.tool_calls
        ]
        run = (message.response_metadata.get("evigate") or {}).get("run_id")
        return Message("assistant", str(message.text), calls, run=run)
    return None


def of_response(response: ModelResponse[Any]) -> Message:
    if response.structured_response is not None:
        return Message(
            "assistant", to_json(response.structured_response).decode(), is_structured=True
        )
    return _of_message(response.result[0]) or Message("assistant")


def returned_in(message: ToolMessage, native: Any) -> Returned:
    artifact, shown = message.artifact, message.content
    has_documents = isinstance(artifact, list) and _all(artifact, "page_content")
    if isinstance(shown, list) and shown and all(map(_is_text, shown)):
        shown = str(message.text)
    return Returned(native, shown, artifact if has_documents else None, message.status == "error")


def _all(values: Iterable[object], attribute: str) -> bool:
    return all(hasattr(value, attribute) for value in values)


def _is_text(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "text"


def noted(reply: Any, note: dict[str, Any]) -> Any:
    metadata = reply.response_metadata | {"evigate": note}
    return reply.model_copy(update={"response_metadata": metadata})


def as_judge(request: ModelRequest[Any], *, is_sync: bool) -> AgentsModel | None:
    """A chat model that names no provider's model is a stand-in for tests."""
    model: Any = request.model
    settings = dict(request.model_settings)
    while isinstance(model, RunnableBinding):  # what is bound may be tools, or a format of output
        model, settings = model.bound, {**model.kwargs, **settings}
    names = (getattr(model, key, None) for key in _NAMES_OF_A_MODEL)
    if not (name := next((name for name in names if name and isinstance(name, str)), None)):
        return None
    reaching = {key: value for key, value in settings.items() if key in ("extra_headers", "model")}
    unheard = {"callbacks": [], "tags": ["nostream"]}  # so that no stream of the graph has it

    async def send(instructions: str, message: str) -> Written:
        asked = [SystemMessage(instructions), HumanMessage(message)]
        reply = await (
            in_thread(lambda: model.invoke(asked, unheard, **reaching))
            if is_sync
            else model.ainvoke(asked, unheard, **reaching)
        )
        return Written(str(reply.text), tokens_of(reply))

    return AgentsModel(name, send)


def tokens_of(reply: Any) -> tuple[int, int]:
    usage = reply.usage_metadata
    return (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
