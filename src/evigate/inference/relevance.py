"""How well a passage fits a question. Sources and judges share these scores through one cache."""

from __future__ import annotations

import math

from evigate.inference import tasks
from evigate.inference.encoder import load
from evigate.inference.models import Models
from evigate.kernel.record.evidence import Passage
from evigate.language.headings import heading_asks
from evigate.language.script import has_han


def reranker_for(models: Models, question: str) -> str:
    return models.multilingual_reranker if has_han(question) else models.reranker


def warm_up(models: Models, question: str) -> None:
    load(reranker_for(models, question))


def score(models: Models, question: str, context: str, text: str) -> float:
    passage = f"{context.replace(' › ', ': ')}. {text}" if context else text
    return tasks.relevance(reranker_for(models, question), question, passage)


def rerank(models: Models, question: str, passages: list[Passage]) -> list[Passage]:
    def fit(passage: Passage) -> float:
        named = heading_asks(question, passage.context)
        return math.inf if named else score(models, question, passage.context, passage.text)

    return sorted(passages, key=fit, reverse=True)
