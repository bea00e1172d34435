"""Fit the decision to answer, and cross-validate it by document. `ask.py` runs this."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from common import logistic
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from evigate.judges.local.answers import chance
from evigate.judges.local.fitted import log_odds, probability

RISKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
MARGIN = 0.8  # a threshold must hold on other questions too


class Question(NamedTuple):
    suite: str
    document: str
    answerable: bool
    candidates: list[tuple[dict[str, float], bool]]  # signals, and whether it would be right


class Scored(NamedTuple):
    confidence: float
    right: bool


def scored(model: dict[str, Any], question: Question, by: Any = chance) -> Scored:
    options = (Scored(by(model, signals), right) for signals, right in question.candidates)
    return max(options, key=lambda each: each.confidence, default=Scored(0.0, False))


def lowest_threshold(answers: list[Scored], risk: float) -> float:
    """From a smooth curve of error against confidence: counts of a few errors jump about."""
    ranked = sorted((each for each in answers if each.confidence), reverse=True)
    odds = [[log_odds(each.confidence)] for each in ranked]
    curve = LogisticRegression(C=100).fit(odds, [each.right for each in ranked])
    expected = np.cumsum(curve.predict_proba(odds)[:, 0]) / np.arange(1, len(ranked) + 1)
    safe = [
        x.confidence for x, error in zip(ranked, expected, strict=True) if error <= MARGIN * risk
    ]
    return min(safe, default=1 - risk / 10)


def fit(questions: list[Question]) -> dict[str, Any]:
    """One model and one threshold for a language. The hardest suite sets the threshold."""
    pairs = [pair for question in questions for pair in question.candidates]
    model = logistic(*zip(*pairs, strict=True), strength=0.3)
    suites = {question.suite for question in questions}
    by_suite = [
        [scored(model, q, probability) for q in questions if q.suite == suite] for suite in suites
    ]
    thresholds = {
        str(risk): round(max(lowest_threshold(each, risk) for each in by_suite), 3)
        for risk in RISKS
    }
    return model | {"thresholds": thresholds}


def cross_validated(questions: list[Question], risk: float) -> list[tuple[Scored, bool]]:
    """For each question, its score and whether it is answered, by a model that never saw its document."""
    results: dict[int, tuple[Scored, bool]] = {}
    groups = [f"{each.suite}/{each.document}" for each in questions]
    for train, test in GroupKFold(8).split(groups, groups=groups):
        model = fit([questions[at] for at in train])
        for at in test:
            answer = scored(model, questions[at])
            results[at] = answer, answer.confidence >= model["thresholds"][str(risk)]
    return [results[at] for at in range(len(questions))]
