"""Run cases. Sources and models are real; actions are not, so no case changes the world."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from evigate.actions import ActionConfig, ActionFailed
from evigate.agent.agent import Agent
from evigate.audit.tally import Blame, blame
from evigate.evaluation.cases import ANSWERED, Case, Ending
from evigate.kernel.record.base import Record
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.support import progress


class Trial(Record):
    id: str
    run_id: str
    question: str
    outcome: str
    answered: bool  # or acted
    answerable: bool
    passed: bool
    shown: bool  # answered rightly, or declined with the answer among the nearest passages
    problems: list[str]
    right_actions: bool | None  # by name alone, whatever their arguments. Null if none is expected
    attribution: Blame | None
    slices: list[str]
    pair: str | None
    text: str

    @property
    def wrong(self) -> bool:
        return self.answered and bool(self.problems)


class _StandIn(ActionConfig):
    ends: Ending = "verified_applied"

    async def write(self, key: str, args: Mapping[str, Any], subject: str | None) -> Any:
        if self.ends in ("verified_applied", "pending"):
            return "done (simulated)" if self.ends == "verified_applied" else "pending (simulated)"
        raise ActionFailed("simulated") if self.ends == "failed" else TimeoutError("simulated")


async def play(agent: Agent, case: Case) -> Run:
    """The run of one case, taken as far as its replies go."""
    replies, runtime = list(case.replies), agent.runtime
    agent.pilot.ask_user = lambda prompt: replies.pop(0) if replies else None
    runtime.engine.must_qualify, runtime.engine.patient = False, True
    runtime.engine.actions = {
        name: _StandIn(
            function=each.function, mcp=each.mcp, ends=case.receipts.get(name, "verified_applied")
        )
        for name, each in agent.config.actions.items()
    }
    own = {"simulated": True, "tenant": f"eval-{secrets.token_hex(6)}"}  # its locks bind nobody
    opening = Opening.of(
        case.question, None, case.as_of, case.subject, (), case.history, case.groups
    )
    run = await agent.pilot.start(opening.model_copy(update=own))
    result = await agent.pilot.drive(run)
    while approval := next((each for each in result.pending if each.kind == "approval"), None):
        await run.approve(action=approval.id, approved=bool(replies) and replies.pop(0) == "yes")
        result = await agent.pilot.drive(run)
    return run


async def run_case(agent: Agent, case: Case) -> Trial:
    return await scored(await play(agent, case), case)


async def scored(run: Run, case: Case) -> Trial:
    result = await run.result()
    state, problems = run.journal.state, list(case.expect.unmet(result))
    answered = result.outcome in ANSWERED or any(each.dispatched for each in state.actions.values())
    codes = {f"rejected:{gate.reason}" for gate in state.gates.values() if gate.reason}
    held = (x.passage for gap in state.gaps.values() for x in state.admitted_for(gap))
    overlooked = blame(state) in ("knowledge_missing", "not_confirmed") and any(
        case.expect.is_in(each) for each in held
    )
    wanted = sorted(each.action for each in case.expect.actions)
    made = sorted(each.action for each in result.actions if each.status != "denied")
    outcome = result.outcome or result.status
    return Trial(
        id=case.id, run_id=run.id, question=case.question, outcome=outcome, answered=answered,
        answerable=case.expect.answerable, passed=not problems, problems=problems,
        shown=(answered and not problems) or case.expect.is_near(result),
        right_actions=made == wanted if wanted else None,
        attribution="model_erred" if problems and (answered or overlooked) else blame(state),
        slices=[*case.slice, f"outcome:{outcome}", *sorted(codes)], pair=case.pair, text=result.text,
    )  # fmt: skip


async def run_cases(agent: Agent, cases: Sequence[Case]) -> list[Trial]:
    trials = []
    with progress.track(progress.Task("cases", len(cases), "rows")) as advance:
        for case in cases:
            trials.append(await run_case(agent, case))
            advance(1)
    broken = {each.pair for each in trials if not each.passed} - {None}
    return [x.model_copy(update={"passed": False}) if x.pair in broken else x for x in trials]
