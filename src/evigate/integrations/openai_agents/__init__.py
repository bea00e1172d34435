"""A guarded copy of an agent of the OpenAI Agents SDK."""

from __future__ import annotations

from typing import Any, Unpack

from evigate.errors import require_extra

require_extra("agents", "openai-agents")

from agents import Agent, ToolApprovalItem

from evigate.guard.calls import call_behind
from evigate.guard.governor import Governor
from evigate.guard.observer import Observer
from evigate.guard.setup import Declared, Options, Setup
from evigate.guard_table import Mode
from evigate.integrations.openai_agents import auditing, blocking, translation
from evigate.integrations.openai_agents.model import GovernedModel

__all__ = ["approval_prompt", "governed_tools", "guard"]


def guard(
    agent: Agent[Any],
    *,
    sources: Declared = (),
    actions: Declared = (),
    mode: Mode | None = None,
    **options: Unpack[Options],
) -> Agent[Any]:
    """A governed copy of an agent. Each of its tools is a source, an action or a utility.

    Args:
        agent: It stays as it is. The agents that it hands over to are governed too.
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
    if setup.mode == "audit":
        return auditing.audited(agent, Observer(setup))
    return blocking.governed(agent, Governor(setup))


def governed_tools(agent: Agent[Any], **options: Unpack[Options]) -> Agent[Any]:
    """Give a copy of `agent` a run's own commands, over the sources and actions of `config`.

    Raises:
        UsageError: One of the `Options` is unknown or not valid.
    """
    return blocking.governed(agent, Governor(Setup(managed=True, **options)))


async def approval_prompt(item: ToolApprovalItem) -> str | None:
    """Give the question to put to a person for `item`, one of a result's `interruptions`.

    It is None if the pause is the tool's own, and not the guard's.
    """
    model, run_id = item.agent.model, translation.run_of(item.call_id)
    if not (isinstance(model, GovernedModel) and run_id):
        return None
    run = await model.governor.runtime.open(run_id)
    waiting = run.journal.state.pending.values()
    return next(
        (wait.prompt for wait in waiting if call_behind(run, wait.id) == item.call_id), None
    )
