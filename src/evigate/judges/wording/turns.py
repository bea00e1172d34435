"""What a follow-up leans on, in the earlier turns of a conversation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from evigate.judges.wording.questions import topic_terms
from evigate.text.script import has_han
from evigate.text.terms import CHINESE_QUESTION_WORDS, terms

MAX_EARLIER = 300  # characters
FEW_TERMS = 2
_FUNCTION_CHARACTERS = re.compile("[那的了是有要还也就在我你他它这个么吧啊话]")


class Turn(Protocol):
    @property
    def role(self) -> str: ...
    @property
    def text(self) -> str: ...


class Background(NamedTuple):
    """What the user asked before, on one line, and what they were last told."""

    asked: str = ""
    told: str = ""

    @classmethod
    def of(cls, history: Sequence[Turn]) -> Background:
        """A message of a word or two names no topic, so the one before it is taken too."""
        asked: list[str] = []
        for turn in reversed([turn for turn in history if turn.role == "user"]):
            asked.insert(0, turn.text)
            if len(content_terms(turn.text)) > FEW_TERMS:
                break
        told = history[-1].text if history and history[-1].role == "assistant" else ""
        return cls(" ".join(" ".join(asked).split())[-MAX_EARLIER:], told)

    @property
    def topic(self) -> str:
        """Without the words that ask, so that a model does not answer the old question again."""
        if has_han(self.asked):
            return " ".join(CHINESE_QUESTION_WORDS.sub(" ", self.asked).strip("？? ").split())
        return " ".join(word for word in re.findall(r"[\w'-]+", self.asked) if topic_terms(word))

    def is_echoed_by(self, sentence: str) -> bool:
        """Whether a sentence has half the words of the earlier answer, or of its question."""
        earlier = content_terms(self.told or self.asked)
        shared = len(earlier.intersection(terms(sentence)))
        return shared >= max(1, min(len(earlier), len(content_terms(sentence)))) / 2

    def news_in(self, message: str) -> set[str]:
        """The words of a message that the earlier question did not have."""
        return set(topic_terms(_FUNCTION_CHARACTERS.sub(" ", message))) - set(terms(self.asked))


def content_terms(text: str) -> set[str]:
    """Single Chinese characters are left out: most texts share some."""
    return {term for term in topic_terms(text) if term.isascii() or len(term) > 1}
