"""Read a typed fact from what a user wrote. In doubt there is no reading, and the user is asked."""

from __future__ import annotations

import re

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.local.support import SURE, entailment_model
from evigate.kernel.record.judgement import Excerpt, Judgement
from evigate.kernel.record.policy import Fact, in_language
from evigate.kernel.rules.queries import mentions
from evigate.language import wording
from evigate.language.figures import figures
from evigate.language.script import has_han, language_of
from evigate.language.sentences import sentences
from evigate.language.terms import query_terms, terms

SURE_MARGIN = 4.0
_NO_READING = Judgement(label="irrelevant")


def models_for(models: Models, fact: Fact, message: str) -> list[str]:
    if fact.type == "number":
        return [models.reader] if figures(message) and not has_han(message) else []
    return [entailment_model(models, message)] if fact.type == "boolean" else []


def read_fact(models: Models, fact: Fact, question: str, message: Excerpt) -> Judgement:
    if wording.is_unsure(message.text) and message.asked == question:
        return _NO_READING
    if fact.type == "boolean":
        text, direct = message.text, message.asked == question
        begins_with_no = direct and wording.yes_or_no(re.split("[,，.。;]", text)[0]) is False
        only = re.match(r"(?i)[^,，]+[,，] ?(?:just|only|只是|只有|就是)", text)
        named = any(mentions(text, keyword) for keyword in fact.keywords)
        value = _yes_or_no(models, fact, question, text)
        if (
            begins_with_no and not named
        ):  # "no, just stiff" is a no; "no, but …" is for a person to ask
            value = "false" if only else None
    elif fact.type == "number":
        value = _number(models, fact, question, message.text)
    else:
        chosen = [choice for choice in fact.choices if mentions(message.text, choice)]
        value = chosen[0] if len(chosen) == 1 and not wording.is_negated(message.text) else None
    return Judgement(label="supports", value=value) if value else _NO_READING


def _yes_or_no(models: Models, fact: Fact, question: str, text: str) -> str | None:
    given = fact.statement and in_language(fact.statement, language_of(text))
    statement = given or _in_first_person(question)
    model = entailment_model(models, text, statement)
    topic = set(query_terms(statement))
    denied = False
    for sentence in (each.text for each in sentences(text)[:40]):
        result = tasks.entailment(model, sentence, statement)
        if result.entails > SURE:
            return "true"
        # Entailment models call unrelated sentences contradictions, so a "no" must name its topic.
        on_topic = any(mentions(sentence, keyword) for keyword in fact.keywords) or (
            len(topic.intersection(terms(sentence))) > len(topic) / 2
        )
        plain_no = wording.is_negated(sentence) and not wording.is_unsure(sentence)
        denied |= on_topic and plain_no and result.contradicts > SURE
    return "false" if denied else None


def _in_first_person(question: str) -> str:
    text = question.strip().rstrip("?？")
    if has_han(text):
        return (
            re.sub("是否|[吗嗎]$", "", re.sub("[你您]", "我", text)).replace("有没有", "有") + "。"
        )
    for asked, said in (("do you", "I"), ("are you", "I am"), ("have you", "I have"),
                        ("did you", "I did"), ("is there", "There is"), ("your", "my")):  # fmt: skip
        text = re.sub(rf"(?i)\b{asked}\b", said, text)
    return re.sub(r"\bany ", "", text) + "."


def _number(models: Models, fact: Fact, question: str, text: str) -> str | None:
    if has_han(text):
        clauses = re.split("[，。；！？,;]", text)
        named = (c for c in clauses if any(mentions(c, keyword) for keyword in fact.keywords))
        values = {
            figure.value for clause in named for figure in figures(clause) if not figure.doubtful
        }
    elif figures(text):
        span = tasks.read(models.reader, question, text)
        said = text[span.start : span.end] if span.margin > SURE_MARGIN else ""
        values = {figure.value for figure in figures(said)}
    else:
        return None
    return str(values.pop()) if len(values) == 1 else None
