"""What a message asks for: the default back ends of the agent's decisions."""

from __future__ import annotations

import re
from collections.abc import Mapping

from evigate.judges.wording.short_replies import WRITE_VERB, is_greeting
from evigate.text.script import normalise
from evigate.text.terms import query_terms

_FOLLOWS = re.compile(
    r"^(?:and|what about|how about|also|go on|continue|more|then)\b|^(?:那么?|还有|继续)|呢\??$"
)
_REFERS = re.compile(r"\b(?:it|its|that|this|they|them|those|there)\b|它|这个|那个|那里")
_OPENING = re.compile(r"^ ?(?:(?:and|then|also|please|can you|could you) )*")


def route(message: str, candidates: Mapping[str, str]) -> str:
    if is_greeting(message):
        return "greeting"
    return "action" if writes_asked_for(message) else "research"


def follow_up(message: str, candidates: Mapping[str, str]) -> str | None:
    """Where the wording cannot tell, the search and the judge try both readings."""
    said = normalise(message)
    leans = _REFERS.search(said) and len(query_terms(said)) <= (4 if said.isascii() else 16)
    return "follow_up" if _FOLLOWS.search(said) or leans else None


def intent(text: str, candidates: Mapping[str, str]) -> None:
    """No wording settles this. Unless it has a back end of its own, the judge is asked."""


def writes_asked_for(message: str) -> int:
    """Count the clauses that begin with a verb of change. It only tells that a task is unfinished."""
    clauses = re.split(r"[,;.。]| (?:and|then) |并且?|然后|再", normalise(message))
    commands = (_OPENING.sub("", clause) for clause in clauses if "查" not in clause)
    return sum(
        bool(WRITE_VERB.match(clause) if clause.isascii() else WRITE_VERB.search(clause))
        for clause in commands
    )
