"""Does another passage answer the same question differently, in other words?

The models are right about that one time in four, so what they find is only suspected, unless the
two sentences are the same but for their answers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from evigate.inference import relevance, tasks
from evigate.inference.models import Models
from evigate.judges.forms import (
    aspect_of,
    compare_forms,
    is_another_case,
    is_one_subject,
    same_document,
)
from evigate.judges.local.fitted import fitted, probability
from evigate.judges.wording.questions import wanted
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.kernel.record.research import Difference
from evigate.text.figures import figures
from evigate.text.likeness import frame
from evigate.text.script import has_han, is_chinese
from evigate.text.sentences import sentences
from evigate.text.terms import query_terms, terms

WITHIN = 3.0  # a rival is read if its relevance is this close to that of the answer's own passage


def differing(
    models: Models, question: str, statement: str, own: int, excerpts: Sequence[Excerpt]
) -> list[Difference]:
    """Those of `excerpts` that disagree with a statement which is drawn from one of them."""
    others = [at for at in range(len(excerpts)) if at != own]
    query = Query(
        op="compares",
        question=question,
        statement=statement,
        excerpts=[excerpts[own]],
        rivals=[excerpts[at] for at in others],
    )
    return [x.model_copy(update={"rival": others[x.rival]}) for x in compare(models, query)]


def compare(models: Models, query: Query) -> list[Difference]:
    found = {each.rival: each for each in compare_forms(query)}
    model = fitted()["rivals"]
    for difference, signals in rival_answers(models, query):
        if probability(model, signals) >= model["threshold"]:
            found.setdefault(difference.rival, difference)
    return list(found.values())


def rival_answers(models: Models, query: Query) -> Iterator[tuple[Difference, dict[str, float]]]:
    """There may be many ways and many reasons, so only questions with one answer are compared."""
    question, own = query.question, query.excerpts[0]
    if any(map(is_chinese, (x.text for x in (own, *query.rivals)))):
        return
    if has_han(question) or wanted(question) in ("method", "reason", "list"):
        return
    least = max(0, relevance.score(models, question, own.context, own.text) - WITHIN)
    for at, rival in enumerate(query.rivals):
        score = relevance.score(models, question, rival.context, rival.text)
        if same_document(own, rival) or score < least or is_another_case(question, own, rival):
            continue
        ours, _, own_margin = answer_in(
            models, question, own.model_copy(update={"text": query.statement})
        )
        theirs, sentence, margin = answer_in(models, question, rival)
        if min(margin, own_margin) < 0 or _agree(question, ours, theirs, query.statement):
            continue
        asked = set(query_terms(question)).intersection(terms(f"{own.context} {own.text}"))
        signals = {
            "relevance": score,
            "reader": margin,
            "answerability": tasks.relevance(models.answerability, question, sentence),
            "lacks": len(asked.difference(terms(f"{rival.context} {rival.text}"))),
            "holds_ours": float(set(terms(ours)) <= set(terms(rival.text))),
        }
        aspect = aspect_of(own, query.statement, rival, sentence)
        is_shown = _differ_in_that_alone(
            query.statement, ours, sentence, theirs
        ) and is_one_subject(question, own, query.statement, rival, sentence)
        yield (
            Difference(rival=at, sentence=sentence, aspect=aspect, is_suspected=not is_shown),
            signals,
        )


def _differ_in_that_alone(ours: str, our_answer: str, theirs: str, their_answer: str) -> bool:
    rest = frame(ours).difference(terms(our_answer))
    return bool(rest) and rest == frame(theirs).difference(terms(their_answer))


def answer_in(models: Models, question: str, excerpt: Excerpt) -> tuple[str, str, float]:
    """The reader's answer, the sentence that holds it, and its margin."""
    lead = f"{excerpt.context.replace(' › ', ': ')}. " if excerpt.context else ""
    span = tasks.read(models.reader, question, lead + excerpt.text)
    held = (x.text for x in sentences(excerpt.text) if x.end > span.start - len(lead))
    return (lead + excerpt.text)[span.start : span.end], next(held, ""), span.margin


def _agree(question: str, ours: str, theirs: str, statement: str) -> bool:
    mine, yours = figures(ours), figures(theirs)
    if mine and yours:
        return any(
            all(any(map(f.matches, b)) for f in a) for a, b in ((mine, yours), (yours, mine))
        )
    a, b = (set(terms(each)).difference(query_terms(question)) for each in (ours, theirs))
    return (
        bool(mine) != bool(yours)
        or b <= set(terms(statement))
        or 2 * len(a & b) >= min(len(a), len(b))
    )
