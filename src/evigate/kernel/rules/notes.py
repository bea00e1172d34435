"""Notes, experts and the reviewer. None of them is evidence, and none brings budget."""

from __future__ import annotations

from evigate.errors import one_line
from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence, run_tag
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.kernel.record.state import State
from evigate.kernel.rules import acquisition, admissibility
from evigate.kernel.rules.held import MAX_RIVALS
from evigate.kernel.step import Refuse, Step
from evigate.text.likeness import is_copy

MAX_EXPERTS = 8


def note(step: Step, command: c.Note) -> None:
    state = step.state
    for cited in command.evidence:
        if reason := admissibility.unusable(state, cited):
            raise Refuse(reason, f"{one_line(cited, 40)!r} is no admissible evidence of this run")
    name = f"N{len(state.notes) + 1}-{run_tag(state.run)}"
    step.emit(e.Noted(id=name, text=command.text, evidence=command.evidence))


def delegate(step: Step, command: c.Delegate) -> None:
    if denial := acquisition.gap_denial(step, command.gap):
        raise Refuse(*denial)
    if (count := len(step.state.experts)) >= MAX_EXPERTS:
        raise Refuse("budget_exhausted", f"a run has at most {MAX_EXPERTS} experts; go on alone")
    step.emit(e.Delegated(id=f"X{count + 1}", gap=command.gap, task=command.task))


def within_brief(step: Step, command: c.Command) -> None:
    if not isinstance(command, c.ExpertCommand) or command.expert is None:
        return
    if not (expert := step.state.experts.get(command.expert)):
        raise Refuse("unknown_expert", "there is no such expert; delegate makes one")
    if getattr(command, "gap", None) not in (None, expert.gap):
        raise Refuse("outside_brief", f"{expert.id} works on {expert.gap} alone")


def brought_by(state: State, expert: str) -> tuple[list[Evidence], list[Evidence]]:
    """What an expert added, and what it only repeated: a copy of what was held before it."""
    new: list[Evidence] = []
    repeated: list[Evidence] = []
    held = [each for each in state.evidence.values() if not admissibility.unusable(state, each.id)]
    for attempt in (a for a in state.attempts.values() if a.started.expert == expert):
        for each in (state.evidence[g.evidence] for g in attempt.gates if g.reason is None):
            before = held[: held.index(each)]
            copied = any(is_copy(each.passage.text, other.passage.text) for other in before)
            (repeated if copied or attempt.outcome == "duplicate" else new).append(each)
    return new, repeated


def consult(step: Step, command: c.Consult) -> None:
    state = step.state
    held = {each.id: each for gap in state.gaps.values() for each in state.admitted_for(gap)}
    query = Query(
        op="verifies",
        question=state.started.question,
        claims=command.statements,
        excerpts=[Excerpt.of(each) for each in held.values()][:MAX_RIVALS],
    )
    (opinion,) = step.judge([query])
    sufficient = None if opinion.cause else opinion.label == "supports" and not opinion.missing
    step.emit(
        e.Advised(sufficient=sufficient, missing=opinion.missing, contradicted=opinion.contradicted)
    )
