"""What one run adds to the statistics. It is stored as the run ends, and holds no text."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from evigate.kernel.answer.reply import CUT_WITH_ANOTHER
from evigate.kernel.record import events as e
from evigate.kernel.record.result import WithheldClaim
from evigate.kernel.record.state import State
from evigate.ledger.history import History

Blame = Literal[
    "knowledge_missing", "not_confirmed", "policy_refused", "infrastructure_failed", "model_erred"
]
Timed = tuple[datetime, e.Event]
_BRANCHES = {
    "AUTO": "accepted",
    "ALLOW_DEGRADED": "accepted",
    "ESCALATE": "escalated",
    "failed": "failed",
}


class Tally(NamedTuple):
    figures: list[str]  # each as table:code, as often as it counts
    tokens: int
    money: str
    unpriced_tokens: int
    branch: str | None  # of the latencies, once it has concluded or failed
    first_output_ms: int
    end_ms: int


def tally_of(state: State, events: Sequence[Timed]) -> Tally:
    timed = state.status in ("concluded", "failed")
    return Tally(
        figures_of(state),
        int(state.used("tokens")),
        str(state.used("money")),
        int(state.used("unpriced_tokens")),
        _BRANCHES.get(label_of(state), "declined") if timed else None,
        *_times(events),
    )


def timed_events(history: History) -> list[Timed]:
    return [(entry.at, entry.event) for entry in history.entries]


def figures_of(state: State) -> list[str]:
    mark = None if state.erased else state.mark
    tables: dict[str, Sequence[str | None]] = {
        "outcomes": [label_of(state)],
        "attempts": [each.outcome for each in state.attempts.values()],
        "stop_reasons": [gap.stop_reason for gap in state.gaps.values()],
        "rejections": [gate.reason for gate in state.gates.values()],
        "withheld": [each.reason for each in getattr(state.end, "withheld", ())],
        "attribution": [blame(state)],
        "marks": [mark.verdict, "confirmed" if mark.confirmed else "unconfirmed"] if mark else [],
    }
    if state.started.guarded:
        tables |= _guarded(state)
    if state.marks and not state.erased:
        tables["guard_marks"] = ["any", *(mark.verdict for mark in state.marks.values())]
    return [f"{table}:{code}" for table, codes in tables.items() for code in codes if code]


def objections(state: State) -> Iterator[WithheldClaim]:
    """Give each sentence of a guarded agent that failed for a reason of its own, also in a draft."""
    withheld = (held for words in state.words for held in words.checked.withheld)
    own = {(held.text, held.reason): held for held in withheld if held.reason != CUT_WITH_ANOTHER}
    return iter(own.values())


def _denials(state: State) -> list[str]:
    """A person's refusal is none."""
    refusals = (write.denied or write.objected for write in state.actions.values())
    return [
        no.rule or no.code for no in refusals if no and no.code not in ("not_approved", "not_sent")
    ]


def _pauses(state: State) -> list[str]:
    writes = (
        write.requested.waits_because or "policy"
        for write in state.actions.values()
        if write.requested.approver
    )
    return [*writes, *("question" for name in state.times_put if name not in state.actions)]


def _guarded(state: State) -> dict[str, Sequence[str | None]]:
    """`guard` counts a turn once for each thing that befell it."""
    fate, denials, pauses = _fate_of_reply(state), _denials(state), _pauses(state)
    befell = {
        "caught": fate not in (None, "unchanged") or any(objections(state)),
        "repaired": fate == "repaired",
        "denied": denials,
        "paused": pauses,
    }
    return {
        "guard": [name for name, has in befell.items() if has],
        "replies": [fate, *_fates_of_writes(state)],
        "objections": [held.reason for held in objections(state)],
        "denials": denials,
        "pauses": pauses,
    }


def label_of(state: State) -> str:
    return state.end.outcome if isinstance(state.end, e.Concluded) else state.status


def blame(state: State) -> Blame | None:
    """Why a run gave less than a whole answer: the first of these that its record shows."""
    end = state.end
    if not isinstance(end, e.Concluded) or end.outcome == "AUTO":
        return "infrastructure_failed" if state.status == "failed" else None
    stops = {gap.stop_reason for gap in state.gaps.values() if not gap.settled}
    short = [a for gap in state.gaps.values() if not gap.settled for a in state.attempts_of(gap)]
    actions = set(
        end.envelope.get("actions", {}).values()
    )  # as at the end: no review changes a cause
    codes = {reason.code for reason in end.reasons}
    unchecked = any(each.reason == "not_checked" for each in end.withheld)
    if codes & {"rule_fired", "rule_error"}:
        return "policy_refused"
    if "conflict" in codes:
        return "not_confirmed"
    if (
        any(a.outcome == "tool_failure" for a in short)
        or actions & {"failed", "unknown"}
        or unchecked
    ):
        return "infrastructure_failed"
    if stops & {"permission_boundary", "budget_exhausted"} or "denied" in actions:
        return "policy_refused"
    if any(attempt.gates and attempt.gates[0].reason for attempt in short):  # the best hit
        return "policy_refused"
    if end.withheld and not stops:
        return "model_erred"
    answered = end.outcome == "ALLOW_DEGRADED" and not stops
    return "not_confirmed" if end.nearest or answered else "knowledge_missing"


def _fate_of_reply(state: State) -> str | None:
    if not (state.started.guarded and isinstance(end := state.end, e.Concluded)):
        return None
    if not end.withheld and end.outcome in ("AUTO", "ALLOW_DEGRADED"):
        return "repaired" if any(words.kind == "draft" for words in state.words) else "unchanged"
    return "would_be_changed" if state.is_audited else "changed"


def _fates_of_writes(state: State) -> Iterator[str]:
    for action in state.actions.values():
        if action.objected:
            yield "write_would_be_denied"
        elif action.approved and action.approved.by == e.AUDIT_MODE:
            yield "write_would_wait"


def _times(events: Sequence[Timed]) -> tuple[int, int]:
    spent, first_output, waiting = 0.0, None, False
    for (before, _), (at, event) in itertools.pairwise(events):
        spent += 0 if waiting else (at - before).total_seconds() * 1000
        waiting = isinstance(event, e.UserAsked | e.RunFailed)
        if first_output is None and (waiting or isinstance(event, e.Concluded)):
            first_output = spent
        if isinstance(event, e.Concluded):
            break
    return round(first_output or spent), round(spent)
