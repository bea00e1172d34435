"""What a run starts with, checked before anything is recorded."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from evigate.errors import UsageError, one_line
from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS
from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Label
from evigate.kernel.validation import validated
from evigate.language.dates import parse_period


def _conversation_id(given: str) -> str:
    if not re.fullmatch(r"[\w.:@-]{1,128}", given):
        raise ValueError(
            f"{one_line(given, 40)!r} is no id; use up to 128 letters, digits and .:@_-"
        )
    return given


def _encodable(given: str) -> str:
    return given.encode().decode()


Short = Annotated[Label, Field(min_length=1, max_length=500), AfterValidator(_encodable)]


class Opening(Record):
    question: str
    conversation: Annotated[Label, AfterValidator(_conversation_id)] | None
    as_of: Annotated[str, AfterValidator(lambda given: str(parse_period(given)))]
    subject: Short | None
    sensitive: list[Short]
    tenant: str | None = None
    owner: str | None = None
    simulated: bool = False
    allowance: int | None = None

    @classmethod
    def of(
        cls,
        question: str,
        conversation: str | None,
        as_of: str | date | None,
        subject: str | None,
        sensitive: Sequence[str],
    ) -> Opening:
        given = {
            "question": checked_question(question),
            "conversation": conversation,
            "as_of": str(as_of or date.today()),
            "subject": subject,
            "sensitive": [sensitive] if isinstance(sensitive, str) else sensitive or [],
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
