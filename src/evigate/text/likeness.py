"""How alike two texts are in form: a copy, or the same statement with another value."""

from __future__ import annotations

import functools
import re

from evigate.text.figures import figures, plain
from evigate.text.negation import has_negation
from evigate.text.script import normalise
from evigate.text.sentences import sentences
from evigate.text.terms import terms

COPIED = 0.8  # of the shorter text's runs of characters
ALIKE = 0.6  # of two sentences' terms, figures aside


def is_copy(one: str, other: str) -> bool:
    """A repost may add a line or two. It cannot change a figure and stay a copy."""
    shorter, longer = sorted((one, other), key=len)
    if not set(_values(shorter)) <= set(_values(longer)):
        return False
    if (
        restatement(shorter, longer)
        and normalise(shorter) not in normalise(longer)
        and len(sentences(shorter)) == 1
    ):
        return frame(shorter) <= frame(longer) and has_negation(shorter) == has_negation(longer)
    runs = _runs(shorter)
    return len(runs & _runs(longer)) >= COPIED * len(runs)


def restatement(sentence: str, text: str) -> str | None:
    """The sentence of `text` that says the same kind of thing, whatever its figures."""
    options = (each.text for each in sentences(text))
    best = max(options, key=lambda other: likeness(sentence, other), default="")
    return best if likeness(sentence, best) >= ALIKE else None


def likeness(one: str, other: str) -> float:
    return 2 * len(frame(one) & frame(other)) / max(1, len(frame(one)) + len(frame(other)))


@functools.lru_cache(maxsize=4096)
def frame(sentence: str) -> frozenset[str]:
    """Its terms, without its figures."""
    text = plain(sentence)
    for figure in (each for each in figures(text) if not each.doubtful):
        text = (
            text[: figure.start] + " " * len(figure.text) + text[figure.start + len(figure.text) :]
        )
    return frozenset(terms(text))


def _values(text: str) -> list[object]:
    return [each.value for each in figures(text) if not each.doubtful]


def _runs(text: str) -> set[str]:
    bare = re.sub(r"\W+", "", normalise(text))
    width = 12 if bare.isascii() else 4
    return {bare[at : at + width] for at in range(max(1, len(bare) - width + 1))}
