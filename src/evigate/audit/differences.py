"""Where two states of one run differ: gates, attempts, gaps, actions, claims and the outcome."""

from __future__ import annotations

from collections.abc import Iterator

from evigate.kernel.record.base import Record
from evigate.kernel.record.events import Concluded
from evigate.kernel.record.state import State


class Difference(Record):
    kind: str
    subject: str
    recorded: str | None
    replayed: str | None


def _decided(state: State) -> Iterator[tuple[str, str, str | None]]:
    for (gap, evidence), gate in state.gates.items():
        document = state.evidence[evidence].passage.document
        yield "gate", f"{evidence} ({document}) for {gap}", gate.reason or "admissible"
    for name, attempt in state.attempts.items():
        yield "attempt", name, attempt.outcome
    for name, each in state.gaps.items():
        yield "gap", name, each.stop_reason if each.state == "unresolved" else each.state
    for name, flag in state.flags.items():
        yield "rule", name, flag.outcome
    for name, action in state.actions.items():
        refusal = action.denied or action.objected
        yield "action", name, refusal.code if refusal else action.status
    if isinstance(end := state.end, Concluded):
        yield from (("claim", each.text, "delivered") for each in end.claims)
        yield from (("claim", each.text, "unverified") for each in end.unverified)
        yield from (("claim", each.text, each.reason) for each in end.withheld)
        yield "verdict", "", state.verified.verdict if state.verified else None
        yield "reasons", "", ", ".join(each.code for each in end.reasons) or None
        yield "outcome", "", end.outcome


def differences(
    recorded: State, replayed: State, *, only: tuple[str, ...] = ()
) -> list[Difference]:
    old, new = (
        {(kind, name): value for kind, name, value in _decided(s)} for s in (recorded, replayed)
    )
    return [
        Difference(kind=key[0], subject=key[1], recorded=old.get(key), replayed=new.get(key))
        for key in old | new
        if old.get(key) != new.get(key)
        and (not only or (key[0] in only and key in old and key in new))
    ]
