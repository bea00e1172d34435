"""Middleware that guards a LangChain agent, and any retriever as a source."""

from __future__ import annotations

from typing import Any, Unpack

from evigate.errors import require_extra

require_extra("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware
from langchain_core.retrievers import BaseRetriever

from evigate.guard.governor import Governor
from evigate.guard.observer import Observer
from evigate.guard.setup import Declared, Options, Setup
from evigate.guard_table import Mode
from evigate.integrations.langchain.auditing import Auditing
from evigate.integrations.langchain.blocking import Blocking
from evigate.sources.python import as_passages

__all__ = ["governed_tools", "guard", "retriever_source"]


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Mode | None = None,
    **options: Unpack[Options],
) -> AgentMiddleware[Any, Any]:
    """Middleware that governs an agent. Each of its tools is a source, an action or a utility.

    Args:
        sources: The tools that read: their names, or a mapping from each name to its keys.
        actions: The tools that write, likewise.
        mode: "block", the default; or "audit", which changes nothing and records what would have
            been stopped.
        **options: See `Options`.

    Raises:
        UsageError: A tool is not declared, or cannot be governed.
        OutputWithheld: From a run of the agent, if its structured output does not pass.
    """
    setup = Setup(sources, actions, mode, **options)
    return Auditing(Observer(setup)) if setup.mode == "audit" else Blocking(Governor(setup))


def governed_tools(**options: Unpack[Options]) -> AgentMiddleware[Any, Any]:
    """Give an agent a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return Blocking(Governor(Setup(managed=True, **options)))


def retriever_source(retriever: BaseRetriever, **keys: Any) -> dict[str, Any]:
    """A table for `sources`, from `retriever` and any `keys` of evidence policy.

    A document's metadata, such as its status, meets the gates.
    """

    async def search(query: str, top_k: int) -> object:
        return as_passages(await retriever.ainvoke(query))

    return {"type": "python", "function": search, **keys}
