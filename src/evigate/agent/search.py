"""A run that only searches: the same gates and budgets, and no judge."""

from __future__ import annotations

from evigate.agent.local import LocalPlanner
from evigate.errors import Fault
from evigate.kernel.answer.searches import attempt_report
from evigate.kernel.record.result import Citation
from evigate.kernel.replies import citation_of
from evigate.kernel.rules.quoting import candidates
from evigate.runtime.run import Refused, Run


async def search(run: Run) -> list[Citation]:
    """What the run's question finds, best first. The run ends here."""
    planner = LocalPlanner(run)
    flags = list(planner.journal.state.flags)
    gap = await planner.open_main_gap()
    if not flags:
        await planner.search(gap)
    await run.cancel(reason="It was only a search.")
    if flags:
        raise Refused("safety_rule", f"the rule {flags[0]} applies; `ask` says what to do")
    state = planner.journal.state
    if found := candidates(state, state.gaps[gap.id], most=None):
        return [citation_of(evidence) for evidence in found]
    for attempt in state.attempts.values():
        problem = f"{attempt_report(attempt, 'en').rstrip('.')}; see `evigate trace {run.id}`"
        if attempt.outcome == "tool_failure":
            raise Fault(problem)
        if attempt.outcome in ("permission_denied", "budget_denied"):
            raise Refused(attempt.outcome, problem)
    return []
