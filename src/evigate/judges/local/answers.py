"""Find what answers a question, say how likely it is to be right, and choose what to quote."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from evigate.inference.models import Models
from evigate.judges.forms import same_document
from evigate.judges.local.fitted import AnswerWeights
from evigate.judges.local.signals import LEAST_RELEVANCE, Asked, Candidate, candidates, relevances
from evigate.judges.wording.questions import is_a_question, parts_of, wanted
from evigate.judges.wording.turns import Background, content_terms
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.kernel.record.research import Near
from evigate.text.extent import Span, extent
from evigate.text.sentences import sentences
from evigate.text.terms import terms

BELIEF = 0.97  # sentences are quoted until they are this likely to hold the passage's answer
BROAD_BELIEF = 0.999  # for keywords, and where the answer may take several sentences
MAX_SPANS = 4
_STEP = re.compile(r"(?m)^(?: {4}\S|\d{1,2}[.)、])")  # a command, or a numbered item
OFF_TOPIC = LEAST_RELEVANCE + 0.2


class Answer(NamedTuple):
    """The likeliest passage for one question. It is confirmed if it reaches the threshold."""

    asked: Asked
    candidate: Candidate | None
    probability: float

    def reaches(self, weights: AnswerWeights, max_risk: float) -> bool:
        return self.probability >= self.threshold(weights, max_risk)

    def threshold(self, weights: AnswerWeights, max_risk: float) -> float:
        return weights.threshold(self.candidate.pairing if self.candidate else "en", max_risk)


def questions_in(query: Query) -> list[Asked]:
    """A later part of a question leans on the first, as a follow-up does on the turn before."""
    first, *later = parts_of(query.question)
    background = Background.of(query.history)
    return [
        Asked(first, background),
        *(Asked(part, Background(first), is_a_later_part=True) for part in later),
    ]


def find_answers(models: Models, weights: AnswerWeights, query: Query) -> list[Answer]:
    """The best answer to each part of the question."""

    def best(asked: Asked) -> Answer:
        found = candidates(models, asked, query.excerpts, query.rivals)
        answers = (Answer(asked, x, weights.probability(x.pairing, x.signals)) for x in found)
        return max(answers, key=lambda answer: answer.probability, default=Answer(asked, None, 0))

    return [best(asked) for asked in questions_in(query)]


def quotations(
    excerpts: Sequence[Excerpt], question: str, candidate: Candidate
) -> list[tuple[int, str]]:
    """What to quote, and from which excerpt. Prose that only speaks of steps gets those steps."""
    own = excerpts[candidate.excerpt]
    found = [(candidate.excerpt, text) for text in _quoted_from(own.text, question, candidate)]
    if wanted(question) != "method" or _STEP.search(own.text):
        return found
    sought = content_terms(question)

    def holds_the_steps(other: Excerpt) -> bool:
        same_section = same_document(own, other) and other.context.startswith(own.context)
        return same_section and bool(_STEP.search(other.text))

    steps = [(at, other.text) for at, other in enumerate(excerpts) if holds_the_steps(other)]
    steps.sort(key=lambda step: -len(sought.intersection(terms(step[1]))))
    return [*found, *steps[:1]]


def _quoted_from(text: str, question: str, candidate: Candidate) -> list[str]:
    """The likeliest sentence first, with all that it needs. Then any that may be the answer too."""
    broad = wanted(question) in ("method", "reason", "list") or not is_a_question(question)
    enough = BROAD_BELIEF if broad else BELIEF
    spans: list[Span] = []
    belief = 0.0
    for sentence, share in candidate.spans:
        if (
            belief < enough
            and len(spans) < MAX_SPANS
            and not any(x.start <= sentence.start < x.end for x in spans)
        ):
            spans.append(extent(text, sentence, broad=broad and not spans))
        belief += share
    lead, *others = spans
    return [text[start:end] for start, end in _joined(text, lead, sorted(others))]


def _joined(text: str, lead: Span, others: list[Span]) -> list[Span]:
    """Spans that adjoin are one quotation, and no text is quoted twice. The lead stays first."""
    before = [Span(x.start, min(x.end, len(text[: lead.start].rstrip()))) for x in others]
    after = [x for x in others if x.end > lead.end]
    joined: list[Span] = []
    for span in (lead, *after, *(x for x in before if x.start < x.end)):
        last = joined[-1] if joined else None
        if last and last.start <= span.end and not text[last.end : span.start].strip():
            joined[-1] = Span(last.start, max(last.end, span.end))
        else:
            joined.append(span)
    return joined


def near(models: Models, answers: Sequence[Answer], excerpts: Sequence[Excerpt]) -> list[Near]:
    """The likeliest passages, then the rest as the search gave them, without the unrelated ones."""
    asked = answers[0].asked
    sought = content_terms(f"{asked.message} {asked.background.asked}")
    likeliest = {x.candidate.excerpt: x.candidate.spans[0][0] for x in answers if x.candidate}
    scores, found = relevances(models, asked, excerpts), []
    for at in dict.fromkeys([*likeliest, *range(len(excerpts))]):
        parts = sentences(excerpts[at].text)
        best = max(parts, key=lambda part: len(sought.intersection(terms(part.text))))
        shares_words = not sought.isdisjoint(terms(best.text))
        start, end = likeliest.get(at) or (best[:2] if shares_words else (0, 0))
        if scores[at] > OFF_TOPIC or shares_words:
            found.append(Near(excerpt=at, start=start, end=end))
    return found
