"""Candidate answers to a question, each with the signals that say whether it is right.

No signal depends on the size or the subject of a folder, so that weights carry over to others.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evigate.inference import relevance, tasks
from evigate.inference.models import Models
from evigate.judges.local.fitted import log_odds
from evigate.kernel.record.judgement import Excerpt
from evigate.language.likeness import restatement
from evigate.language.questions import as_statement, has_type, topic_terms, wanted
from evigate.language.script import has_han, normalise
from evigate.language.sentences import sentences
from evigate.language.terms import CHINESE_QUESTION_WORDS, query_terms, simplified, terms

RUNNER_UP = 2.0  # a second passage is read if its relevance is this close to the first's
HOPELESS = -4.0  # relevance, or reader's margin, below which nothing more is computed
MOST_LEAD = 8.0


class Candidate(NamedTuple):
    excerpt: int
    start: int  # of the whole sentences that hold the answer
    end: int
    gist: str
    signals: dict[str, float]


def models_for(models: Models, question: str) -> list[str]:
    reranker = relevance.reranker_for(models, question)
    return [reranker] if has_han(question) else [reranker, models.reader, models.entailment]


def candidates(
    models: Models, question: str, excerpts: Sequence[Excerpt], rivals: Sequence[Excerpt]
) -> Iterator[Candidate]:
    held = [*excerpts, *rivals]
    scores = [relevance.score(models, question, each.context, each.text) for each in held]
    best = sorted(range(len(excerpts)), key=lambda at: -scores[at])[:2]
    read = _chinese if has_han(question) else _english
    for at in (at for at in best if scores[at] > max(HOPELESS, scores[best[0]] - RUNNER_UP)):
        for start, end, gist, signals in read(models, question, held[at]):
            # A copy is no rival, and a restatement is for the check of conflicts to weigh.
            said = held[at].text[start:end]
            others = [
                score
                for score, other in zip(scores, held, strict=True)
                if normalise(said) not in normalise(other.text)
                and not restatement(said, other.text)
            ]
            lead = min(MOST_LEAD, scores[at] - max(others, default=-math.inf))
            shared = _lexical(question, held[at], said, gist)
            yield Candidate(
                at, start, end, gist, {"relevance": scores[at], "lead": lead} | shared | signals
            )


def _lexical(question: str, excerpt: Excerpt, sentence: str, gist: str) -> dict[str, float]:
    asked = set(topic_terms(question))
    left = asked.difference(terms(excerpt.context))
    lacked = len(left.difference(terms(excerpt.text)))
    return {
        "share_lacked": lacked / max(1, len(asked)),
        "sentence_lacks": len(left.difference(terms(sentence))) / max(1, len(left)),
        "surplus": math.log1p(len(set(terms(sentence)).difference(terms(f"{question} {gist}")))),
        "has_type": has_type(sentence, wanted(question)),
    }


Reading = tuple[int, int, str, dict[str, float]]


def _english(models: Models, question: str, excerpt: Excerpt) -> Iterator[Reading]:
    lead = f"{excerpt.context.replace(' › ', ': ')}. " if excerpt.context else ""
    span = tasks.read(models.reader, question, lead + excerpt.text)
    if span.margin < HOPELESS:
        return
    parts = sentences(excerpt.text)
    first, last = span.start - len(lead), span.end - len(lead)
    held = [each for each in parts if each.end > first and each.start < last] or parts[:1]
    start, end = held[0].start, held[-1].end
    gist = (lead + excerpt.text)[span.start : span.end]
    before = parts[max(0, parts.index(held[0]) - 1)].start
    claim = as_statement(question, gist)
    entailed = tasks.entailment(models.entailment, lead + excerpt.text[before:end], claim)
    alone = tasks.read(models.reader, question, lead + excerpt.text[start:end])
    signals = {"reader": span.margin, "reader_on_sentence": alone.margin}
    yield start, end, gist, signals | {"entailment": log_odds(entailed.entails)}


def _chinese(models: Models, question: str, excerpt: Excerpt) -> Iterator[Reading]:
    """With no Chinese reader at hand, the reranker and the words around the question word stand in."""
    left = set(query_terms(question)).difference(terms(excerpt.context))
    parts = sorted(sentences(excerpt.text), key=lambda x: -len(left.intersection(terms(x.text))))[
        :3
    ]
    scores = [relevance.score(models, question, excerpt.context, each.text) for each in parts]
    pairs = {term for term in left if len(term) > 1}
    before, *after = CHINESE_QUESTION_WORDS.split(simplified(question).rstrip("?？ "), maxsplit=1)
    for part, score in zip(parts, scores, strict=True):
        text = simplified(part.text)
        others = [each for each in scores if each is not score]
        signals = {
            "sentence_relevance": score,
            "sentence_lead": min(MOST_LEAD, score - max(others, default=score - 3)),
            "pairs_held": sum(pair in text for pair in pairs) / max(1, len(pairs)),
            "pairs_count": math.log1p(sum(pair in text for pair in pairs)),
            "runs_up_to": math.log1p(
                _longest_edge(before.rstrip("是有为在了的")[::-1], text[::-1])
            ),
            "runs_on_from": math.log1p(_longest_edge("".join(after), text)),
        }
        yield part.start, part.end, part.text, signals


def _longest_edge(words: str, text: str) -> int:
    """How many of the first characters of `words` stand together in `text`."""
    return next((size for size in range(min(len(words), 8), 0, -1) if words[:size] in text), 0)
