"""The mark that stands in a passage for something that a reader could not read.

A reader never lets the words around such a thing close up: "18 C" is not "−18 °C". The kernel
confirms no sentence that holds a mark.
"""

from __future__ import annotations

import re

from evigate.text.sentences import sentences

_MARK = re.compile(r"\[not read: ([^\[\]\n]+)\]")


def mark(what: str) -> str:
    """Give the mark for a picture, a sign or the like. It holds nothing that would end a sentence."""
    plain = re.sub(r"[\[\]。！？;\s]+|[.!?](?![^\s.!?])", " ", what[:80])
    return f"[not read: {' '.join(plain.split())}]"


def marks_in(text: str) -> list[str]:
    """List what each mark in a text stands for."""
    return _MARK.findall(text)


def without_marked_sentences(text: str) -> str:
    if not marks_in(text):
        return text
    return "\n\n".join(part.text for part in sentences(text) if not marks_in(part.text))
