"""Where each figure of a statement comes from: its evidence, the user, or a step that code checks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from evigate.kernel.record.state import State
from evigate.text import derivations
from evigate.text.comparisons import comparisons
from evigate.text.figures import Figure, figures, without_names
from evigate.text.quantities import (
    Quantity,
    quantities,
    unsupported_dates_and_quotations,
    unsupported_quantities,
)

RECENT_MESSAGES = 6
MAX_UNSOURCED = 50  # figures of one statement that are looked for among sums and the user's words


class Accounting(NamedTuple):
    missing: list[str]
    steps: list[str]  # such as "$81 = $46 + $35"
    users_own: list[str]


def account(
    state: State, statement: str, sources: Sequence[str], beside: Sequence[Figure] = ()
) -> Accounting:
    """`beside` holds supported figures that the rest of the answer states."""
    question = state.started.question
    text = without_names(statement, question)
    said = [state.evidence[name].passage.text for name in state.messages[-RECENT_MESSAGES:]]
    missing = unsupported_dates_and_quotations(text, [*sources, *said])
    unsourced = unsupported_quantities(text, sources, question)
    if len(unsourced) > MAX_UNSOURCED:
        return Accounting([*missing, *(x.text for x in unsourced[:MAX_UNSOURCED])], [], [])
    unsaid = set(unsupported_quantities(text, said, question) if unsourced else ())
    # The user's figure is theirs to give, but it cannot stand in for one that the source gives.
    own = [x for x in unsourced if x not in unsaid and not is_in_place_of_another(x, sources)]
    left = [quantity for quantity in unsourced if quantity not in own]
    operands = [*stated_figures(text, but=left), *beside, *stated_figures(question)]
    steps = []
    for _ in range(2):  # a total may rest on a subtotal
        for quantity in list(left):
            step = (
                derivations.rounding(quantity, sources)
                or derivations.arithmetic(quantity, operands)
                or derivations.applied(quantity, stated_figures(question), sources)
                or derivations.count(quantity, sources, f"{question} {text}")
            )
            if step:
                steps.append(step)
                operands.insert(0, quantity.figure)
                left.remove(quantity)
    for comparison, is_true in comparisons(text) if own else ():
        (steps if is_true else missing).append(comparison)
    return Accounting([*missing, *(x.text for x in left)], steps, [x.text for x in own])


def stated_figures(text: str, but: Sequence[Quantity] = ()) -> list[Figure]:
    barred = {quantity.figure.value for quantity in but}
    return [
        x.figure for x in quantities(text) if not x.figure.doubtful and x.figure.value not in barred
    ]


def is_in_place_of_another(own: Quantity, sources: Sequence[str]) -> bool:
    """Whether the same words stand around another figure in a source."""

    def frame(quantity: Quantity) -> tuple[str, str]:
        start, end = quantity.figure.start, quantity.figure.start + len(quantity.figure.text)
        width = 10 if quantity.sentence.isascii() else 3
        return quantity.sentence[:start].strip()[-width:], quantity.sentence[end:].strip()[:width]

    before, after = frame(own)
    theirs = (
        frame(x)
        for source in sources
        for x in quantities(source)
        if x.figure.unit == own.figure.unit
        and not any(map(x.figure.matches, figures(own.sentence)))
    )
    return any(
        (len(before) > 2 and before == one) or (len(after) > 2 and after == other)
        for one, other in theirs
    )
