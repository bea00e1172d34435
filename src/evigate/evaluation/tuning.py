"""Fit the local judge's decision to answer on a user's own cases."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evigate.agent.agent import Agent
from evigate.decisions.calibration import bounded, fewest_to_prove
from evigate.errors import Fault, UsageError
from evigate.evaluation.cases import Case
from evigate.evaluation.trials import play
from evigate.inference.models import Models
from evigate.judges.local.answers import questions_in, quotations
from evigate.judges.local.fitted import NEVER, AnswerWeights, Logistic, Pairing, probability
from evigate.judges.local.signals import Signals, candidates
from evigate.kernel.record.base import Record
from evigate.kernel.record.state import State
from evigate.kernel.rules import quoting
from evigate.support import progress

CASES_FOR_WEIGHTS = 300  # half of them fit the weights, and the other half prove the bound
ANCHOR = 10.0  # how firmly a weight is held to the shipped one, for a signal of spread one


class Option(NamedTuple):
    """A passage that the judge could give as the answer, and what it would quote."""

    pairing: Pairing
    signals: Signals
    text: str
    document: str


class Example(NamedTuple):
    case: Case
    parts: list[list[Option]]  # for each part of the question

    @property
    def pairing(self) -> Pairing | None:
        """None if there is nothing that could be answered with."""
        return self.parts[0][0].pairing if self.parts and all(self.parts) else None

    def is_right(self, chosen: Sequence[Option]) -> bool:
        text, expect = " ".join(option.text for option in chosen), self.case.expect
        return expect.answerable and expect.answer_in(text, chosen[0].document)

    def choice(self, model: Logistic) -> tuple[float, list[Option]]:
        """The probability that decides, and what would be said."""

        def chance(option: Option) -> float:
            fits = option.pairing == self.pairing
            return probability(vars(model), option.signals) if fits else 0.0

        chosen = [max(options, key=chance) for options in self.parts]
        return min(map(chance, chosen)), chosen


class Point(Record):
    """What one threshold gives on the cases."""

    max_risk: float
    threshold: float
    answered: int
    wrong: int
    coverage: float
    proved: bool


class Tuning(Record):
    pairing: Pairing
    cases: int
    weights_fitted: bool
    points: list[Point]
    curve: list[tuple[float, float]]  # coverage and risk, as the threshold falls
    cases_needed: int | None  # about how many would prove `max_risk`, where these do not


def example_of(models: Models, state: State, case: Case) -> Example:
    """What the judge weighed, or would have, for the question of a finished run."""
    gap = next((gap for gap in state.gaps.values() if gap.origin == "proposed"), None)
    if not (gap and (held := quoting.candidates(state, gap))):
        return Example(case, [])
    query, parts = quoting.query_for(state, gap, held), []
    for asked in questions_in(query):
        options = []
        for found in candidates(models, asked, query.excerpts):
            passage = held[found.excerpt].passage
            text = " ".join(text for _, text in quotations(query.excerpts, asked.message, found))
            options.append(Option(found.pairing, found.signals, text, passage.document))
        parts.append(options)
    return Example(case, parts)


async def examples_of(agent: Agent, cases: Sequence[Case]) -> list[Example]:
    examples = []
    with progress.track(progress.Task("cases", len(cases), "rows")) as advance:
        for case in cases:
            state = (await play(agent, case)).journal.state
            if state.fault:
                raise Fault(f"case {case.id}: {state.fault}")
            examples.append(example_of(agent.config.models, state, case))
            advance(1)
    return examples


def usable(cases: Sequence[Case], max_risk: float, confidence: float) -> list[Case]:
    """Those that say what is right. Too few are refused before any is run."""
    kept = [case for case in cases if case.expect.abstain or case.expect.names_an_answer]
    answerable = sum(not case.expect.abstain for case in kept)
    _require(answerable, len(kept), max_risk, confidence, "expect an answer")
    return kept


def _require(count: int, cases: int, max_risk: float, confidence: float, what: str) -> None:
    if count < (fewest := fewest_to_prove(max_risk, confidence)):
        raise UsageError(
            f"too few cases: {count} of {cases} {what}, and a risk of {max_risk:.0%} cannot be "
            f"shown with fewer than {fewest} right answers; give about {3 * fewest} cases or more"
        )


def tune(
    examples: Sequence[Example], max_risk: float, confidence: float
) -> tuple[AnswerWeights, list[Tuning]]:
    """For each language with enough cases. Any other keeps the shipped weights."""
    models, reports, most = {}, [], 0
    for pairing, shipped in AnswerWeights.shipped().answers.items():
        own = [example for example in examples if example.pairing == pairing]
        right = sum(example.is_right(example.choice(shipped)[1]) for example in own)
        most = max(most, right)
        if right >= fewest_to_prove(max_risk, confidence):
            refit = len(own) >= CASES_FOR_WEIGHTS
            model = _refitted(shipped, own[::2]) if refit else shipped
            ranked = _Ranked(model, own[1::2] if refit else own, confidence)
            points = ranked.points(sorted({*shipped.thresholds, max_risk}))
            thresholds = {point.max_risk: point.threshold for point in points}
            models[pairing] = model.model_copy(update={"thresholds": thresholds})
            reports.append(
                Tuning(
                    pairing=pairing, cases=len(own), weights_fitted=refit, points=points,
                    curve=ranked.curve(), cases_needed=ranked.cases_needed(max_risk, len(own)),
                )
            )  # fmt: skip
    _require(most, len(examples), max_risk, confidence, "could be answered rightly")
    return AnswerWeights(answers=models), reports


def _refitted(shipped: Logistic, examples: Sequence[Example]) -> Logistic:
    """Newton's method, with a penalty for leaving the shipped weights."""
    single = [example for example in examples if len(example.parts) == 1]
    options = [(x, o) for x in single for o in x.parts[0] if o.pairing == x.pairing]
    table = np.array([[*(o.signals[name] for name in shipped.weights), 1] for _, o in options])
    right = np.array([example.is_right([option]) for example, option in options])
    start = np.array([*shipped.weights.values(), shipped.bias])
    weights, anchor = start.copy(), np.diag(ANCHOR * table.var(axis=0) + 0.1)
    # The greatest curvature stands in for the true one, so that no step can overshoot.
    step = np.linalg.inv(table.T @ table / 4 + anchor)
    for _ in range(500):
        chance = 1 / (1 + np.exp(-np.clip(table @ weights, -30, 30)))
        slope = table.T @ (chance - right) + anchor @ (weights - start)
        weights -= step @ slope
    *slopes, bias = (round(float(weight), 4) for weight in weights)
    fitted = {"weights": dict(zip(shipped.weights, slopes, strict=True)), "bias": bias}
    return shipped.model_copy(update=fitted)


class _Ranked:
    """The answers that a model would give to some cases, surest first."""

    def __init__(self, model: Logistic, examples: Sequence[Example], confidence: float) -> None:
        choices = [(example, *example.choice(model)) for example in examples]
        choices.sort(key=lambda choice: -choice[1])
        self.model, self.confidence = model, confidence
        self.chances = np.array([chance for _, chance, _ in choices])
        self.right = np.array([example.is_right(chosen) for example, _, chosen in choices])
        self.answerable = sum(example.case.expect.answerable for example in examples)
        self.risks = np.cumsum(~self.right) / np.arange(1, len(choices) + 1)

    def curve(self) -> list[tuple[float, float]]:
        coverages = np.cumsum(self.right) / self.answerable
        return [(float(x), float(y)) for x, y in zip(coverages, self.risks, strict=True)]

    def points(self, risks: Sequence[float]) -> list[Point]:
        """A risk that cannot be proved gets a threshold no laxer than the shipped one."""
        points = []
        for risk in risks:
            proved = bounded(self.chances, self.right, risk, self.confidence)
            seen = min(self.chances[self.risks <= risk], default=1.0)
            least = proved if proved < NEVER else max(seen, self.model.threshold(risk))
            answered = self.right[self.chances >= least]
            wrong = int((~answered).sum())
            points.append(
                Point(
                    max_risk=risk, threshold=least, answered=len(answered), wrong=wrong,
                    coverage=answered.sum() / self.answerable, proved=proved < NEVER,
                )
            )  # fmt: skip
        return points

    def cases_needed(self, risk: float, cases: int) -> int | None:
        """If more cases came out like these. None if it is proved, or no number would do."""
        if bounded(self.chances, self.right, risk, self.confidence) < NEVER:
            return None
        for times in range(2, 11):
            chances, right = (np.repeat(each, times) for each in (self.chances, self.right))
            if bounded(chances, right, risk, self.confidence) < NEVER:
                return math.ceil(cases * times / 10) * 10
        return None
