"""What an abstention can still show: the admissible passages that came closest."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.kernel.answer.authority import Ground
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import quoting

MAX_NEAREST = 3
# Any other reason to abstain is a reason not to show the passages either.
_UNCONFIRMED = ("critical_gap_unresolved", "no_supported_claim", "verifier_rejected")


def nearest(state: State, grounds: Sequence[Ground], cited: Sequence[Evidence]) -> list[Evidence]:
    """Best first, and only if all that the run lacks is a confirmed answer."""
    decisive = [ground for ground in grounds if ground.outcome != "ALLOW_DEGRADED"]
    if not decisive or not all(_is_unconfirmed(state, ground) for ground in decisive):
        return []
    searched = [gap for gap in state.gaps.values() if gap.origin == "proposed"]
    rejected = any(ground.code == "verifier_rejected" for ground in decisive)
    searched = [gap for gap in searched if rejected or not gap.settled]
    shown = {evidence.passage.text for evidence in cited}
    found: dict[str, Evidence] = {}
    for evidence in (evidence for gap in searched for evidence in _ranked(state, gap)):
        if not evidence.is_message and evidence.passage.text not in shown:
            found.setdefault(evidence.passage.text, evidence)
    return list(found.values())[:MAX_NEAREST]


def _is_unconfirmed(state: State, ground: Ground) -> bool:
    gap = state.gaps.get(ground.subject or "")
    return ground.code in _UNCONFIRMED and (
        gap is None or (gap.origin == "proposed" and gap.kind != "user_information")
    )


def _ranked(state: State, gap: Gap) -> list[Evidence]:
    pick = gap.judged[-1] if gap.judged else None
    if pick and pick.near is not None:
        return [state.evidence[pick.weighed[near.excerpt]] for near in pick.near]
    return quoting.candidates(state, gap)


def likeliest(state: State, evidence: str) -> tuple[int, int] | None:
    """Where the sentence stands that the judge found likeliest to answer."""
    picks = (pick for gap in state.gaps.values() for pick in reversed(gap.judged))
    found = (x for pick in picks for x in pick.near or () if pick.weighed[x.excerpt] == evidence)
    return next(((near.start, near.end) for near in found if near.start < near.end), None)
