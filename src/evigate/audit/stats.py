"""Counts over many runs: outcomes, why they fell short, what they cost and how long they took."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Literal

from evigate.errors import DamagedRecord
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Record
from evigate.kernel.record.state import State
from evigate.ledger.history import History

Blame = Literal[
    "knowledge_missing", "not_confirmed", "policy_refused", "infrastructure_failed", "model_erred"
]
MAX_SHOWN = 3
_BRANCHES = {"AUTO": "accepted", "ALLOW_DEGRADED": "accepted", "ESCALATE": "escalated"}


class Latency(Record):
    """Milliseconds of wall time, so parallel work counts once. Waiting for a person is left out."""

    runs: int
    first_output_p50: int
    first_output_p95: int
    end_p50: int
    end_p95: int


class Stopped(Record):
    run_id: str
    reason: str
    text: str


class Stats(Record):
    runs: int
    damaged: int
    outcomes: dict[str, int]
    attempts: dict[str, int]
    stop_reasons: dict[str, int]
    rejections: dict[str, int]
    withheld: dict[str, int]
    attribution: dict[str, int]
    replies: dict[str, int] = {}  # of guarded agents
    stopped: list[Stopped] = []  # the latest sentences of theirs that failed, for each reason
    tokens: int
    money: Decimal
    unpriced_tokens: int = 0
    latency: dict[str, Latency]


def label_of(state: State) -> str:
    return state.end.outcome if isinstance(state.end, e.Concluded) else state.status


def blame(state: State) -> Blame | None:
    """Why a run gave less than a whole answer: the first of these that its record shows."""
    end = state.end
    if not isinstance(end, e.Concluded) or end.outcome == "AUTO":
        return "infrastructure_failed" if state.status == "failed" else None
    stops = {gap.stop_reason for gap in state.gaps.values() if not gap.settled}
    short = [a for gap in state.gaps.values() if not gap.settled for a in state.attempts_of(gap)]
    actions = {each.status for each in state.actions.values()}
    unchecked = any(each.reason == "not_checked" for each in end.withheld)
    if state.flags:
        return "policy_refused"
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
    return "not_confirmed" if end.nearest else "knowledge_missing"


def _fate_of_reply(state: State) -> str | None:
    if not (state.started.guarded and isinstance(end := state.end, e.Concluded)):
        return None
    if not end.withheld and end.outcome in ("AUTO", "ALLOW_DEGRADED"):
        return "unchanged"
    return "would_be_changed" if end.envelope.get("audited") else "changed"


def _times(history: History) -> tuple[float, float]:
    spent, first_output, waiting = 0.0, None, False
    for before, entry in itertools.pairwise(history.entries):
        spent += 0 if waiting else (entry.at - before.at).total_seconds() * 1000
        waiting = isinstance(entry.event, e.UserAsked | e.RunFailed)
        if first_output is None and (waiting or isinstance(entry.event, e.Concluded)):
            first_output = spent
        if isinstance(entry.event, e.Concluded):
            break
    return first_output or spent, spent


def _latency(times: list[tuple[float, float]]) -> Latency:
    figures = {}
    for name, values in zip(("first_output", "end"), zip(*times, strict=True), strict=True):
        for rank in (50, 95):
            figures[f"{name}_p{rank}"] = round(
                sorted(values)[math.ceil(rank / 100 * len(values)) - 1]
            )
    return Latency(runs=len(times), **figures)


def stats(load: Callable[[str], History], runs: Iterable[str]) -> Stats:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    times, damaged, tokens, money = defaultdict(list), 0, 0, Decimal(0)
    stopped: list[Stopped] = []
    for run in runs:
        try:
            history = load(run)
        except DamagedRecord:
            damaged += 1
            continue
        state, label = history.state, label_of(history.state)
        seen: dict[str, list[str | None]] = {
            "outcomes": [label],
            "attempts": [each.outcome for each in state.attempts.values()],
            "stop_reasons": [gap.stop_reason for gap in state.gaps.values()],
            "rejections": [gate.reason for gate in state.gates.values()],
            "withheld": [each.reason for each in getattr(state.end, "withheld", ())],
            "attribution": [blame(state)],
            "replies": [_fate_of_reply(state)],
        }
        for claim in getattr(state.end, "withheld", ()) if state.started.guarded else ():
            if claim.reason != "premise_withheld" and counts["shown"][claim.reason] < MAX_SHOWN:
                counts["shown"][claim.reason] += 1
                stopped.append(Stopped(run_id=run, reason=claim.reason, text=claim.text))
        for name, values in seen.items():
            counts[name].update(filter(None, values))
        counts["usage"]["unpriced"] += int(state.used("unpriced_tokens"))
        tokens, money = tokens + int(state.used("tokens")), money + state.used("money")
        if state.status in ("concluded", "failed"):
            times[_BRANCHES.get(label, "failed" if label == "failed" else "declined")].append(
                _times(history)
            )
    tables = (
        "outcomes",
        "attempts",
        "stop_reasons",
        "rejections",
        "withheld",
        "attribution",
        "replies",
    )
    return Stats(
        runs=counts["outcomes"].total(),
        damaged=damaged,
        **{name: dict(counts[name].most_common()) for name in tables},
        stopped=sorted(stopped, key=lambda each: each.reason),
        tokens=tokens,
        money=money,
        unpriced_tokens=counts["usage"]["unpriced"],
        latency={branch: _latency(each) for branch, each in times.items()},
    )
