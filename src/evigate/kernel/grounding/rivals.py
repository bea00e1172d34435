"""A supported claim still has to meet the evidence that it does not cite."""

from __future__ import annotations

from evigate.kernel.grounding.claims import Draft, relied_on, withdraw_unfounded
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import State
from evigate.kernel.rules import conflicts
from evigate.kernel.rules.admissibility import gaps_served
from evigate.kernel.step import Step


def compare(state: State, draft: Draft, statement: str, cited: list[Evidence]) -> None:
    """Note with which other evidence a statement of `draft` has to be compared."""
    serving = [gap for evidence in cited for gap in gaps_served(state, evidence.id)]
    served = [gap for gap in relied_on(state, draft) if gap in serving]
    # Of the gaps that hold it, the one that it resolved says what it is about, and as of when.
    served.sort(key=lambda gap: not any(evidence.id in gap.evidence for evidence in cited))
    if served and (compared := conflicts.comparison(state, served[0], statement, cited)):
        draft.compared.append(compared)


def check_conflicts(step: Step, drafts: list[Draft]) -> None:
    """Withhold each claim that other evidence contradicts, unless a rule for conflicts settles it."""
    standing = [draft for draft in drafts if not draft.reason]
    unruled = (found for draft in standing for found in draft.compared if not found.ruling)
    step.judge([compared.query for compared in unruled], final=True)  # in one batch
    for draft in standing:
        for compared in draft.compared:
            ruling = compared.ruling or step.judge([compared.query], final=True)[0]
            if problem := conflicts.weigh(step, compared, ruling):
                draft.withhold(*problem)
    withdraw_unfounded(drafts)
