"""The meanings that wording left open, with the sentence's embedding as further evidence."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.wording import accounts, phrasing
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Query
from evigate.text.script import has_han

FILE = Path(__file__).with_name("meanings.json")
MODEL = Models().multilingual_embeddings  # the weights fit no other


@functools.cache
def fitted() -> dict[str, Any]:
    values: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))
    return values


def models_for(query: Query) -> list[str]:
    return [MODEL] if query.meaning in fitted() else []


def reading(query: Query) -> bool | None:
    if query.meaning not in fitted():
        return None
    parts = phrasing.parts_of(query.statement)
    return phrasing.any_of(_reading(str(query.meaning), part) for part in parts)


def _reading(meaning: str, sentence: str) -> bool | None:
    if (plain := phrasing.reading(meaning, sentence)) is not None or len(
        sentence
    ) > phrasing.LONGEST:
        return plain
    if meaning == "success" and accounts.describes_a_state(sentence.lower()):
        return None
    # In another language the embedding is all that there is to go by.
    is_familiar = phrasing.is_familiar(sentence)
    model = fitted()[meaning]["with_phrasing" if is_familiar else "alone"]
    score = model["bias"] + float(tasks.embed(MODEL, sentence) @ model["embedding"])
    score += model["phrasing"] * phrasing.score(meaning, sentence)
    if is_familiar and score < 0 and phrasing.is_ruled_out(meaning, sentence):
        return False
    return phrasing.Bounds(*model["bounds"]).reading(score)


def covers(models: Models, query: Query) -> bool | None:
    """The two questions are alike, and few words of the earlier one have no match in the new one."""
    model, _ = models.for_search(multilingual=has_han(query.question))
    similarity, tokens = tasks.align(model, query.question, query.statement)
    content = [token for token in tokens if content_terms(token.text)] or tokens
    matched = sum(token.closeness > 0.55 for token in content) / len(content)
    return (similarity > 0.65 and matched >= 0.75) or None
