"""Which of the passages that the gates turned away a refusal should mention."""

from __future__ import annotations

from collections.abc import Iterator

from evigate.kernel.record.evidence import Gate
from evigate.kernel.record.state import State


def worth_telling(state: State) -> Iterator[Gate]:
    """Give each rejection, unless its source found the document to be beside the point."""
    for gate in state.gates.values():
        evidence = state.evidence[gate.evidence]
        attempt = state.attempts.get(evidence.attempt or "")
        fillers = attempt.finished.beside_the_point if attempt and attempt.finished else ()
        if gate.reason and not evidence.is_message and evidence.passage.document not in fillers:
            yield gate


def hold_the_best_match(state: State) -> bool:
    """Tell whether a search for something that is still open had such a passage as its first hit."""
    told = list(worth_telling(state))
    return any(
        attempt.gates[0] in told
        for gap in state.gaps.values()
        if not gap.settled
        for attempt in state.attempts_of(gap)
        if attempt.gates
    )
