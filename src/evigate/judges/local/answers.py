"""Find what answers a question, say how likely it is to be right, and choose what to quote."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evigate.inference import relevance
from evigate.inference.models import Models
from evigate.judges.local.fitted import fitted, probability
from evigate.judges.local.signals import candidates
from evigate.kernel.record.judgement import Excerpt
from evigate.language.extent import extent
from evigate.language.headings import heading_asks
from evigate.language.labels import labels
from evigate.language.questions import parts_of, with_topic
from evigate.language.script import has_han
from evigate.language.sentences import sentences
from evigate.language.terms import query_terms, terms

# A section or a row that is named outright. No labelled set measures these, so this is not fitted.
NAMED = 0.96
COMPLETE = 0.9
_CELL = re.compile(r"(?:^|; |› )([^:;›\n]{1,60}): ([^;\n]+)")


class Answer(NamedTuple):
    excerpt: int
    start: int
    end: int
    gist: str  # the few words that carry it, where those are known
    probability: float


def fitted_name(question: str) -> str:
    return "answers_zh" if has_han(question) else "answers_en"


def threshold(question: str, max_risk: float) -> float:
    table: dict[str, float] = fitted()[fitted_name(question)]["thresholds"]
    return min(least for risk, least in table.items() if float(risk) <= max_risk)


def chance(model: Mapping[str, Any], signals: Mapping[str, float]) -> float:
    """Weights that are fitted on trick questions undervalue a plain match."""
    reader, surplus = signals.get("reader", -math.inf), signals["surplus"]
    complete = (
        not signals["share_lacked"]
        and signals["sentence_lacks"] < 0.35
        and signals["has_type"]
        and surplus < 1.7  # the question, its answer, and four more words at most
        and (signals["relevance"] > 7 or (reader > 3 and not surplus))
        and (reader > 3 or (reader > -2 and signals["entailment"] > 3))
    )
    fitted_chance = probability(model, signals)
    return max(fitted_chance, COMPLETE + fitted_chance / 100) if complete else fitted_chance


def find_answers(
    models: Models, question: str, excerpts: Sequence[Excerpt], rivals: Sequence[Excerpt] = ()
) -> dict[str, Answer]:
    """The best answer to each part of the question. A later part may lean on the first for its topic."""
    parts = parts_of(question)
    return {
        part: max(
            (
                _find(models, form, excerpts, rivals)
                for form in dict.fromkeys(
                    [part, with_topic(part, parts[0]), sentences(part)[-1].text]
                )
            ),
            key=lambda each: each.probability,
        )
        for part in parts
    }


def _find(
    models: Models, question: str, excerpts: Sequence[Excerpt], rivals: Sequence[Excerpt]
) -> Answer:
    if (at := named(question, excerpts, rivals)) is not None:
        return Answer(at, 0, len(excerpts[at].text), excerpts[at].text, NAMED)
    model = fitted()[fitted_name(question)]
    found = [
        Answer(*each[:4], chance(model, each.signals))
        for each in candidates(models, question, excerpts, rivals)
        if not _about_another(question, excerpts[each.excerpt])
    ]
    first = sentences(excerpts[0].text)[0]
    nothing = Answer(0, first.start, first.end, first.text, 0.0)
    return max(found, key=lambda each: each.probability, default=nothing)


def _about_another(question: str, excerpt: Excerpt) -> bool:
    """A row is about what it names, however like the one asked about it looks."""
    held = set(terms(f"{excerpt.context} {excerpt.text}"))
    is_row = len(_CELL.findall(excerpt.text)) > 1 and "\n" not in excerpt.text
    return is_row and not held.issuperset(terms(" ".join(labels(question))))


def named(question: str, excerpts: Sequence[Excerpt], rivals: Sequence[Excerpt]) -> int | None:
    """The excerpt whose heading asks the question, or the one row that it picks out."""
    for at, excerpt in enumerate(excerpts):
        if heading_asks(question, excerpt.context):
            return at
    rows = {each.text for each in (*excerpts, *rivals) if _picks_row(question, each)}
    return next((at for at, each in enumerate(excerpts) if {each.text} == rows), None)


def _picks_row(question: str, excerpt: Excerpt) -> bool:
    """It names one cell by its value and another by its column, and nothing that the row lacks."""
    cells = [(set(terms(name)), set(terms(value))) for name, value in _CELL.findall(excerpt.text)]
    asked = set(query_terms(re.sub("[的是]", " ", question)))
    known = set(terms(f"{excerpt.context} {excerpt.text}"))
    if (
        len(cells) < 2
        or "\n" in excerpt.text
        or any(t.isascii() or len(t) == 1 for t in asked - known)
    ):
        return False
    by_value = any(value and len(value & asked) >= len(value) / 2 for _, value in cells)
    return by_value and any(name & asked and not value & asked for name, value in cells)


def quotations(models: Models, question: str, excerpt: Excerpt, answer: Answer) -> list[str]:
    """The answer in a size that fits the question, with the rule that it may be an exception to."""
    spans = [extent(question, excerpt.text, answer.start, answer.end)]
    parts = sentences(excerpt.text)[:8]
    if len(parts) > 1 and 0.5 < answer.probability != NAMED and not has_han(question):
        best = max(parts, key=lambda x: relevance.score(models, question, "", x.text))
        other = extent("", excerpt.text, best.start, best.end)
        if (other[1] <= spans[0][0] or other[0] >= spans[0][1]) and other[1] - other[0] < 250:
            short = other[1] - other[0] < 120
            spans = sorted([*spans, other]) if short else [*spans, other]
    return [excerpt.text[start:end] for start, end in spans]
