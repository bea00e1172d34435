"""An answer of a word or two means nothing without its question."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.wording.questions import wanted
from evigate.judges.wording.short_replies import plain
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Excerpt
from evigate.text.script import has_han
from evigate.text.sentences import sentences
from evigate.text.terms import terms

_AUXILIARY = r"is|are|was|were|do|does|did|can|could|should|must|may|will|would|has|have|am"


def asked_last(question: str) -> str:
    parts = [part.text for part in sentences(question)]
    return next((part for part in reversed(parts) if part.endswith(("?", "？"))), question)


def as_statement(question: str) -> str:
    """What a yes to it says."""
    text = asked_last(question).rstrip("?？ ")
    if has_han(text):
        return (
            re.sub(r"[吗么呢嘛]$|是否|(.)[不没](?=\1)", "", re.split("[，,]", text)[-1]).replace(
                "能否", "能"
            )
            + "。"
        )
    subject = (
        r"(?:i|we|you|it|there|they|(?:(?:the|my|our|a|an"
        r"|this) )?[\w-]+(?: [\w-]+){0,3}?(?= be\b| \w+ed\b))"
    )
    if (found := re.match(rf"(?i)({_AUXILIARY}) ({subject}) (.*)", text)) or (
        found := re.match(rf"(?i)({_AUXILIARY}) ((?:the |my |our |an? |this )?[\w-]+) (.*)", text)
    ):
        text = f"{found[2]} {found[1].lower()} {found[3]}"
    text = re.sub(r"\b(?:do|does) (?!not)", "", text)
    for first, second in (("I am", "you are"), ("I", "you"), ("my", "your"), ("we", "you")):
        text = re.sub(rf"(?i)\b{first}\b", second, text)
    return f"{text[:1].upper()}{text[1:]}."


def is_bare(statement: str, question: str) -> bool:
    """A name or a figure, given as the reply to a question that asks for one."""
    size = len(re.findall(r"\w", statement)) / 2.5 if has_han(statement) else len(statement.split())
    asks = question.rstrip().endswith(("?", "？")) and wanted(asked_last(question)) != "yes_no"
    return asks and size <= 3 and not re.search(rf"(?i)\b(?:{_AUXILIARY})\b|.[是为]", statement)


def is_in_the_right_place(
    models: Models, answer: str, question: str, excerpts: Sequence[Excerpt]
) -> bool:
    """Whether it stands in the clause that answers the question, and not in one beside it."""
    said, asked = set(terms(answer)), content_terms(question)
    texts = [
        f"{excerpt.context}. {excerpt.text}" if excerpt.context else excerpt.text
        for excerpt in excerpts
    ]
    if not any(map(has_han, (question, *texts))):
        spans = [(tasks.read(models.reader, question, text), text) for text in texts]
        span, text = max(spans, key=lambda pair: pair[0].margin)
        if span.margin > 0:
            return 2 * len(said.intersection(terms(text[span.start : span.end]))) >= len(said)
    clauses = [
        x
        for text in texts
        for x in re.split(r"(?<!的),|[;。]|\. | and (?=\w+ (?:on|in|at|is))", plain(text))
    ]
    scores = [len(asked & content_terms(clause)) for clause in clauses]
    holding = [at for at, clause in enumerate(clauses) if said <= set(terms(clause))]
    return any(scores[at] == max(scores) for at in holding)
