"""Does a judgement stay within the claims that it rests on? It may conclude, and add no fact."""

from __future__ import annotations

import re

from evigate.inference import tasks
from evigate.inference.encoder import load
from evigate.inference.models import Models
from evigate.judges.local.entailment import SURE
from evigate.kernel.record.judgement import Judgement, Query
from evigate.text.labels import labels
from evigate.text.script import has_han
from evigate.text.terms import STOP_WORDS, terms

# The English vocabulary is in order of frequency. Beyond this, a word names something particular.
COMMON_WORDS = 9000
MOST_NEW = 0.6  # of a judgement's terms
_REASONING = frozenset(
    terms(
        "therefore hence overall likely probably suggest indicate "
        "consistent coincide trigger cause recommend "
        "advisable worthwhile cheaper costlier outweigh offset recoup eligible qualify exceed threshold "
        "applicable option sensible preferable consider mitigate breakeven saving allowable unnecessary "
        "所以因此综上看来说明可能很建议应该值得划算不如更比较适合符合条件超过低于高原因导致引起需要如果就则才会是的了你您能要先再或而且但"
    )
)


def judge_conclusion(models: Models, query: Query) -> Judgement:
    premises = " ".join(excerpt.text for excerpt in query.excerpts)
    model = models.for_support(query.statement, premises)
    results = [
        tasks.entailment(model, text, query.statement)
        for text in {premises, *(x.text for x in query.excerpts)}
    ]
    if any(result.entails > SURE for result in results):
        return Judgement(label="supports")
    held = _REASONING.union(terms(f"{premises} {query.excerpts[0].context} {query.question}"))
    if new := _new_things(models, query.statement, held):
        return Judgement(label="partial", missing=[f"it adds {', '.join(new)}"])
    said = {term for term in terms(query.statement) if term.isascii() or len(term) == 1}
    if len(said - held) > MOST_NEW * len(said):
        return Judgement(label="irrelevant")
    # A conclusion that weighs figures reads to these models as a denial of one of them.
    denied = min(result.contradicts for result in results) > SURE and not re.search(r"\d", premises)
    return Judgement(label="contradicts" if denied else "supports")


def _new_things(models: Models, statement: str, held: frozenset[str]) -> list[str]:
    """Names, rare words, and runs of Chinese characters, that no premise has."""
    new = [
        word for word in re.findall(r"[A-Za-z]{3,}", statement) if not held.issuperset(terms(word))
    ]
    names = labels(statement)
    if has_han(statement):
        marked = "".join(
            x if has_han(x) and not held.issuperset(terms(x)) else " " for x in statement
        )
        return [*new, *(run for run in marked.split() if len(run) >= 3)]
    vocabulary = load(models.embeddings).tokenizer

    def is_rare(word: str) -> bool:
        forms = (word, *terms(word), re.sub("(?:ing|ed|s|ly)$", "", word))
        return all((vocabulary.token_to_id(form) or COMMON_WORDS) >= COMMON_WORDS for form in forms)

    return [
        x for x in new if x.lower() in names or (x.lower() not in STOP_WORDS and is_rare(x.lower()))
    ]
