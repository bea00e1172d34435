"""One pass over the records of log files, counting those that match."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evigate.sources.logs.bulk import MAX_SHAPES, SHAPE, VALUES, Bulk, Lines, layout_of
from evigate.sources.logs.first_line import HEAD, LEVELS, parse
from evigate.sources.logs.stream import Stream
from evigate.sources.logs.templates import SAMPLES, Group, Sample, Templates
from evigate.sources.stamps import Clock
from evigate.sources.window import Window

_THROWN = re.compile(rb"(?m)^([\w.$]+(?:Error|Exception))\b")


class Known(NamedTuple):
    group: Group | None  # None below the level that is wanted
    form: re.Pattern[str] | None  # of its stamp


class Scan:
    def __init__(
        self, words: Sequence[str], level: str | None, window: Window, seconds: float
    ) -> None:
        self.words = sorted((word.lower() for word in words), key=len, reverse=True)
        self.plain = [
            w.encode() for w in self.words if all(c.isascii() or c == c.upper() for c in w)
        ]
        self.needs_reading = len(self.plain) < len(words) or any(w.isdigit() for w in words)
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
        bulk, first_line = Bulk(stream.boundary, clock, self.window), 1
        for block in stream.blocks():
            if time.monotonic() > self.deadline:
                raise TimeoutError("the search took too long; add a word, or raise timeout")
            if len(shapes) > MAX_SHAPES:
                shapes.clear()
            lowered = block.lower()
            if not all(word in lowered for word in self.plain):
                first_line += block.count(b"\n")
                continue
            lines = Lines(block, lowered)
            for at, record in self._records(lines, self._left_by(bulk, lines), stream.boundary):
                group = self._count(record, clock, shapes, bulk)
                if group and len(group.samples) < SAMPLES:
                    number = first_line + int(np.searchsorted(lines.starts, at))
                    text = record.decode(errors="replace")[:20_000]
                    group.samples.append(Sample(name, number, text))
            first_line += len(lines.starts) - 1

    def _left_by(self, bulk: Bulk, lines: Lines) -> list[int]:
        """Where the lines begin that hold the first word, and must be read one by one."""
        every = lines.starts < len(lines.block)
        hit, *others = [lines.holding(word) for word in self.plain] or [every]
        wanted = np.logical_and.reduce([hit, *others])
        for at in np.flatnonzero(wanted).tolist() if self.needs_reading else ():
            line = lines.block[lines.starts[at] : lines.ends[at]]
            wanted[at] = _holds_all(line.decode(errors="replace").lower(), self.words)
        return list(lines.starts[bulk.count(lines, hit, wanted)].tolist()) if hit.any() else []

    def _records(
        self, lines: Lines, starts: list[int], boundary: re.Pattern[bytes]
    ) -> Iterator[tuple[int, bytes]]:
        """The whole records around those lines that hold every word, each with its place."""
        block, end = lines.block, -1
        for line in starts:
            if line <= end:
                continue
            start = line - 1
            while start > end and not boundary.match(block, start):
                start = block.rfind(b"\n", 0, start)
            following = boundary.search(block, line)
            end = following.start() if following else len(block)
            record = block[start + 1 : end]
            is_sure = len(self.words) < 2 and not self.needs_reading
            if is_sure or _holds_all(record.decode(errors="replace").lower(), self.words):
                yield start + 1, record.removesuffix(b"\n")

    def _count(
        self, record: bytes, clock: Clock, shapes: dict[bytes, Known], bulk: Bulk
    ) -> Group | None:
        """The group that it was counted in, if any."""
        line, _, trace = record.partition(b"\n")
        line = line[:8000]
        thrown = found[1] if trace and (found := _THROWN.search(trace)) else b""
        known = shapes.get(shape := line.translate(None, VALUES)[:SHAPE] + thrown)
        if known and not known.group:
            bulk.ignore(shape)
            return None
        match = known and known.form and known.form.search(line[:HEAD].decode(errors="ignore"))
        group: Group | None
        if known and known.group and match:
            group, seconds = known.group, clock.read(match)
            if not bulk.knows(shape) and (layout := layout_of(line, match)):
                bulk.learn(shape, group, layout)
        else:
            group, seconds = self._parse(line, thrown, clock, shapes, shape)
        if group is None or self._is_outside(seconds):
            return None
        if seconds is None and self.window.bounded:
            self.untimed += 1
            return None
        if seconds is not None:
            group.first, group.last = min(group.first, seconds), max(group.last, seconds)
        group.count += 1
        return group

    def _is_outside(self, seconds: float | None) -> bool:
        return seconds is not None and not self.window.start <= seconds <= self.window.end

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
