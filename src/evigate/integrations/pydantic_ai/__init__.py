"""A capability that guards a Pydantic AI agent."""

from __future__ import annotations

from typing import Any, Unpack

from pydantic_ai.capabilities import AbstractCapability

from evigate.guard.governor import Governor
from evigate.guard.observer import Observer
from evigate.guard.setup import Declared, Options, Setup
from evigate.guard_table import Mode
from evigate.integrations.pydantic_ai.auditing import Auditing
from evigate.integrations.pydantic_ai.blocking import Blocking

__all__ = ["governed_tools", "guard"]


def guard(
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Mode | None = None,
    **options: Unpack[Options],
) -> AbstractCapability[Any]:
    """A capability that governs an agent. Each of its tools is a source, an action or a utility.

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


def governed_tools(**options: Unpack[Options]) -> AbstractCapability[Any]:
    """Give an agent a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return Blocking(Governor(Setup(managed=True, **options)))
