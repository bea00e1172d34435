"""Find the sentence that answers a question, and say how likely it is to be right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from evigate.inference import relevance, tasks
from evigate.inference.models import Models
from evigate.kernel.record.judgement import Excerpt
from evigate.language.script import has_han
from evigate.language.sentences import sentences

THRESHOLD = 0.5


class Found(NamedTuple):
    excerpt: int
    text: str
    probability: float
    relevance: float


def models_for(models: Models, question: str) -> list[str]:
    reranker = relevance.reranker_for(models, question)
    return [reranker] if has_han(question) else [reranker, models.reader]


def find_answer(models: Models, question: str, excerpts: Sequence[Excerpt]) -> Found:
    scores = [relevance.score(models, question, each.context, each.text) for each in excerpts]
    best = sorted(range(len(excerpts)), key=lambda at: -scores[at])[:2]
    found = (Found(at, *_read(models, question, excerpts[at]), scores[at]) for at in best)
    return max(found, key=lambda each: each.probability)


def _read(models: Models, question: str, excerpt: Excerpt) -> tuple[str, float]:
    parts = sentences(excerpt.text)
    if has_han(question):
        scores = [relevance.score(models, question, excerpt.context, each.text) for each in parts]
        return parts[scores.index(max(scores))].text, 1 / (1 + math.exp(3 - max(scores)))
    span = tasks.read(models.reader, question, excerpt.text)
    held = [each for each in parts if each.end > span.start and each.start < span.end] or parts[:1]
    score = relevance.score(models, question, excerpt.context, excerpt.text)
    logit = min(span.margin, score)
    return excerpt.text[held[0].start : held[-1].end], 1 / (1 + math.exp(-logit))
