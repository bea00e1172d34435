"""Counts over many runs: outcomes, why they fell short, what they cost and how long they took."""

from __future__ import annotations

import itertools
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from evigate.audit.finding import Reader, load
from evigate.audit.tally import Tally, objections, tally_of, timed_events
from evigate.errors import DamagedRecord
from evigate.kernel.record.base import Record

MAX_SHOWN = 3
VERIFIED = 200  # the newest are read and checked each time, so that damage does not go unseen
_BATCH = 20_000
_TABLES = (
    "outcomes", "attempts", "stop_reasons", "rejections", "withheld", "attribution", "replies", "marks",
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
    marks: dict[str, int] = {}
    stopped: list[Stopped] = []  # the latest sentences of theirs that failed, for each reason
    tokens: int
    money: Decimal
    unpriced_tokens: int = 0
    latency: dict[str, Latency]


class _Count:
    def __init__(self, read: Reader, remember: bool) -> None:
        self.read, self.remember = read, remember
        self.figures = Counter[str]()
        self.money = Counter[str]()  # how many runs cost each amount
        self.times: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        self.objected: dict[str, list[str]] = defaultdict(list)  # the latest runs, for each reason
        self.damaged: list[str] = []
        self.tokens = self.unpriced = self.verified = 0

    def add(self, runs: list[tuple[str, str | None]]) -> None:
        """Newest first, each with its stored tally if that may be used."""
        stored = json.loads(f"[{','.join(tally or 'null' for _, tally in runs)}]")
        tallies = []
        for (run, _), tally in zip(runs, stored, strict=True):
            if not (tally := tally or self._read(run)):
                continue
            figures, tokens, money, unpriced, branch, first_output, end = tally
            tallies.append(figures)
            self.tokens, self.unpriced = self.tokens + tokens, self.unpriced + unpriced
            self.money[money] += 1
            if branch:
                self.times[branch][0].append(first_output)
                self.times[branch][1].append(end)
            changed = "replies:changed" in figures or "replies:would_be_changed" in figures
            for figure in set(figures) if changed else ():
                if figure.startswith("objections:") and len(self.objected[figure]) < MAX_SHOWN:
                    self.objected[figure].append(run)
        self.figures.update(itertools.chain.from_iterable(tallies))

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

    def table(self, name: str) -> dict[str, int]:
        split = ((figure.partition(":"), count) for figure, count in self.figures.most_common())
        return {code: count for (table, _, code), count in split if table == name}

    def stopped(self) -> Iterator[Stopped]:
        for figure, runs in sorted(self.objected.items()):
            reason, found = figure.partition(":")[2], []
            for run in runs:
                try:
                    claims = objections(load(self.read, run).state)
                except DamagedRecord:
                    self.damaged.append(run)
                    continue
                found += [(run, each.text) for each in claims if each.reason == reason]
            yield from (Stopped(run_id=r, reason=reason, text=t) for r, t in found[:MAX_SHOWN])


def _latency(first_output: list[int], end: list[int]) -> Latency:
    figures = {}
    for name, values in (("first_output", sorted(first_output)), ("end", sorted(end))):
        for rank in (50, 95):
            figures[f"{name}_p{rank}"] = values[math.ceil(rank / 100 * len(values)) - 1]
    return Latency(runs=len(end), **figures)


def _batches(read: Reader, wanted: dict[str, Any]) -> Iterator[list[tuple[str, str | None]]]:
    def older(limit: int, **bound: str) -> list[tuple[str, str, str | None]]:
        return read(lambda store: store.tallies(limit, **wanted | bound))

    rows = older(VERIFIED)
    yield [(run, None) for run, _, _ in rows]
    while rows and (rows := older(_BATCH, before=rows[-1][1])):
        yield [(run, tally) for run, _, tally in rows]


def stats(read: Reader, wanted: dict[str, Any], *, remember: bool = False) -> Stats:
    """Over all runs that `Store.runs` finds for `wanted`. `remember` stores the missing tallies."""
    count = _Count(read, remember)
    for batch in _batches(read, wanted):
        count.add(batch)
    stopped, tables = list(count.stopped()), {name: count.table(name) for name in _TABLES}
    return Stats(
        runs=sum(tables["outcomes"].values()),
        damaged=len(count.damaged),
        damaged_runs=count.damaged[:20],
        verified=count.verified,
        **tables,
        stopped=stopped,
        tokens=count.tokens,
        money=sum((Decimal(amount) * runs for amount, runs in count.money.items()), Decimal(0)),
        unpriced_tokens=count.unpriced,
        latency={branch: _latency(*times) for branch, times in count.times.items()},
    )
