"""Risk, coverage and completion of a set of trials, and whether one set is as good as another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from evigate.evaluation.trials import Trial
from evigate.kernel.record.base import Record
from evigate.support import html_report
from evigate.support.html_report import percent
from evigate.support.proportions import at_most, interval


class Share(Record):
    value: float | None
    low: float
    high: float

    @classmethod
    def of(cls, hits: Sequence[bool]) -> Share:
        low, high = interval(sum(hits), len(hits))
        return cls(value=sum(hits) / len(hits) if hits else None, low=low, high=high)

    def __str__(self) -> str:
        return "–" if self.value is None else f"{self.value:.1%} ({self.low:.0%}–{self.high:.0%})"


class Scores(Record):
    cases: int
    risk: Share  # wrong, of those answered
    coverage: Share  # right, of those that have an answer
    shown: Share  # right, or declined with the answer in sight, of those that have an answer
    completion: Share  # passed, of all


class Evaluation(Scores):
    config_id: str
    slices: dict[str, Scores]
    declined: dict[str, int]
    right_actions: Share  # of the cases that expect some
    right_in_full: Share  # of those with the right actions: arguments, receipts and all
    trials: list[Trial]


def _scores(trials: Sequence[Trial]) -> Scores:
    return Scores(
        cases=len(trials),
        risk=Share.of([each.wrong for each in trials if each.answered]),
        coverage=Share.of([each.passed and each.answered for each in trials if each.answerable]),
        shown=Share.of([each.shown for each in trials if each.answerable]),
        completion=Share.of([each.passed for each in trials]),
    )


def evaluation(config_id: str, trials: list[Trial]) -> Evaluation:
    names = sorted({name for each in trials for name in each.slices}, key=lambda n: (":" in n, n))
    declined = Counter(
        f"{each.outcome}, {each.attribution or 'unfinished'}" if each.problems else "as expected"
        for each in trials
        if not each.answered
    )
    return Evaluation(
        **vars(_scores(trials)),
        config_id=config_id,
        slices={name: _scores([each for each in trials if name in each.slices]) for name in names},
        declined=dict(declined.most_common()),
        right_actions=Share.of([x.right_actions for x in trials if x.right_actions is not None]),
        right_in_full=Share.of([not each.problems for each in trials if each.right_actions]),
        trials=trials,
    )


def summary(found: Evaluation) -> tuple[list[str], list[list[object]]]:
    rows = [("all", found), *found.slices.items()]
    header = ["slice", "cases", "risk (95% interval)", "coverage", "shown", "completion"]
    return header, [[name, s.cases, s.risk, s.coverage, s.shown, s.completion] for name, s in rows]


def page(found: Evaluation) -> str:
    def kind(trial: Trial) -> str:
        good, bad = (
            ("answered rightly", "answered wrongly")
            if trial.answered
            else ("declined rightly", "declined")
        )
        return bad if trial.problems else good

    failed = sorted((each for each in found.trials if not each.passed), key=lambda x: not x.wrong)
    rows = (
        [x.id, x.question, "; ".join(x.problems) or "its pair failed", x.text[:300]] for x in failed
    )
    passed = {name: round(100 * (s.completion.value or 0)) for name, s in found.slices.items()}
    return html_report.page(
        f"Evaluation of {found.config_id}: {percent(found.completion.value)} passed",
        html_report.table("Figures", *summary(found)),
        html_report.bars("What became of the cases", Counter(map(kind, found.trials))),
        html_report.bars("Passed, in % of each slice", passed),
        html_report.table("Declined cases", ["why", "cases"], found.declined.items()),
        html_report.table(
            "Cases that did not pass", ["id", "question", "why", "the user saw"], rows
        ),
    )


class Qualification(Record):
    verdict: Literal["passed", "failed", "not_shown"]
    why: str
    candidate: str
    current: str
    cases: int
    gained: list[str]
    lost: list[str]
    newly_wrong: list[str]
    most_lost: float  # the 95% bound on the fall in completion
    margin: float


def qualification(
    current: Evaluation, candidate: Evaluation, margin: float, *, allow_wrong: bool
) -> Qualification:
    """Exact bounds on the shares that were lost and gained, so it holds for few cases too."""
    both = list(zip(current.trials, candidate.trials, strict=True))
    units = {old.pair or old.id: (old.passed, new.passed) for old, new in both}
    gained = [name for name, (old, new) in units.items() if new and not old]
    lost = [name for name, (old, new) in units.items() if old and not new]
    newly_wrong = [new.id for old, new in both if new.wrong and not old.answered]
    most_lost = interval(len(lost), len(units))[1] - interval(len(gained), len(units))[0]
    verdict: Literal["passed", "failed", "not_shown"] = "failed"
    if newly_wrong and not allow_wrong:
        why = f"cases went from declined to wrongly answered: {', '.join(newly_wrong)}"
    elif any(each.outcome == "failed" for pair in both for each in pair):
        verdict, why = "not_shown", "some runs failed; mend that, and run it again"
    elif most_lost <= margin:
        verdict, why = "passed", f"completion is at most {max(most_lost, 0):.1%} lower"
    elif at_most(len(gained), len(gained) + len(lost), 0.5) < 0.05:
        why = f"it is worse: {len(lost)} cases were lost, and {len(gained)} gained"
    else:
        verdict, why = "not_shown", f"completion could be {most_lost:.1%} lower; add cases"
    return Qualification(
        verdict=verdict, why=why, candidate=candidate.config_id, current=current.config_id,
        cases=len(both), gained=gained, lost=lost, newly_wrong=newly_wrong, most_lost=most_lost,
        margin=margin,
    )  # fmt: skip
