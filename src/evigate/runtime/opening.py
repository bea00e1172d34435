"""What a run starts with, checked before anything is recorded."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from evigate.errors import UsageError, one_line
from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS
from evigate.kernel.record.base import Record
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.groups import MAX_GROUPS, group_name
from evigate.kernel.record.policy import Label
from evigate.kernel.validation import validated
from evigate.text.dates import parse_period


def _conversation_id(given: str) -> str:
    if not re.fullmatch(r"[\w.:@-]{1,128}", given):
        raise ValueError(
            f"{one_line(given, 40)!r} is no id; use up to 128 letters, digits and .:@_-"
        )
    return given


def _encodable(given: str) -> str:
    return given.encode().decode()


Short = Annotated[Label, Field(min_length=1, max_length=500), AfterValidator(_encodable)]


def _as_turns(given: object) -> object:
    """A plain string is the user's. Chat APIs call the text `content`."""
    turns = [given] if isinstance(given, str) else given or []
    if not isinstance(turns, list | tuple):
        return turns
    return [_as_turn(turn) for turn in turns if turn != ""]


def _as_turn(turn: object) -> object:
    if isinstance(turn, Mapping) and "content" in turn:
        return {"role": turn.get("role"), "text": turn["content"]}
    return {"role": "user", "text": turn} if isinstance(turn, str) else turn


def _within_limits(turns: list[Turn]) -> list[Turn]:
    if any(len(turn.text) > MAX_MESSAGE_CHARACTERS for turn in turns):
        raise ValueError(f"a turn is over {MAX_MESSAGE_CHARACTERS:,} characters; shorten it")
    return [turn for turn in turns if _encodable(turn.text).strip()]


EarlierTurns = Sequence[str | Mapping[str, str] | Turn]
Turns = Annotated[list[Turn], BeforeValidator(_as_turns), AfterValidator(_within_limits)]


Groups = Annotated[
    tuple[Annotated[Label, AfterValidator(group_name)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given or []),
    Field(max_length=MAX_GROUPS),
]


class Opening(Record):
    question: str
    conversation: Annotated[Label, AfterValidator(_conversation_id)] | None
    as_of: Annotated[str, AfterValidator(lambda given: str(parse_period(given)))]
    subject: Short | None
    sensitive: list[Short]
    history: Turns = []
    groups: Groups = ()
    tenant: str | None = None
    owner: str | None = None
    simulated: bool = False
    guarded: bool = False
    audited: bool = False
    happened: datetime | None = None
    allowance: int | None = None

    @classmethod
    def of(
        cls,
        question: str,
        conversation: str | None,
        as_of: str | date | None,
        subject: str | None,
        sensitive: Sequence[str],
        history: EarlierTurns = (),
        groups: Sequence[str] = (),
    ) -> Opening:
        given = {
            "question": checked_question(question),
            "conversation": conversation,
            "as_of": str(as_of or date.today()),
            "subject": subject,
            "sensitive": [sensitive] if isinstance(sensitive, str) else sensitive or [],
            "history": history,
            "groups": groups,
        }
        return validated(cls, given, "the run cannot start")


def checked_question(question: object) -> str:
    if not isinstance(question, str) or not question.strip():
        raise UsageError("the question is empty or missing; say what you want to know")
    if len(question) > MAX_MESSAGE_CHARACTERS:
        raise UsageError(f"the question is over {MAX_MESSAGE_CHARACTERS:,} characters; shorten it")
    if any("\ud800" <= character <= "\udfff" for character in question):
        raise UsageError("the question is not valid Unicode; set your terminal to UTF-8")
    return question
