"""What a guard has to know of the graph around it: its thread, and the middleware that redacts."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, PIIMiddleware
from langchain.agents.middleware.pii import PIIDetectionError
from langchain.messages import AIMessage, ToolMessage
from langgraph.config import get_config

from evigate.guard.messages import Returned

BLOCKED = "(blocked, for the personal data in it)"


class Neighbourly(AgentMiddleware[Any, Any]):
    """Middleware that keeps out of the ledger what a `PIIMiddleware` keeps out of the messages.

    The user's words are read only after those have run. A tool's result and a reply are recorded
    before, so their rules are applied here as well.
    """

    own_tools: Sequence[Any] = ()
    _redactors: Sequence[PIIMiddleware[Any, Any]] = ()

    @property
    def tools(self) -> Sequence[Any]:  # type: ignore[override]
        """`create_agent` tells no middleware of the others, so they are noted when it asks for these."""
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            beside = frame.f_locals.get("middleware")
            if isinstance(beside, list | tuple) and self in beside:
                found = (other for other in beside if isinstance(other, PIIMiddleware))
                self._redactors = list(dict.fromkeys([*self._redactors, *found]))
                break
        return self.own_tools

    def redacted(self, message: Any) -> Any:
        """Give a model's or a tool's message as the agent will keep it.

        Raises:
            PIIDetectionError: A rule blocks it.
        """
        is_a_reply, runtime = isinstance(message, AIMessage), Any
        for redactor in self._redactors:
            hook: Any = redactor.after_model if is_a_reply else redactor.before_model
            changed = hook({"messages": [AIMessage(""), message]}, runtime) or {}
            message = changed.get("messages", [message])[-1]
        return message

    def redacted_result(self, returned: Returned) -> Returned:
        def of(content: Any) -> Any:
            return self.redacted(ToolMessage(content, tool_call_id="")).content

        if not self._redactors:
            return returned
        try:
            documents = returned.documents and [
                document.model_copy(update={"page_content": of(document.page_content)})
                for document in returned.documents
            ]
            return returned._replace(shown=of(returned.shown), documents=documents)
        except PIIDetectionError:  # the middleware itself raises it too
            return returned._replace(shown=BLOCKED, documents=None)


def thread_id() -> object:
    return get_config().get("configurable", {}).get("thread_id")


def has_checkpoints() -> bool:
    return bool(get_config().get("configurable", {}).get("__pregel_checkpointer"))
