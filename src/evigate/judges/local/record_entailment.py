"""A sentence of a guarded conversation, against records and against prose.

Code has matched its figures and ids. What is left is whether its words stay within the evidence.
"""

from __future__ import annotations

import functools
import re

from evigate.inference import tasks
from evigate.inference.encoder import Floats
from evigate.inference.models import Models
from evigate.judges.local import entailment
from evigate.judges.wording.short_replies import plain
from evigate.kernel.grounding.proofs import holdings_of
from evigate.kernel.record.judgement import Excerpt, Judgement, Query
from evigate.text.figures import plain as half_width
from evigate.text.json_fields import fields_of, words_of
from evigate.text.negation import has_negation
from evigate.text.script import has_han, mentions
from evigate.text.sentences import sentences
from evigate.text.terms import terms
from evigate.text.values import values_in

_STATE = re.compile("(?i)stat(?:us|e)|状态")
SYNONYM, MAX_KEYS = 0.6, 60
RESTATES = 0.75
CLOSE = 0.5  # of a sentence's terms, which prose must hold to be worth a model's time
# Words with which anyone reads a record aloud.
_READS_OUT = (
    "found find see show check review look like appear seem here list "
    "follow detail information record current currently "
    "available option new original total number id name type date time "
    "status include contain associated file one two three "
    "four five first second both each per all also now still already "
    "book select request choose chosen mention according "
    "based use using under end ending through via after before "
    "between next day am pm est utc up just m ve ll re "
    "profile account reference several multiple following scheduled class way cheapest lowest highest "
    "amount price cost balance difference method it times equals plus minus divided multiplied degrees c f "
    "的了是为有在和与及或共您你我已查到显示目前当前现如下中一个张件笔号元日月年时间状态金额价格总计合信息记录这该其将于到从至按还都也就"
)


def is_on_record(query: Query) -> bool:
    """Tell whether a sentence only gives a record's own state, as "Your order has been delivered" may."""
    said = plain(query.statement).replace("canceled", "cancelled")
    record = next(
        (found for found in query.excerpts if found.is_data and found.kind == "source"), None
    )
    if record is None or re.search(r"\b(?:i|we|now|just)\b|我|[帮为][你您]", said):
        return False
    ids = [value for value in values_in(query.statement) if value.kind == "id"]
    states = (
        plain(field.value).replace("canceled", "cancelled")
        for field in fields_of(record.text)
        if isinstance(field.value, str) and _STATE.search("".join(field.keys[-1:]))
    )
    is_its_record = all(map(holdings_of(record).has, ids))
    return is_its_record and any(mentions(said, state) for state in states)


def judge_sentence(models: Models, query: Query, *, strict: bool) -> Judgement:
    records = {
        at: each for at, each in enumerate(query.excerpts) if each.is_data or each.kind == "utility"
    }
    said = _content(query.statement)
    if records and (ruling := _by_records(models, query, list(records.values()))):
        return ruling.model_copy(update={"excerpts": list(records)[:1]})
    if (prose := _closest_prose(query)) is None:
        return Judgement(label="irrelevant")
    ruling = entailment.judge_support(models, prose, strict=strict)
    if ruling.label == "supports":
        places = [query.excerpts.index(prose.excerpts[at]) for at in ruling.excerpts]
        about_user = [at for at, each in records.items() if each.from_user][:1]
        return ruling.model_copy(update={"excerpts": [*places, *about_user]})
    # A rule applied to a case reads to these models as at odds with the rule. Only a sentence that
    # restates one line of the source can be said to get it wrong.
    restates = len(said) > 1 and _share_held(said, prose.excerpts, lines=1) >= RESTATES
    is_field = re.match(r"[^:]{1,30}:", query.statement)
    is_sure = ruling.label == "contradicts" or (ruling.cause and not ruling.score)
    return (
        ruling
        if is_sure and not is_field and (restates or not records)
        else Judgement(label="irrelevant")
    )


def _share_held(said: set[str], excerpts: list[Excerpt], lines: int) -> float:
    """Of the terms of a sentence, by the lines that hold most of them."""
    held = [_terms_of(f"{x.context} {part.text}") for x in excerpts for part in sentences(x.text)]
    left = set(said)
    for _ in range(lines):
        left -= max(held, key=lambda line: len(left & line), default=frozenset())
    return 1 - len(left) / max(1, len(said))


def _content(statement: str) -> set[str]:
    text = half_width(statement)
    for value in values_in(statement):
        text = text.replace(value.text, " ")
    text = re.sub(
        r"(?:[A-Z][\w./]{0,30} ){1,4}\(([A-Z]{2,5})\)", r"\1", text
    )  # a code, spelled out
    return {x for x in terms(text) if not x.isdigit() and (x.isascii() or len(x) == 1)}


def _by_records(models: Models, query: Query, records: list[Excerpt]) -> Judgement | None:
    """It is supported if it only reads a record aloud."""
    statement, fields = query.statement, fields_of(records[0].text)
    if other := _other_value(statement, records):
        return Judgement(label="contradicts", missing=[other])
    said = _content(statement)
    named = [
        x
        for x in fields
        if x.keys
        and not x.is_length
        and said.issuperset(terms(" ".join(words_of(x.keys[-1]))) or [""])
    ]
    flags = {
        x.value in (True, "yes")
        for x in named
        if isinstance(x.value, bool) or x.value in ("yes", "no")
    }
    denies = has_negation(statement)
    is_borne_out = flags == {not denies} or not (flags or denies)
    texts = [_READS_OUT]
    texts += [f"{each.call} {each.arguments} {each.context} {each.text}" for each in records]
    held = {term[:5] for text in texts for term in _terms_of(text)}
    if label := re.fullmatch(
        r"[^:：]{1,24}[:：] ?(\S.{0,40})", statement
    ):  # its name is the agent's own
        said = _content(label[1])
    new = {term for term in said if term[:5] not in held} - set(
        terms("no not without doesn t 不没无未")
    )
    if new and not _name_its_fields(models, statement, new, records):
        return None
    if (
        not is_borne_out
        and len(flags) == 1
        and len(said) <= 5
        and not re.search(r"\b(?:if|add|buy|would|will)\b", plain(statement))
    ):
        return Judgement(label="contradicts")
    return Judgement(label="supports") if is_borne_out else None


def _name_its_fields(models: Models, statement: str, new: set[str], records: list[Excerpt]) -> bool:
    """Whether the new words are other names for keys. A value has to be given in the record's words."""
    if len(new) > (8 if has_han(statement) else 2):
        return False
    keys = (key for each in records for field in fields_of(each.text) for key in field.keys[-1:])
    model, _ = models.for_search(multilingual=has_han(statement))
    names = list(dict.fromkeys(" ".join(words_of(key)) for key in keys))[:MAX_KEYS]
    if has_han(statement):
        words = "".join(x if new.intersection(terms(x)) else " " for x in statement).split()
    else:
        words = [
            word for word in re.findall(r"\w+", statement.lower()) if new.intersection(terms(word))
        ]
    return all(
        any(_vector(model, word) @ _vector(model, name) > SYNONYM for name in names)
        for word in words
    )


@functools.lru_cache(maxsize=4096)
def _vector(model: str, words: str) -> Floats:
    return tasks.embed(model, words)


@functools.lru_cache(maxsize=256)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text.replace("_", " ")))


def _other_value(statement: str, records: list[Excerpt]) -> str | None:
    """The sentence gives a field's value in so many words, and the record has another."""
    said = plain(statement)
    for field in fields_of(records[0].text):
        name = " ".join(words_of("".join(field.keys[-1:])))
        if not (
            isinstance(field.value, str) and name and re.fullmatch(r"[a-z_ ]{2,24}", field.value)
        ):
            continue
        given = re.match(
            rf"(?:(?:the|your|its) )?(?:\w+ )?{name}(?: level| tier)?(?: of [^,]{{1,30}})?(?: is"
            r"|:) (?:currently )?\"?([a-z]+)\"?\.?$",
            said,
        )
        held = {term for each in records for term in _terms_of(each.text)}
        if (
            given
            and not said.startswith("new")
            and held.isdisjoint(terms(given[1]))
            and field.value not in ("yes", "no")
        ):
            return f"the {name} is {field.value}"
    return None


def _closest_prose(query: Query) -> Query | None:
    said, prose = _content(query.statement), [x for x in query.excerpts if not x.is_data]
    is_across = any(has_han(x.text) != has_han(query.statement) for x in prose)
    least = CLOSE if len(prose) < len(query.excerpts) else CLOSE / 2
    is_close = prose and (is_across or _share_held(said, prose, lines=2) >= least)
    return query.model_copy(update={"excerpts": prose}) if is_close else None
