"""Sentence boundaries. In doubt there is none: half a sentence can lose its "not"."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from evigate.text.script import normalise, with_powers

LIST_MARKER = re.compile(
    r"(?<![ \t])[ \t]*(?:[-*+•·▪] +|\(?\d{1,3}[.)] +|[(（][\d一二三四五六七八九十]{1,3}[)）]|\d{1,3}、)"
)
_END = re.compile(r"""[。！？]+[”’」』）)"]*|(?<![.!?])[.!?]++(?: ?(?:''|["'”’)\]]))*(?=\s|$)|\n""")
_LEANS_BACK = re.compile(
    r"(?:So|Therefore|Thus|Hence|However|Otherwise|If so|If not|That means|This means|This is|That is)\b"
    # An offer to go on, unless it names the deed: nobody should agree to what they did not see.
    r"|(?:(?:Shall|Should|May) I|Would you like (?:me )?to) (?:go ahead|proceed)\b"
    r"(?! (?:with \w+ing|and \w+) (?:an?|the|your)\b)"
    "|所以|因此|因而|不过|否则|这意味着|也就是说"
)
_FIELD = re.compile(r"[^\s:：][^:：\n]{0,40}(?:: |：)\S")
_LAST_WORD = re.compile(r"[\w.]{0,20}$")
_ABBREVIATION = re.compile(
    r"mr|mrs|ms|dr|prof|st|mt|vs|e\.g|i\.e|cf|fig|approx|ca|gen|col|lt|sgt|capt|rev|sen|gov"
    r"|(?:[a-z]\.)+[a-z]",
    re.IGNORECASE,
)
_BEFORE_NUMBER = re.compile(
    r"no|vol|pp?|art|sec|max|min|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|c", re.IGNORECASE
)


class Sentence(NamedTuple):
    start: int
    end: int
    text: str


def sentences(text: str) -> list[Sentence]:
    return list(_sentences(text))


@functools.lru_cache(maxsize=256)  # a passage is compared with each new answer
def _sentences(text: str) -> list[Sentence]:
    found: list[Sentence] = []
    start = 0
    ends = [match.end() for match in _END.finditer(text) if _is_boundary(text, match)]
    for end in (*ends, len(text)):
        piece = text[start:end]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            found.append(Sentence(first, first + len(stripped), stripped))
        start = end
    return found


def _is_boundary(text: str, match: re.Match[str]) -> bool:
    mark, following = match.group(), text[match.end() : match.end() + 80]
    before = text[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]
    if mark == "\n":
        return line_ends_sentence(before, following)
    if mark[0] in "。！？":
        return not following.startswith("; ")  # the next cell of a row
    upcoming = following.lstrip(" \t")[:1]
    if upcoming.islower() or upcoming in (",", ";"):
        return False
    if mark != ".":
        return True
    last = _LAST_WORD.search(before[-20:])
    word = last.group() if last else ""
    is_initial = len(word) == 1 and word.isupper() and upcoming != "\n"
    is_label = upcoming.isdigit() and _BEFORE_NUMBER.fullmatch(word)
    is_marker = before.strip().isdigit()
    return not (is_initial or is_label or is_marker or _ABBREVIATION.fullmatch(word))


def line_ends_sentence(line: str, following: str) -> bool:
    """A line break alone is only hard wrapping."""
    upcoming = following.partition("\n")[0]
    if not line.strip() or not upcoming.strip() or LIST_MARKER.match(upcoming):
        return True
    return line.startswith(("#", "|")) or bool(_FIELD.match(line) and _FIELD.match(upcoming))


def without_marker(sentence: str) -> str:
    marker = LIST_MARKER.match(sentence)
    return sentence[marker.end() :] if marker else sentence


def leans_back(sentence: str) -> bool:
    """Whether it begins with a word that needs the sentence before it."""
    return _LEANS_BACK.match(sentence) is not None


def quotes_whole_sentences(claim: str, passages: list[str]) -> list[int]:
    """The passages in which the sentences of `claim` stand whole. None, unless all of them do."""
    held = list(map(_comparables, passages))
    places = [
        next((index for index, known in enumerate(held) if _comparable(each.text) in known), -1)
        for each in sentences(claim)
    ]
    return [] if -1 in places else sorted(set(places))


@functools.lru_cache(maxsize=512)
def _comparables(passage: str) -> frozenset[str]:
    return frozenset(_comparable(sentence.text) for sentence in sentences(passage))


def _comparable(sentence: str) -> str:
    return normalise(with_powers(without_marker(sentence))).rstrip(".。 ")
