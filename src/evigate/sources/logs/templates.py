"""Messages that differ only in their values share a template.

The idea is that of Drain (He et al., 2017): compare messages of the same length, word by word.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

ANY = "<*>"
MAX_GROUPS = 5000
MAX_WORDS = 60
SAMPLES = 2  # of each group
_VALUE = re.compile(r"(?<![\w.-])(?:[a-zA-Z]+_)?-?(?=[\w.-]*\d)[\da-fx][\w.:+-]*|(?<=[_#-])-?\d\w*")


@dataclass
class Sample:
    document: str
    line: int
    text: str


@dataclass
class Group:
    level: str | None
    words: list[str]
    count: int = 0
    first: float = math.inf
    last: float = -math.inf
    samples: list[Sample] = field(default_factory=list)

    @property
    def template(self) -> str:
        return " ".join(self.words)


class Templates:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self._alike: dict[tuple[object, ...], list[Group]] = {}

    def group_of(self, level: str | None, message: str) -> Group:
        words = _VALUE.sub(ANY, message[:1000].lstrip(" -:]|,")).split()[:MAX_WORDS]
        place: tuple[object, ...] = level, len(words), words[0] if words else ""
        for group in self._alike.get(place, ()):
            differing = sum(a != b and a != ANY for a, b in zip(group.words, words, strict=True))
            fixed = sum(a == b != ANY for a, b in zip(group.words, words, strict=True))
            if not differing or (fixed >= 4 * differing and not _reverses(group.words, words)):
                group.words = [
                    a if a == b else ANY for a, b in zip(group.words, words, strict=True)
                ]
                return group
        if len(self.groups) >= MAX_GROUPS:  # the rest is still counted, under its level
            place, words = (level,), [ANY]
            if place in self._alike:
                return self._alike[place][0]
        self.groups.append(Group(level, words))
        self._alike.setdefault(place, []).append(self.groups[-1])
        return self.groups[-1]


_VERDICT = re.compile(
    r"(?i)fail|succe|accept|reject|denied|error|exception|^(?:ok|up|down|not?)\W*$"
)


def _reverses(ours: list[str], theirs: list[str]) -> bool:
    """ "Failed password" and "Accepted password" differ in one word, and it is the one that matters."""
    pairs = zip(ours, theirs, strict=True)
    return any(a != b and (_VERDICT.search(a) or _VERDICT.search(b)) for a, b in pairs)
