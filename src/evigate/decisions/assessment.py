"""How well a decision does on labelled rows that it has not seen."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evigate.decisions.calibration import calibration_error, reliability
from evigate.decisions.decision import Choice, Decision
from evigate.kernel.record.base import Record
from evigate.support import html_report
from evigate.support.html_report import percent
from evigate.support.proportions import upper_bound


class Example(NamedTuple):
    text: str
    label: str | None
    slice: str | None = None


class Tried(NamedTuple):
    example: Example
    choice: Choice

    @property
    def guessed_right(self) -> bool:
        return self.choice.guess == self.example.label is not None


class Figures(Record):
    rows: int
    in_scope_accuracy: float | None  # declining one counts as wrong
    out_of_scope_recall: float | None
    ece: float  # over all rows, so it grows if more are out of scope than in calibration
    ece_in_scope: float | None
    risk: float | None  # wrong, of those decided
    risk_bound: float | None
    coverage: float  # decided, of all


class Assessment(Figures):
    threshold: float | None
    slices: dict[str, Figures]


def try_all(decision: Decision, examples: Sequence[Example]) -> list[Tried]:
    scores = decision.scores_of([each.text for each in examples])
    return list(map(Tried, examples, map(decision.weigh, scores)))


def _share(hits: list[bool]) -> float | None:
    return sum(hits) / len(hits) if hits else None


def _figures(tried: Sequence[Tried]) -> Figures:
    wrong = [not each.guessed_right for each in tried if each.choice.value]
    chances = [each.choice.probability or 0 for each in tried]
    inside = [(t.choice.probability or 0, t.guessed_right) for t in tried if t.example.label]
    return Figures(
        rows=len(tried),
        in_scope_accuracy=_share([c.value == x.label for x, c in tried if x.label]),
        out_of_scope_recall=_share([c.value is None for x, c in tried if not x.label]),
        ece=calibration_error(chances, [each.guessed_right for each in tried]),
        ece_in_scope=calibration_error(*zip(*inside, strict=True)) if inside else None,
        risk=_share(wrong),
        risk_bound=upper_bound(sum(wrong), len(wrong)) if wrong else None,
        coverage=len(wrong) / len(tried),
    )


def _slices(tried: Sequence[Tried]) -> dict[str, list[Tried]]:
    """Those that the rows name, or else by length."""
    groups = defaultdict(list)
    for each in tried:
        groups[each.example.slice or ("short" if len(each.example.text) < 40 else "long")].append(
            each
        )
    return dict(sorted(groups.items()))


def assess(decision: Decision, tried: Sequence[Tried]) -> Assessment:
    slices = {name: _figures(rows) for name, rows in _slices(tried).items()}
    threshold = decision.calibration.threshold if decision.calibration else None
    return Assessment(**vars(_figures(tried)), threshold=threshold, slices=slices)


def summary(found: Assessment) -> tuple[list[str], list[list[object]]]:
    header = [
        "slice",
        "rows",
        "in-scope accuracy",
        "out-of-scope recall",
        "calibration error",
        "risk",
        "at most",
        "coverage",
    ]
    return header, [
        [name, f"{f.rows:,}", percent(f.in_scope_accuracy), percent(f.out_of_scope_recall),
         f"{f.ece:.3f}", percent(f.risk), percent(f.risk_bound), percent(f.coverage)]
        for name, f in [("all", found), *found.slices.items()]
    ]  # fmt: skip


def _risk_curve(tried: Sequence[Tried]) -> list[tuple[float, float]]:
    ranked = sorted(tried, key=lambda each: -(each.choice.probability or 0))
    wrong = list(itertools.accumulate(int(not each.guessed_right) for each in ranked))
    sizes = range(len(ranked), len(ranked) // 20, -max(1, len(ranked) // 100))
    return [(size / len(ranked), wrong[size - 1] / size) for size in sizes]


def report(found: Assessment, tried: Sequence[Tried]) -> str:
    bins = reliability([t.choice.probability or 0 for t in tried], [t.guessed_right for t in tried])
    curves = {"all": _risk_curve(tried)} | {
        n: _risk_curve(r) for n, r in list(_slices(tried).items())[:5]
    }
    top = max(0.04, *(risk for curve in curves.values() for _, risk in curve))
    errors = Counter(
        (x.label or "out of scope", c.value) for x, c in tried if c.value not in (None, x.label)
    )
    lines = {"observed": [(said, was) for said, was, _ in bins], "ideal": [(0.0, 0.0), (1.0, 1.0)]}
    return html_report.page(
        "Calibration",
        html_report.table("On the test rows", *summary(found)),
        html_report.plot("Reliability", "stated probability", "share right", lines),
        html_report.plot("Selective risk", "coverage", "risk", curves, -(-top // 0.04) * 0.04),
        html_report.table(
            "Commonest errors",
            ["label", "decided", "rows"],
            ([*k, n] for k, n in errors.most_common(15)),
        ),
    )
