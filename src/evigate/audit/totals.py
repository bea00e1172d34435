"""What many runs add up to. It holds no text, so it can be stored and added to later."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from evigate.audit.tally import Tally

MAX_SHOWN = 3


class Totals(BaseModel):
    """Amounts and times are kept as how many runs had each."""

    figures: Counter[str] = Counter()
    money: Counter[str] = Counter()
    times: dict[str, tuple[Counter[int], Counter[int]]] = {}  # by branch: first output, and end
    objected: dict[str, list[str]] = {}  # the latest runs, for each of a guard's reasons
    days: dict[str, Counter[str]] = {}  # what befell guarded turns, by the day in UTC
    tokens: int = 0
    unpriced: int = 0

    def add(self, runs: Sequence[tuple[str, str, Tally]]) -> None:
        """Each with its start. Runs that are older than those before, newest first."""
        tokens = unpriced = 0
        for run, started, tally in runs:
            figures, own_tokens, money, own_unpriced, branch, first_output, end = tally
            tokens, unpriced = tokens + own_tokens, unpriced + own_unpriced
            self.money[money] += 1
            if branch:
                first_outputs, ends = self._times(branch)
                first_outputs[first_output] += 1
                ends[end] += 1
            if befell := [figure[6:] for figure in figures if figure.startswith("guard:")]:
                self.days.setdefault(started[:10], Counter()).update(befell)
                self._note({x: [run] for x in figures if x.startswith("objections:")})
        self.figures.update(itertools.chain.from_iterable(tally[0] for *_, tally in runs))
        self.tokens, self.unpriced = self.tokens + tokens, self.unpriced + unpriced

    def include(self, older: Totals) -> None:
        self.figures.update(older.figures)
        self.money.update(older.money)
        for branch, theirs in older.times.items():
            for own, other in zip(self._times(branch), theirs, strict=True):
                own.update(other)
        for day, counts in older.days.items():
            self.days.setdefault(day, Counter()).update(counts)
        self._note(older.objected)
        self.tokens, self.unpriced = self.tokens + older.tokens, self.unpriced + older.unpriced

    def table(self, name: str) -> dict[str, int]:
        split = ((figure.partition(":"), count) for figure, count in self.figures.most_common())
        return {code: count for (table, _, code), count in split if table == name}

    def _times(self, branch: str) -> tuple[Counter[int], Counter[int]]:
        return self.times.get(branch) or self.times.setdefault(branch, (Counter(), Counter()))

    def _note(self, objected: dict[str, list[str]]) -> None:
        for figure, runs in objected.items():
            self.objected[figure] = [*self.objected.get(figure, ()), *runs][:MAX_SHOWN]


def percentile(counts: Counter[int], rank: int) -> int:
    values = sorted(counts)
    so_far = list(itertools.accumulate(counts[value] for value in values))
    return values[bisect.bisect_left(so_far, math.ceil(rank / 100 * so_far[-1]))]
