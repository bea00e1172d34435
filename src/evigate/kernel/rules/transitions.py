"""Every way in which a gap changes its state."""

from __future__ import annotations

from typing import Literal, NamedTuple

from evigate.kernel.record import events as e
from evigate.kernel.record.base import GapState, StopReason
from evigate.kernel.record.state import Gap
from evigate.kernel.step import Step

Move = Literal["resolve", "restate", "dismiss", "stop", "reopen"]


class Transition(NamedTuple):
    starts: tuple[GapState, ...]
    end: GapState


TRANSITIONS: dict[Move, Transition] = {
    # What was found or said after a gap was stopped can still settle it.
    "resolve": Transition(("open", "unresolved"), "resolved"),
    "restate": Transition(("resolved",), "resolved"),  # the user gives a fact a new value
    "dismiss": Transition(("open", "unresolved"), "dismissed"),
    "stop": Transition(("open", "unresolved"), "unresolved"),
    "reopen": Transition(("resolved", "unresolved", "dismissed"), "open"),
}


def move(
    step: Step,
    gap: Gap,
    name: Move,
    reason: StopReason | None = None,
    *,
    answer: str | None = None,
    evidence: list[str] | None = None,
    note: str | None = None,
) -> None:
    """Nothing else changes a gap's state, so no question to the user outlives its gap."""
    state, transition = step.state, TRANSITIONS[name]
    assert state.gaps[gap.id].state in transition.starts, f"{gap.id} cannot {name}"
    for pending in [pending for pending in state.pending.values() if pending.gap == gap.id]:
        step.emit(e.PendingClosed(id=pending.id))
        if state.attempts[pending.id].finished is None:
            step.emit(e.AttemptFinished(id=pending.id, outcome="no_result", cause="unanswered"))
    step.emit(
        e.GapChanged(
            gap=gap.id,
            state=transition.end,
            stop_reason="gap_resolved" if transition.end == "resolved" else reason,
            answer=answer,
            evidence=evidence or [],
            note=note,
        )
    )
