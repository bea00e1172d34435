"""Lay out a conversation and its evidence for a model, with each piece once and under its number.

Every text is one line of JSON, so nothing in it can pass for a heading or for another source.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator

from evigate.kernel.record.judgement import Excerpt, Query

_OUTCOMES = {
    "verified_applied": "it SUCCEEDED",
    "partly_applied": "it succeeded only IN PART",
    "pending": 'it was only REQUESTED and still waits (to say so is not "done")',
    "failed": "it FAILED",
    "denied": "it was NOT ALLOWED, and not carried out",
}
_OUTSIDE_STRINGS = re.compile(r'("(?:[^"\\]|\\.)*+")|\s+')


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def dossier(query: Query) -> str:
    numbered = list(enumerate(query.excerpts, 1))
    evidence = [pair for pair in numbered if pair[1].kind != "message"]
    lines = []
    for heading, group in itertools.groupby(evidence, lambda pair: _heading(pair[1])):
        lines += [f"# {heading}", *_entries(list(group))]
    messages = [pair for pair in numbered if pair[1].kind == "message"]
    return "\n".join([*lines, "# Conversation", *_conversation(query, messages)])


def _heading(excerpt: Excerpt) -> str:
    arguments = excerpt.arguments
    shown = _compact(arguments) if arguments.startswith("{") else arguments and quoted(arguments)
    call = f"{excerpt.call} {shown}".strip() + " (in an earlier turn)" * excerpt.is_earlier
    call += ", before a later action changed this record" * (excerpt.status == "outdated")
    if excerpt.kind == "receipt":
        return f"Action {call}: {_OUTCOMES.get(excerpt.status, 'its outcome is UNKNOWN')}"
    return {
        "instructions": "The assistant's instructions",
        "claim": "Statements that are taken as true",
        "utility": f"Calculated {call}",
    }.get(excerpt.kind, f"Look-up {call}")


def _entries(group: list[tuple[int, Excerpt]]) -> Iterator[str]:
    """Labels are given only where they change."""
    last = ""
    for number, excerpt in group:
        labels = {"about": "" if excerpt.is_data else excerpt.context} | excerpt.about
        shown = ", ".join(f"{name}: {quoted(text)}" for name, text in labels.items() if text)
        if shown != last:
            yield f"({shown or 'no label'})"
        last = shown
        yield f"[{number}] {_compact(excerpt.text) if excerpt.is_data else quoted(excerpt.text)}"


def _compact(record: str) -> str:
    return _OUTSIDE_STRINGS.sub(lambda found: found[1] or "", record)


def _conversation(query: Query, messages: list[tuple[int, Excerpt]]) -> Iterator[str]:
    """The user's messages have numbers, since they can be cited. The assistant's have none."""
    numbers = {message.text: number for number, message in messages}
    recent = {turn.text for turn in query.history if turn.role == "user"}
    asked = max((number for number, message in messages if not message.asked), default=0)
    latest = next((number for number, message in messages if message.text == query.question), asked)
    for number, message in messages:
        if number < latest and message.text not in recent:
            yield _said(number, message)
    for turn in query.history:
        number = numbers.get(turn.text, 0) if turn.role == "user" else 0
        yield f"[{number}] " * bool(number) + f"{turn.role.capitalize()}: {quoted(turn.text)}"
    for number, message in messages:
        if number == latest or (number > latest and message.text not in recent):
            yield _said(number, message)
    if query.question and query.question not in numbers:
        yield f"The question to be answered: {quoted(query.question)}"


def _said(number: int, message: Excerpt) -> str:
    asked = f", asked {quoted(message.asked)}" if message.asked else ""
    return f"[{number}] User{asked}: {quoted(message.text)}"
