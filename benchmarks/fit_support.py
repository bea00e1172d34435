"""Fit the local judge's decision that evidence supports a sentence. `grounding.py` runs this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from common import logistic

from evigate import Config, check
from evigate.inference.models import Models
from evigate.judges.local.entailment import Signals, weighings
from evigate.judges.local.fitted import probability
from evigate.kernel.record.judgement import Query

WEIGHED = {"long": ("entailment", "new_terms")}  # with its few faults, more signals only add noise


class Sentence(NamedTuple):
    model: str
    signals: Signals
    claim: str


class Answer(NamedTuple):
    group: str  # answers to one question stay in one fold
    grounded: bool
    refused: bool  # by code or by a fixed rule, whatever the weights
    sentences: list[Sentence]
    wrong: list[bool]  # for each of those


async def weighed(question: str, answer: str, evidence: list[str]) -> tuple[bool, list[Sentence]]:
    """Whether `check` refuses it whatever the weights, and the sentences that they decide."""
    sentences: list[Sentence] = []

    def record(query: Query) -> str | None:
        if query.op != "supports":
            return None
        found = list(weighings(Models(), query))
        sentences.extend(Sentence(x.model, x.signals, query.statement) for x in found if x.signals)
        refusals = (x.ruling.label for x in found if not x.signals and x.ruling.label != "supports")
        return next(refusals, "supports")

    config = Config.from_dict({"agent": {"judge": record}})
    return not (await check(answer, evidence, question=question, config=config)).grounded, sentences


def score(models: dict[str, Any], answer: Answer, setting: str) -> float:
    """How far its weakest sentence is above the threshold."""
    margins = (
        probability(models[x.model], x.signals) - models[x.model][setting] for x in answer.sentences
    )
    return -1.0 if answer.refused else min(margins, default=1.0)


def fit(name: str, answers: Sequence[Answer], caught: dict[str, float]) -> dict[str, Any]:
    """For each setting, the lowest threshold that catches that share of the unsupported answers."""
    rows = [
        ({key: sentence.signals[key] for key in WEIGHED.get(name, sentence.signals)}, not wrong)
        for answer in answers
        for sentence, wrong in zip(answer.sentences, answer.wrong, strict=True)
        if sentence.model == name and (answer.grounded or not answer.refused or name == "long")
    ]
    model = logistic(*zip(*rows, strict=True), strength=0.5)
    scores = [
        0.0 if x.refused else min((probability(model, s.signals) for s in x.sentences), default=1.0)
        for x in answers
        if not x.grounded
    ]
    return model | {
        setting: round(float(np.quantile(scores, share)), 3) for setting, share in caught.items()
    }
