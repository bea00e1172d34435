"""Counts over many runs: outcomes, why they fell short, what they cost and how long they took."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from evigate.audit.finding import Reader, load
from evigate.audit.tally import Tally, objections, tally_of, timed_events
from evigate.audit.totals import MAX_SHOWN, Totals, percentile
from evigate.errors import DamagedRecord
from evigate.kernel.record.base import Record

VERIFIED = 200  # the newest are read and checked each time, so that damage does not go unseen
SUBTOTAL_EVERY = 1000  # runs
_BATCH = 20_000
_TABLES = (
    "outcomes", "attempts", "stop_reasons", "rejections", "withheld", "attribution", "replies", "marks",
    "guard", "objections", "denials", "pauses",
)  # fmt: skip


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
    damaged_runs: list[str] = []  # the newest 20
    verified: int = 0  # against their chains just now. The rest count as they did when they ended
    outcomes: dict[str, int]
    attempts: dict[str, int]
    stop_reasons: dict[str, int]
    rejections: dict[str, int]
    withheld: dict[str, int]
    attribution: dict[str, int]
    replies: dict[str, int] = {}  # of guarded agents
    guard: dict[str, int] = {}  # their turns with a catch, a repair, a denial or a pause
    days: dict[str, dict[str, int]] = {}  # the same by the day in UTC
    objections: dict[str, int] = {}
    denials: dict[str, int] = {}  # by the rule, or else the code
    pauses: dict[str, int] = {}
    marks: dict[str, int] = {}
    stopped: list[Stopped] = []  # the latest sentences of theirs that failed, for each reason
    tokens: int
    money: Decimal
    unpriced_tokens: int = 0
    latency: dict[str, Latency]


class _Subtotal(BaseModel):
    """Of the runs that began `before` some time. Events are only added, so `size` shows a change."""

    before: str
    size: tuple[int, int]  # runs and events
    totals: Totals


class _Count:
    def __init__(self, read: Reader, wanted: dict[str, Any], remember: bool) -> None:
        self.read, self.remember = read, remember
        self.wanted = {name: value for name, value in wanted.items() if value is not None}
        self.damaged: list[str] = []
        self.verified = 0

    def of_all(self) -> Totals:
        totals, newest = Totals(), self._rows(VERIFIED)
        totals.add(self._tallies([(run, started, None) for run, started, _ in newest]))
        if len(newest) == VERIFIED:
            totals.include(self._older(newest[-1][1]))
        return totals

    def _older(self, before: str) -> Totals:
        """From the stored subtotal if it still holds, and the tallies of the runs since."""
        name, known = json.dumps(self.wanted, sort_keys=True), len(self.damaged)
        stored = self.read(lambda store: store.registered("subtotal", name))
        kept = _Subtotal.model_validate(stored) if stored else None
        if kept and (kept.before > before or kept.size != self._size(kept.before)):
            kept = None
        since = {"since": kept.before} if kept else {}
        added, totals, bound = self._size(before, **since), Totals(), before
        while rows := self._rows(_BATCH, before=bound, **since):
            totals.add(self._tallies(rows))
            bound = rows[-1][1]
        runs, events = kept.size if kept else (0, 0)
        totals.include(kept.totals if kept else Totals())
        is_for_a_period = self.wanted.keys() & {"since", "before"}  # it is seldom asked for twice
        is_worth_it = added[0] >= SUBTOTAL_EVERY and not is_for_a_period
        if self.remember and is_worth_it and len(self.damaged) == known:
            new = _Subtotal(before=before, size=(runs + added[0], events + added[1]), totals=totals)
            self.read(lambda store: store.register("subtotal", name, new.model_dump(mode="json")))
        return totals

    def _rows(self, limit: int, **bounds: str) -> list[tuple[str, str, str | None]]:
        return self.read(lambda store: store.tallies(limit, **self.wanted | bounds))

    def _size(self, before: str, **since: str) -> tuple[int, int]:
        return self.read(lambda store: store.size(**self.wanted | since | {"before": before}))

    def _tallies(self, rows: list[tuple[str, str, str | None]]) -> list[tuple[str, str, Tally]]:
        """A run that has no stored tally is read."""
        stored = json.loads(f"[{','.join(tally or 'null' for _, _, tally in rows)}]")
        found = (
            (*row[:2], tally or self._read(row[0])) for row, tally in zip(rows, stored, strict=True)
        )
        return [(run, started, tally) for run, started, tally in found if tally]

    def _read(self, run: str) -> Tally | None:
        try:
            history = load(self.read, run)
        except DamagedRecord:
            self.damaged.append(run)
            return None
        self.verified += 1
        tally = tally_of(history.state, timed_events(history))
        if self.remember and self.verified > VERIFIED:
            self.read(lambda store: store.keep_tally(history.head, json.dumps(tally)))
        return tally

    def stopped(self, totals: Totals) -> Iterator[Stopped]:
        for figure, runs in sorted(totals.objected.items()):
            reason, found = figure.partition(":")[2], []
            for run in runs:
                try:
                    claims = objections(load(self.read, run).state)
                except DamagedRecord:
                    self.damaged.append(run)
                    continue
                found += [(run, each.text) for each in claims if each.reason == reason]
            yield from (Stopped(run_id=r, reason=reason, text=t) for r, t in found[:MAX_SHOWN])


def _latency(first_output: Counter[int], end: Counter[int]) -> Latency:
    figures = {
        f"{name}_p{rank}": percentile(counts, rank)
        for name, counts in (("first_output", first_output), ("end", end))
        for rank in (50, 95)
    }
    return Latency(runs=end.total(), **figures)


def stats(read: Reader, wanted: dict[str, Any], *, remember: bool = False) -> Stats:
    """Over all runs that `Store.runs` finds for `wanted`. `remember` stores what speeds the next."""
    count = _Count(read, wanted, remember)
    totals = count.of_all()
    stopped, tables = list(count.stopped(totals)), {name: totals.table(name) for name in _TABLES}
    return Stats(
        runs=sum(tables["outcomes"].values()),
        damaged=len(count.damaged),
        damaged_runs=count.damaged[:20],
        verified=count.verified,
        **tables,
        days=dict(sorted(totals.days.items())),
        stopped=stopped,
        tokens=totals.tokens,
        money=sum((Decimal(amount) * runs for amount, runs in totals.money.items()), Decimal(0)),
        unpriced_tokens=totals.unpriced,
        latency={branch: _latency(*times) for branch, times in totals.times.items()},
    )
