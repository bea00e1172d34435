"""The terms by which text is searched: English stems, parts of identifiers, Chinese pairs."""

from __future__ import annotations

import functools
import re
import unicodedata
from typing import Any

from evigate.text.script import HAN, has_han, with_powers

_TOKEN = re.compile(rf"[{HAN}]+|[^\W{HAN}]+")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_STOP = (
    "a about an and are as at be been but by can could did do does for from had has have how i if "
    "in into is it its many me much my of on or our s should so than that the their them then "
    "there these they this those to was we were what when where which who whom whose why will "
    "with would you your"
)
STOP_WORDS = frozenset(_STOP.split())
CHINESE_QUESTION_WORDS = re.compile(
    "为什么|為什麼|什么时候|什么样|什么|什麼|哪一?[些个個里裡儿年位种種]?|怎么样|怎么|怎麼|怎样"
    "|如何|多少|多久|多长时间|多[长大高远重]|是否|请问|[谁誰几幾吗嗎呢]|何时|何处|为何|有何"
)


def terms(text: str) -> list[str]:
    text = text if text.isascii() else unicodedata.normalize("NFKC", with_powers(text))
    found: list[str] = []
    for token in _TOKEN.findall(simplified(text)):
        found += _terms_of(token)
    return found


def query_terms(question: str) -> list[str]:
    """Without the words that only make it a question, and each once."""
    return list(dict.fromkeys(terms(CHINESE_QUESTION_WORDS.sub(" ", question))))


def simplified(text: str) -> str:
    return str(_converter().convert(text)) if not text.isascii() and has_han(text) else text


@functools.lru_cache(maxsize=200_000)
def _terms_of(token: str) -> tuple[str, ...]:
    if has_han(token):
        # Pairs find words without a dictionary; single characters find one-character words.
        return (*token, *(token[at : at + 2] for at in range(len(token) - 1)))
    words = [token]
    if token.isascii() and len(parts := _IDENTIFIER_PART.findall(token)) > 1:
        words += parts
    kept = " ".join(word for word in words if word.lower() not in STOP_WORDS)
    return tuple(_stemmer().analyze(kept))


@functools.cache
def _stemmer() -> Any:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.remove_long(80))
    builder = builder.filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build()


@functools.cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@functools.lru_cache(maxsize=4096)
def term_set(text: str) -> frozenset[str]:
    """For passages, which are compared again and again."""
    return frozenset(terms(text))
