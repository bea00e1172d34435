"""Does evidence support a statement?"""

from __future__ import annotations

from collections.abc import Sequence

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.kernel.record.judgement import Excerpt, Judgement
from evigate.language.script import has_han
from evigate.language.sentences import sentences

SURE = 0.9


def entailment_model(models: Models, *texts: str) -> str:
    return models.multilingual_entailment if any(map(has_han, texts)) else models.entailment


def judge_support(models: Models, statement: str, excerpts: Sequence[Excerpt]) -> Judgement:
    model = entailment_model(models, statement, *(each.text for each in excerpts))
    lowest, where = 1.0, 0
    for sentence in sentences(statement):
        results = [tasks.entailment(model, each.text, sentence.text) for each in excerpts]
        best = max(results, key=lambda each: each.entails)
        if best.entails < 0.5:
            against = max(each.contradicts for each in results) > SURE
            return Judgement(label="contradicts" if against else "irrelevant")
        lowest, where = min(lowest, best.entails), results.index(best)
    return Judgement(label="supports", excerpt=where, score=f"{lowest:.3f}")
