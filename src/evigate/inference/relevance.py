"""How well a passage fits a question. Sources and judges share these scores through one cache."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.text.script import has_han, is_chinese


def with_context(context: str, text: str) -> str:
    """A passage as the models read it: a sentence often leaves its topic to the headings."""
    return f"{context.replace(' › ', ': ')}. {text}" if context else text


def is_multilingual(question: str, passage: str) -> bool:
    return has_han(question) or is_chinese(passage)


def score(models: Models, question: str, context: str, text: str) -> float:
    """The reranker's logit."""
    return scores(models, question, [with_context(context, text)])[0]


def scores(
    models: Models, question: str, passages: Sequence[str], earlier: str = ""
) -> list[float]:
    """With `earlier`, the better of two readings: as a follow-up to that, and as a new question."""
    readings = [question, f"{earlier} {question}"] if earlier else [question]

    def best(passage: str) -> float:
        _, reranker = models.for_search(multilingual=is_multilingual(readings[-1], passage))
        return max(tasks.relevance(reranker, reading, passage) for reading in readings)

    return list(tasks.two_at_a_time(best, passages))
