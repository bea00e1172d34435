"""Weights that were fitted on labelled cases: by the scripts in benchmarks/, or by `evigate tune`."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from evigate.kernel.record.base import Record

FILE = Path(__file__).with_name("fitted.json")
NEVER = 2.0  # a threshold that no probability reaches

# Reference prose, such as an encyclopaedia's, is what the models were trained on. There they are
# trusted more, and a close match of words counts for less.
Pairing = Literal["en", "zh", "across", "en-reference", "en-lookup", "zh-reference"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Logistic(Record):
    weights: dict[str, Finite]
    bias: Finite
    thresholds: dict[Finite, Finite]  # for each risk, the least probability that keeps within it

    def threshold(self, max_risk: float) -> float:
        within = (least for risk, least in self.thresholds.items() if risk <= max_risk)
        return min(within, default=NEVER)


class AnswerWeights(Record):
    """Whether a passage answers a question: in English, in Chinese, and across the two."""

    answers: dict[Pairing, Logistic]

    @classmethod
    def shipped(cls) -> AnswerWeights:
        return cls(answers=fitted()["answers"])

    def problem(self, max_risk: float) -> str | None:
        """Why these cannot stand in for the shipped weights."""
        for pairing, model in self.answers.items():
            if not model.weights.keys() <= fitted()["answers"][pairing]["weights"].keys():
                return "weighs a signal that this version does not have"
            if self.threshold(pairing, max_risk) == NEVER:
                return f"shows no threshold for max_risk = {max_risk}"
        return None

    def probability(self, pairing: Pairing, signals: Mapping[str, float]) -> float:
        return probability(vars(self.answers[pairing]), signals)

    def threshold(self, pairing: Pairing, max_risk: float) -> float:
        return self.answers[pairing].threshold(max_risk)


@functools.cache
def fitted() -> dict[str, Any]:
    values: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))
    return values


def probability(model: Mapping[str, Any], signals: Mapping[str, float]) -> float:
    logit = model["bias"] + sum(weight * signals[name] for name, weight in model["weights"].items())
    return 1 / (1 + math.exp(-max(-30, min(30, logit))))


def log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))
