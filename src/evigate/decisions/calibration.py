"""From scores to the probability of being right, and from that to a threshold."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evigate.kernel.record.base import Record
from evigate.support.proportions import at_most

BINS = 15
LEAST_OUT_OF_SCOPE = 0.075  # labelled sets hold few such rows, and real traffic holds more
NEVER = 2.0


class Calibration(Record):
    """A logistic curve over the best score and the runner-up's."""

    weights: tuple[float, float, float]
    threshold: float

    def probability(self, best: float, second: float) -> float:
        logit = self.weights[0] * best + self.weights[1] * second + self.weights[2]
        return 1 / (1 + math.exp(-max(-30.0, min(30.0, logit))))

    @classmethod
    def fit(
        cls,
        tops: Sequence[tuple[float, float]],
        right: Sequence[bool],
        in_scope: Sequence[bool],
        risk: float | None,
        confidence: float,
    ) -> Calibration:
        """With a target `risk`, a third of the rows fit the curve, and the rest prove the bound."""
        rows = np.arange(len(right))
        fitting, proving = (rows, rows) if risk is None else (rows[::3], rows[rows % 3 > 0])
        correct, inside = np.array(right), np.array(in_scope)
        weights = _logistic(
            np.c_[np.array(tops), np.ones(len(rows))][fitting],
            correct[fitting],
            _weights(inside)[fitting],
        )
        curve = cls(weights=tuple(weights), threshold=0)
        chances = np.array([curve.probability(*top) for top in tops])
        if risk is None:
            threshold = _most_accurate(chances, correct, inside)
        else:
            threshold = bounded(chances[proving], correct[proving], risk, confidence)
        return curve.model_copy(update={"threshold": threshold})


def _weights(inside: NDArray[np.bool_]) -> NDArray[np.float64]:
    seen = 1 - inside.mean()
    share = max(LEAST_OUT_OF_SCOPE, seen) if seen else 0
    return np.where(inside, (1 - share) / max(1 - seen, 1e-9), share / max(seen, 1e-9))


def _logistic(
    table: NDArray[np.float64], right: NDArray[np.bool_], counts: NDArray[np.float64]
) -> list[float]:
    """With Platt's soft targets, so that a few rows that are all right promise no certainty."""
    target = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))
    weights, ridge = np.zeros(table.shape[1]), 0.02 * np.eye(table.shape[1])
    for _ in range(50):
        chance = 1 / (1 + np.exp(-np.clip(table @ weights, -30, 30)))
        slope = table.T @ (counts * (chance - target)) + ridge @ weights
        weights -= np.linalg.solve(
            (table.T * (counts * chance * (1 - chance))) @ table + ridge, slope
        )
    return [float(each) for each in weights]


def _most_accurate(
    chances: NDArray[np.float64], right: NDArray[np.bool_], inside: NDArray[np.bool_]
) -> float:
    if inside.all():
        return 0.5  # nothing shows what lies out of scope, so: more likely right than not
    order = np.argsort(chances)
    gain = np.where(inside, -right.astype(float), 1) * _weights(inside)
    last = int(np.cumsum(gain[order]).argmax())
    return float(chances[order][last : last + 2].mean())


def fewest_to_prove(risk: float, confidence: float) -> int:
    """So many answers, all of them right, are the least that `bounded` can accept."""
    return math.ceil(math.log((1 - confidence) / 3) / math.log1p(-risk))


def bounded(
    chances: NDArray[np.float64], right: NDArray[np.bool_], risk: float, confidence: float
) -> float:
    """The lowest threshold whose risk is shown to be within `risk`, or NEVER.

    Thresholds are tested in a fixed order, from strict to lax, until one fails, as in Learn then
    Test (Angelopoulos et al., 2021). Three starting points share the chance of error.
    """
    order, alpha = np.argsort(-chances, kind="stable"), (1 - confidence) / 3
    ranked, wrong = chances[order], np.cumsum(~right[order])
    fewest, best = fewest_to_prove(risk, confidence), NEVER
    for start in (fewest, max(fewest, len(ranked) // 3), max(fewest, 2 * len(ranked) // 3)):
        for size in range(start, len(ranked) + 1, max(1, len(ranked) // 200)):
            taken = int((ranked >= ranked[size - 1]).sum())  # a tie cannot be split
            if at_most(int(wrong[taken - 1]), taken, risk) > alpha:
                break
            best = min(best, float(ranked[size - 1]))
    return best


def reliability(chances: Sequence[float], right: Sequence[bool]) -> list[tuple[float, float, int]]:
    """For each bin that has rows: the mean probability, the share that was right, and the count."""
    stated, correct = np.array(chances), np.array(right)
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    groups = (bins == each for each in np.unique(bins))
    return [(float(stated[g].mean()), float(correct[g].mean()), int(g.sum())) for g in groups]


def calibration_error(chances: Sequence[float], right: Sequence[bool]) -> float:
    return sum(abs(said - was) * n for said, was, n in reliability(chances, right)) / len(right)
