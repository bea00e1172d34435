"""One pass over the records of log files, counting those that match."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evigate.sources.logs.records import HEAD, LEVELS, parse
from evigate.sources.logs.stream import Stream
from evigate.sources.logs.templates import Group, Sample, Templates
from evigate.sources.stamps import Clock
from evigate.sources.window import Window

SAMPLES = 2
MAX_SHAPES = 50_000
_THROWN = re.compile(rb"(?m)^([\w.$]+(?:Error|Exception))\b")
_VALUES = b"0123456789abcdef"


class Known(NamedTuple):
    group: Group | None  # None below the level that is wanted
    form: re.Pattern[str] | None  # of its stamp


class Scan:
    def __init__(
        self, words: Sequence[str], level: str | None, window: Window, seconds: float
    ) -> None:
        self.words = sorted((word.lower() for word in words), key=len, reverse=True)
        self.levels = LEVELS[LEVELS.index(level) :] if level else (*LEVELS, None)
        self.window, self.deadline = window, time.monotonic() + seconds
        self.templates = Templates()
        self.untimed = 0

    @property
    def groups(self) -> list[Group]:
        return [group for group in self.templates.groups if group.count]

    def read(self, name: str, stream: Stream, clock: Clock) -> None:
        # Lines that are equal apart from their values are parsed once. That is all the speed.
        shapes: dict[bytes, Known] = {}
        (start, end), bounded = self.window, self.window.bounded
        for first_line, block in stream.blocks():
            if time.monotonic() > self.deadline:
                raise TimeoutError("the search took too long; add a word, or raise timeout")
            if len(shapes) > MAX_SHAPES:
                shapes.clear()
            for at, record in self._matching(block, stream.boundary):
                line, _, trace = record.partition(b"\n")
                line = line[:8000]
                thrown = found[1] if trace and (found := _THROWN.search(trace)) else b""
                known = shapes.get(shape := line.translate(None, _VALUES)[:400] + thrown)
                if known and not known.group:
                    continue
                match = (
                    known and known.form and known.form.search(line[:HEAD].decode(errors="ignore"))
                )
                if known and match:
                    group, seconds = known.group, clock.read(match)
                else:
                    group, seconds = self._parse(line, thrown, clock, shapes, shape)
                if group is None:
                    continue
                if seconds is None and bounded:
                    self.untimed += 1
                    continue
                if seconds is not None:
                    if not start <= seconds <= end:
                        continue
                    group.first, group.last = min(group.first, seconds), max(group.last, seconds)
                group.count += 1
                if group.count <= SAMPLES:
                    number = first_line + block.count(b"\n", 0, at)
                    group.samples.append(
                        Sample(name, number, record.decode(errors="replace")[:20_000])
                    )

    def _parse(
        self, line: bytes, thrown: bytes, clock: Clock, shapes: dict[bytes, Known], shape: bytes
    ) -> tuple[Group | None, float | None]:
        text = line.decode(errors="replace").rstrip()
        stamp, level, message, by_digits = parse(text, clock)
        message += f" ({thrown.decode()})" if thrown else ""
        wanted = text and level in self.levels
        group = self.templates.group_of(level, message) if wanted else None
        first = stamp and stamp.form.search(text[:HEAD])
        if not by_digits:
            same = stamp and first and clock.read(first) == stamp.seconds
            shapes[shape] = Known(group, stamp.form if stamp and same else None)
        return group, stamp.seconds if stamp else None

    def _matching(self, block: bytes, boundary: re.Pattern[bytes]) -> Iterator[tuple[int, bytes]]:
        """Whole records that hold every word, each with its place in `block`."""
        plain = [w.encode() for w in self.words if all(c.isascii() or c == c.upper() for c in w)]
        needle, lowered = (plain[0], block.lower()) if plain else (b"", block)
        others = [word for word in self.words if word.encode() != needle or word.isdigit()]
        end = -1
        while end < len(block) and (hit := lowered.find(needle, end + 1)) >= 0:
            start = block.rfind(b"\n", 0, hit)
            while start > end and not boundary.match(block, start):
                start = block.rfind(b"\n", 0, start)
            following = boundary.search(block, hit)
            end = following.start() if following else len(block)
            record = block[start + 1 : end]
            if not others or _holds_all(record.decode(errors="replace").lower(), others):
                yield start + 1, record


def _holds_all(text: str, words: Sequence[str]) -> bool:
    """A number must stand alone: 502 is not in 15021, nor in a time."""
    numbers = (rf"(?<![\w.:]){word}(?![\w:]|\.\d)" for word in words if word.isdigit())
    return all(word in text for word in words) and all(re.search(each, text) for each in numbers)


def covered(stream: Stream, clock: Clock) -> Window:
    """From a file's first and last records."""
    lines = [*stream.sample.splitlines()[:50], *stream.tail().splitlines()[-50:]]
    heads = (line for line in lines if stream.boundary.match(b"\n" + line.encode()))
    times = [stamp.seconds for line in heads if (stamp := parse(line, clock).stamp)]
    return Window(min(times, default=math.inf), max(times, default=-math.inf))
