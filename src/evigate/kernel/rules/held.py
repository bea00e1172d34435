"""The evidence that a run may use."""

from __future__ import annotations

from collections.abc import Iterable

from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt
from evigate.kernel.record.state import Gap, State

MAX_RIVALS = 15


def all_it_says(evidence: Evidence) -> list[str]:
    passage = evidence.passage
    dates = (passage.published, passage.effective_from, passage.effective_to)
    parts = (passage.text, passage.context, evidence.asked, *dates)
    return [part for part in parts if part]


def usable_evidence(state: State) -> list[Evidence]:
    """What the user said, and what some gap has admitted."""
    admitted = (gate.evidence for gate in state.gates.values() if gate.reason is None)
    return [state.evidence[each] for each in dict.fromkeys([*state.messages, *admitted])]


def rivals_of(state: State, gaps: Iterable[Gap], cited: Iterable[Evidence]) -> list[Excerpt]:
    held = {each.id: each for gap in gaps for each in state.admitted_for(gap)}
    named = {each.id for each in cited}
    return [Excerpt.of(each) for name, each in held.items() if name not in named][:MAX_RIVALS]
