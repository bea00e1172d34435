"""Does evidence support a statement?"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.local.fitted import fitted, log_odds, probability
from evigate.kernel.record.judgement import Excerpt, Judgement
from evigate.text.figures import spelled_as
from evigate.text.script import has_han
from evigate.text.sentences import quotes_whole_sentences, sentences
from evigate.text.terms import terms

SURE = 0.9
MAX_PREMISES = 4
SHORT = 6  # words. So short a statement has no word to spare, and must be entailed outright.


class Line(NamedTuple):
    excerpt: int
    position: int
    text: str
    terms: frozenset[str]


class Weighing(NamedTuple):
    """One sentence against the evidence. `signals` is None where the fitted weights do not apply."""

    entailed: bool
    contradicted: bool
    excerpts: list[int]
    signals: dict[str, float] | None


def entailment_model(models: Models, *texts: str) -> str:
    return models.multilingual_entailment if any(map(has_han, texts)) else models.entailment


def judge_support(
    models: Models, statement: str, excerpts: Sequence[Excerpt], *, strict: bool
) -> Judgement:
    """Strictly, each sentence must be entailed. Otherwise it only must not look invented."""
    used: set[int] = set()
    for sentence in (each.text for each in sentences(statement)):
        weighing = weigh(models, sentence, excerpts)
        if not (weighing.entailed or (not strict and _plausible(weighing))):
            return Judgement(label="contradicts" if weighing.contradicted else "irrelevant")
        used.update(weighing.excerpts)
    return Judgement(label="supports", excerpts=sorted(used))


def _plausible(weighing: Weighing) -> bool:
    model = fitted()["support"]
    return bool(weighing.signals and probability(model, weighing.signals) >= model["threshold"])


def weigh(models: Models, sentence: str, excerpts: Sequence[Excerpt]) -> Weighing:
    if quoted := quotes_whole_sentences(sentence, [each.text for each in excerpts]):
        return Weighing(True, False, quoted, None)
    lines = _lines(excerpts)
    same_script = (line.text for line in lines if has_han(line.text) == has_han(sentence))
    sentence = spelled_as(sentence, " ".join(same_script))
    wanted = frozenset(terms(sentence))
    chosen = _covering(wanted, lines)
    model = entailment_model(models, sentence, *(line.text for line in chosen))
    # Small entailment models lose their way in long premises, so they get the few lines that matter.
    premises = [chosen, chosen[:1]]
    if not chosen or not wanted & chosen[0].terms:  # another language, or other words
        premises = [[x for x in lines if x.excerpt == at] for at in range(min(3, len(excerpts)))]
    results = []
    for premise in filter(None, premises):
        results.append(tasks.entailment(model, _text(premise, excerpts), sentence))
        if results[-1].entails >= 0.5:
            return Weighing(True, False, sorted({line.excerpt for line in premise}), None)
    if not results:
        return Weighing(False, False, [], None)
    new = wanted.difference(*(line.terms for line in lines))
    close = len(new) < 0.35 * len(wanted)  # these models also call unrelated texts contradictions
    contradicted = close and any(each.contradicts > SURE for each in results)
    signals = {"entailment": log_odds(results[0].entails), "new_terms": math.log1p(len(new))}
    fits = not (
        contradicted or has_han(sentence) or (len(sentence.split()) <= SHORT and len(new) > 1)
    )
    used = sorted({line.excerpt for line in chosen})
    return Weighing(False, contradicted, used, signals if fits else None)


def _lines(excerpts: Sequence[Excerpt]) -> list[Line]:
    return [
        Line(
            at,
            position,
            each.text,
            frozenset(terms(f"{excerpt.asked or excerpt.context} {each.text}")),
        )
        for at, excerpt in enumerate(excerpts)
        for position, each in enumerate(sentences(excerpt.text))
    ]


def _covering(wanted: frozenset[str], lines: list[Line]) -> list[Line]:
    """Greedily, the lines that between them hold most of the statement's terms."""
    chosen: list[Line] = []
    left = set(wanted)
    while len(chosen) < min(MAX_PREMISES, len(lines)):
        best = max(lines, key=lambda x: (len(left & x.terms), len(wanted & x.terms), -len(x.text)))
        if chosen and not left & best.terms:
            break
        chosen.append(best)
        left -= best.terms
    return chosen


def _text(lines: list[Line], excerpts: Sequence[Excerpt]) -> str:
    source = excerpts[lines[0].excerpt]
    lead = source.asked or (source.context and f"{source.context.replace(' › ', ': ')}.")
    return " ".join([lead, *(line.text for line in sorted(lines))]).strip()
