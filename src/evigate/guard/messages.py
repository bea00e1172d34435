"""A conversation in no framework's terms, and the few things that a guard asks of one."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

NO_TEXT = "(a message without text)"  # stands for one that is only an image, a file or a sound


class Call(NamedTuple):
    """A call of a tool. It `is_malformed` if the model's arguments were no JSON object."""

    id: str
    name: str
    args: dict[str, Any]
    is_malformed: bool = False

    @classmethod
    def of(cls, call_id: str, name: str, arguments: object) -> Call:
        """Make one from arguments as a model gave them: an object, or its JSON."""
        try:
            args = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
        except (ValueError, RecursionError):
            args = None
        return cls(call_id, name, args) if isinstance(args, dict) else cls(call_id, name, {}, True)


class Returned(NamedTuple):
    """What a tool gave, in the framework's form and in ours."""

    native: Any
    shown: Any  # what the model would read
    documents: Any = None  # the same with their metadata, where the tool keeps those apart
    is_error: bool = False
    is_prose_of_an_agent: bool = False
    beside: Sequence[str] = ()  # more text that the model is given with it


@dataclass(frozen=True)
class Message:
    """One message. A tool's has the id of the call that it `answers`, and what that `returned`."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: Sequence[Call] = ()
    answers: str = ""
    returned: Returned | None = None
    run: str | None = None  # the guarded turn that it came out of, if it says
    is_structured: bool = False  # its text is JSON for a program
    place: int = 0  # its index in the list that it was read from

    def __post_init__(self) -> None:
        # Half of a surrogate pair can come out of a browser or a model, and cannot be stored.
        object.__setattr__(self, "text", self.text.encode(errors="replace").decode())

    @classmethod
    def result(cls, call_id: str, returned: Returned, place: int = 0) -> Message:
        return cls("tool", str(returned.shown), answers=call_id, returned=returned, place=place)

    @property
    def is_a_reply(self) -> bool:
        return self.role == "assistant" and not self.calls


def turns_in(messages: Sequence[Message]) -> list[range]:
    """Give the places of each turn: what the user said, in one message or more, and all that followed."""
    spoken = [at for at, message in enumerate(messages) if message.role != "system"]
    starts = spoken[:1] + [
        at
        for before, at in itertools.pairwise(spoken)
        if messages[at].role == "user" and messages[before].role != "user"
    ]
    return [range(*ends) for ends in zip(starts, [*starts[1:], len(messages)], strict=False)]


def start_of_turn(messages: Sequence[Message]) -> int:
    turns = turns_in(messages)
    return turns[-1].start if turns else len(messages)


def said_in(messages: Sequence[Message]) -> str:
    """Give all the user's words among `messages` as one text."""
    texts = (message.text for message in messages if message.role == "user")
    return "\n\n".join(text for text in texts if text.strip()) or NO_TEXT


def instructions_in(messages: Sequence[Message]) -> str:
    return "\n\n".join(message.text for message in messages if message.role == "system")


def run_in(messages: Sequence[Message]) -> str | None:
    """Give the latest run that any of the messages names."""
    return next((message.run for message in reversed(messages) if message.run), None)


def results_of(messages: Sequence[Message], at: int) -> Iterator[tuple[Call, Message | None]]:
    """Pair each call of the message at `at` with its result. Some providers give every call one id."""
    unclaimed: list[Message] = []
    for later in messages[at + 1 :]:
        if later.role == "assistant" and unclaimed:
            break
        unclaimed += [later] * (later.role == "tool")
    for call in messages[at].calls:
        result = next((found for found in unclaimed if found.answers == call.id), None)
        unclaimed = [other for other in unclaimed if other is not result]
        yield call, result


def latest_results(messages: Sequence[Message]) -> dict[str, str]:
    """Give the text of each result that has come since the model last called tools."""
    calling = max((at for at, message in enumerate(messages) if message.calls), default=0)
    return {found.answers: found.text for found in messages[calling:] if found.role == "tool"}
