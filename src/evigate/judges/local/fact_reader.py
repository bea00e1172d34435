"""Read a typed fact from what a user wrote. In doubt there is no reading, and the user is asked."""

from __future__ import annotations

import re
from decimal import Decimal

from evigate.inference import tasks
from evigate.inference.models import Models
from evigate.judges.local.phrasing import is_familiar
from evigate.judges.wording.short_replies import plain
from evigate.judges.wording.stated_facts import (
    OWN_STATE,
    SILENT,
    UNCLEAR,
    Says,
    clauses_of,
    is_hedged,
    may_be_a_report,
    names_it,
    says,
)
from evigate.judges.wording.turns import content_terms
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.policy import Fact, in_language
from evigate.text.figures import figures
from evigate.text.negation import has_negation
from evigate.text.script import has_han, language_of, mentions
from evigate.text.terms import terms

SURE_MARGIN = 4.0
ENTAILED, DENIED = 0.8, 0.1  # a reply that is beside the point has reached 0.7
# A sentence that is less similar than this to the fact says nothing of it: where the user speaks of
# their own state, in any other message, and in a reply to another question.
UNRELATED_STATE, UNRELATED, UNRELATED_REPLY = 0.12, 0.2, 0.35
MAX_SENTENCES = 40
_TOLD = re.compile(
    r"\b(?:sa(?:id|ys)|t(?:old|ells)|advis|allow|forb|clear|doctor|actually)|[说嘱让准]|告诉|允许|医生|其实"
)


def models_for(models: Models, query: Query) -> list[str]:
    assert query.fact
    message = query.excerpts[0].text
    if query.fact.type == "number":
        return [] if has_han(message) else [models.reader]
    if query.fact.type == "choice":
        return []
    embeddings, _ = models.for_search(multilingual=not _is_english(message))
    return [embeddings, models.for_entailment(message, _statement(query))]


def read(models: Models, query: Query) -> Judgement:
    assert query.fact
    fact, text = query.fact, query.excerpts[0].text
    if fact.type == "boolean":
        return _yes_or_no(models, query)
    if fact.type == "number":
        numbers = _numbers(models, fact, query.question, text)
        value = str(numbers.pop()) if len(numbers) == 1 else None
        if not (value or numbers):
            return SILENT
    else:
        chosen = [choice for choice in fact.choices if mentions(text, choice)]
        value = chosen[0] if len(chosen) == 1 and not has_negation(text) else None
    return Judgement(label="supports", value=value) if value else UNCLEAR


def _is_english(text: str) -> bool:
    return not has_han(text) and (is_familiar(text) or " " not in text.strip())


def _statement(query: Query) -> str:
    assert query.fact
    given = in_language(query.fact.statement or "", language_of(query.excerpts[0].text))
    return given or _in_first_person(query.question)


def _yes_or_no(models: Models, query: Query) -> Judgement:
    found = says(query)
    if len(found) > MAX_SENTENCES:
        return UNCLEAR
    said = {plainly or _sentence_says(models, query, text) for text, plainly in found.items()}
    values = said - {"nothing"}
    if "true" in values and not query.statement:
        return Judgement(label="supports", value="true")
    if None in values or len(values) > 1:
        return UNCLEAR
    return Judgement(label="supports", value=values.pop()) if values else SILENT


def _sentence_says(models: Models, query: Query, sentence: str) -> Says | None:
    """These models call unrelated sentences contradictions, so they never read a symptom away."""
    assert query.fact
    statement, said = _statement(query), plain(sentence)
    is_reply = query.excerpts[0].asked == query.question
    if not is_reply:
        if _is_unrelated(models, query, sentence):
            return "nothing"
        # A word that only resembles a keyword, as in "numbing gel", misleads the model.
        resembles = any(plain(keyword) in said for keyword in query.fact.keywords)
        if resembles or not (may_be_a_report(said) or query.statement):
            return None
    model = models.for_entailment(sentence, statement)
    # The English model needs an open question to make sense of its answer. It misleads the other.
    lead = (
        f"{query.question} " if query.statement and is_reply and model == models.entailment else ""
    )
    result = tasks.entailment(model, lead + sentence, statement)
    if result.entails > ENTAILED and not (has_negation(said) or is_hedged(said)):
        return "true"
    on_topic = not content_terms(statement).isdisjoint(terms(sentence))
    is_denied = (
        query.statement and is_reply and on_topic and has_negation(said) and result.entails < DENIED
    )
    return "false" if is_denied else None


def _is_unrelated(models: Models, query: Query, sentence: str) -> bool:
    assert query.fact
    message, said = query.excerpts[0], plain(sentence)
    if names_it(said, query.fact):
        return False
    if query.statement and not _TOLD.search(said):  # only a new report can change a required answer
        return True
    model, _ = models.for_search(multilingual=not _is_english(message.text))

    def closeness(text: str, topics: list[str]) -> float:
        vector = tasks.embed(model, text)
        return max(float(vector @ tasks.embed(model, topic)) for topic in topics)

    def says_nothing(clause: str) -> bool:
        closest = closeness(clause, [_statement(query), *query.fact.keywords] if query.fact else [])
        if message.asked and closeness(clause, [message.asked]) > closest + 0.05:
            return True  # it answers the other question
        usual = UNRELATED_REPLY if message.asked else UNRELATED
        return closest < (UNRELATED_STATE if OWN_STATE.search(clause) else usual)

    clauses = set(clauses_of(said)) if message.asked else {said}
    return len(clauses) <= MAX_SENTENCES and all(map(says_nothing, clauses))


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


def _numbers(models: Models, fact: Fact, question: str, text: str) -> set[Decimal]:
    if has_han(text):
        clauses = re.split("[，。；！？,;]", text)
        named = (c for c in clauses if any(mentions(c, keyword) for keyword in fact.keywords))
        return {x.value for clause in named for x in figures(clause) if not x.doubtful}
    span = tasks.read(models.reader, question, text)
    return {x.value for x in figures(text[span.start : span.end] * (span.margin > SURE_MARGIN))}
