"""What each turn of a conversation carries on from the last is kept once.

The blob of such an event is a list of `lines`. In the database they are
rows of the table `carried`, numbered within their conversation, and the blob holds only ranges
of those numbers. It is put together again as it is read, so hashes and exports know nothing of this.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

Execute = Callable[[str, Sequence[Any]], list[Any]]
_OPENING, _BETWEEN, _CLOSING = '{"evidence":[\n', ",\n", "\n]}"


def content_of(lines: Iterable[str]) -> str:
    return f"{_OPENING}{_BETWEEN.join(lines)}{_CLOSING}"


def has_lines(content: str) -> bool:
    return content.startswith(_OPENING) and content.endswith(_CLOSING)


def is_packed(content: str) -> bool:
    return content.startswith("[[")


def pack(execute: Execute, conversation: str, content: str) -> str:
    """Store the lines that are new to the conversation, and give the ranges that stand for all."""
    known = "SELECT hash, n FROM carried WHERE conversation = ?"
    numbers: dict[str, int] = dict(execute(known, (conversation,)))
    last, ranges = max(numbers.values(), default=0), list[list[int]]()
    for line in content[len(_OPENING) : -len(_CLOSING)].split(_BETWEEN):
        name = hashlib.sha256(line.encode()).hexdigest()[:32]
        if name not in numbers:
            numbers[name] = last = last + 1
            insert = "INSERT INTO carried (conversation, n, hash, content) VALUES (?, ?, ?, ?)"
            execute(insert, (conversation, last, name, line))
        if ranges and ranges[-1][1] + 1 == numbers[name]:
            ranges[-1][1] += 1
        else:
            ranges.append([numbers[name]] * 2)
    return json.dumps(ranges, separators=(",", ":"))


def unpack(execute: Execute, conversation: str, packed: str) -> str:
    """Give the content that ranges stand for. What is damaged stays as it is, and fails its hash."""
    with suppress(ValueError, TypeError, KeyError, OverflowError):
        ranges = json.loads(packed)
        bounds = int(min(first for first, _ in ranges)), int(max(last for _, last in ranges))
        wanted = "SELECT n, content FROM carried WHERE conversation = ? AND n BETWEEN ? AND ?"
        lines = dict(execute(wanted, (conversation, *bounds)))
        return content_of(lines[n] for first, last in ranges for n in range(first, last + 1))
    return packed


def drop_unused(execute: Execute, conversation: str, packed: Iterable[str]) -> None:
    """Delete the lines that none of the conversation's remaining blobs has."""
    ranges: list[list[int]] = []
    for content in packed:
        with suppress(ValueError):  # a damaged one cannot be read in any case
            ranges += json.loads(content)
    reached = 0
    for first, last in [*sorted(ranges), [2**31 - 1, 0]]:
        if first > reached + 1:
            unused = "DELETE FROM carried WHERE conversation = ? AND n > ? AND n < ?"
            execute(unused, (conversation, reached, first))
        reached = max(reached, last)
