"""A model's question or label, which the user sees though no evidence supports it."""

from __future__ import annotations

import re

from evigate.kernel.rules.held import all_it_says, usable_evidence
from evigate.kernel.step import Step
from evigate.text.figures import figures
from evigate.text.holdings import unsupported_parts
from evigate.text.script import printable

MAX_LINE = 200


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
        held = [said for evidence in usable_evidence(state) for said in all_it_says(evidence)]
        # A bare number may be a scale ("from 0 to 10") or a year; an amount has to have a source.
        for amount in (figure for figure in figures(line) if figure.unit and not figure.doubtful):
            if unsupported_parts(amount.text, held):
                return f"it must hold no figure that nobody gave ({amount.text})"
    return None
