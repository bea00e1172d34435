"""Names and labels, such as the A of "Class A", which searching by terms would drop."""

from __future__ import annotations

import re

from evigate.text.script import normalise
from evigate.text.terms import STOP_WORDS, terms

_LETTER = re.compile(r"(?<=[\w:] )[A-Z](?![A-Za-z'’\d])|(?<![A-Za-z])[A-Z](?=[类型级款版区股])")
_CAPITALISED = re.compile(r"(?<=[\w:,] )[A-Z][A-Za-z\d]+")


def letters(text: str) -> set[str]:
    return set(_LETTER.findall(text)) - {"I"}


def labels(text: str) -> set[str]:
    """Letters, and words that are capitalised within a sentence."""
    words = {word.lower() for word in _CAPITALISED.findall(text)}
    return letters(text) | (words - STOP_WORDS)


def names(question: str, subject: str) -> bool:
    wanted = set(terms(subject))
    held = len(wanted.intersection(terms(question))) >= 0.6 * len(wanted)
    said = normalise(question)
    return held and all(
        re.search(rf"(?<![a-z]){x.lower()}(?![a-z])", said) for x in letters(subject)
    )
