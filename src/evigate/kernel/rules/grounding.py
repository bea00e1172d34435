"""What code checks of a model's words, before any judge is asked about their meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable

from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt
from evigate.kernel.record.state import Gap, State
from evigate.kernel.step import Step
from evigate.text.figures import figures
from evigate.text.quantities import unsupported_parts
from evigate.text.script import printable

MAX_LINE = 200
MAX_RIVALS = 15


def ungrounded_figures(text: str, evidence: Iterable[Evidence]) -> list[str]:
    return unsupported_parts(text, [said for each in evidence for said in all_it_says(each)])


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


def line_objection(step: Step, line: str, *, check_figures: bool = True) -> str | None:
    """Why a question or a label may not be shown to the user. No evidence supports it."""
    state = step.state
    if len(line) > MAX_LINE or "\n" in line or printable(line) != line:
        return f"it must be one line of at most {MAX_LINE} characters"
    if re.search(r"://|www\.|\w\.[a-z]{2,}/", line):
        return "it must hold no link"
    if step.means("statement", line) or (step.policy.actions and step.means("success", line)):
        return "it must hold no statement, advice or report of success, only the question"
    if check_figures:
        held = usable_evidence(state)
        # A bare number may be a scale ("from 0 to 10") or a year; an amount has to have a source.
        for amount in (figure for figure in figures(line) if figure.unit and not figure.doubtful):
            if ungrounded_figures(amount.text, held):
                return f"it must hold no figure that nobody gave ({amount.text})"
    return None
