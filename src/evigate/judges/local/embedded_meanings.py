"""What a sentence means, by its phrasing and its embedding."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import Any

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.local import phrasing
from evigate.judges.sentencewise.consent import by_its_own_word
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Query, Write
from evigate.text.json_fields import words_of
from evigate.text.script import has_han

FILE = Path(__file__).with_name("meanings.json")
MODEL = Models().multilingual_embeddings  # the weights fit no other
SAME_WORD, SURE = 0.75, 0.9


@functools.cache
def fitted() -> dict[str, Any]:
    values: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))
    return values


def models_for(query: Query) -> list[str]:
    return [MODEL] if query.meaning in (*fitted(), "requested") else []


def reading(query: Query, lean: float = 0.0) -> bool | None:
    """Tell whether any sentence of a text has a meaning. `lean` is added to the log-odds."""
    if query.meaning not in fitted():
        return None
    return phrasing.any_of(
        _score(str(query.meaning), part) + lean > 0 if phrasing.is_familiar(part) else None
        for part in phrasing.parts_of(query.statement)
    )


def _score(meaning: str, sentence: str) -> float:
    model = fitted()[meaning]
    by_embedding = float(tasks.embed(MODEL, sentence) @ model["embedding"])
    return float(
        model["bias"] + by_embedding + model["phrasing"] * phrasing.score(meaning, sentence)
    )


def names_deed(text: str, write: Write) -> bool:
    """Tell whether a text has the action's own word, or that word in the other language."""
    deed = "".join(words_of(write.action)[:1])
    if by_its_own_word(text, write) or has_han(text) == has_han(deed):
        return by_its_own_word(text, write)
    characters = re.sub(r"[ -~\W]", "", text)[: phrasing.LONGEST // 10]
    spoken = {characters[at : at + size] for size in (1, 2) for at in range(len(characters))}
    wanted = tasks.embed(MODEL, deed)
    return any(tasks.embed(MODEL, word) @ wanted > SAME_WORD for word in spoken or text.split())


def admits_failure(models: Models, sentence: str) -> bool | None:
    model = models.for_entailment(sentence)
    failure = "这件事没有办成。" if has_han(sentence) else "Something could not be done."
    return tasks.entailment(model, sentence, failure).entails > SURE or None


def covers(models: Models, query: Query) -> bool | None:
    """The two questions are alike, and few words of the earlier one have no match in the new one."""
    model, _ = models.for_search(multilingual=has_han(query.question))
    similarity, tokens = tasks.align(model, query.question, query.statement)
    content = [token for token in tokens if content_terms(token.text)] or tokens
    matched = sum(token.closeness > 0.55 for token in content) / len(content)
    return (similarity > 0.65 and matched >= 0.75) or None
