"""Count the ordinary records of a block all at once: one line each, of a shape that was seen before.

A line's shape is the line without its values. Whatever is not ordinary is left to be read one by one.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evigate.sources.logs.templates import SAMPLES, Group
from evigate.sources.stamps import Clock
from evigate.sources.window import Window

VALUES = b"0123456789abcdef"
SHAPE = 400  # bytes of a shape that count
MAX_SHAPES = 50_000
_UNSEEN, _CONTINUES, _BEGINS, _UNWANTED, _FIRST_KNOWN = -1, 0, 1, 2, 3
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_ZONE_ROOM = 2  # bytes after a stamp that show that no zone follows it

Places = NDArray[np.intp]


class Layout(NamedTuple):
    """Where the stamp stands in a line, and how it looks with every digit as 0."""

    form: re.Pattern[str]
    start: int
    look: bytes
    fraction: tuple[int, int]  # of a second, within `look`. It is never read


def layout_of(line: bytes, stamp: re.Match[str]) -> Layout | None:
    if not line[: stamp.end() + _ZONE_ROOM].isascii():
        return None
    start = max(0, stamp.start() - 1)
    end = stamp.end() + _ZONE_ROOM
    look = line[start:end].translate(_ZEROED)
    fraction = stamp.end("stamp") - start, stamp.start("tail") - start
    return Layout(stamp.re, start, look, fraction) if len(line) >= end else None


class Lines:
    def __init__(self, block: bytes, lowered: bytes) -> None:
        self.block, self.bytes = block, np.frombuffer(block, np.uint8)
        self._lowered = np.frombuffer(lowered, np.uint8)
        breaks = np.flatnonzero(self.bytes == ord("\n"))
        self.starts, self.ends = np.append(0, breaks + 1), np.append(breaks, len(block))

    def holding(self, word: bytes) -> NDArray[np.bool_]:
        """For each line, whether it holds `word`, in either case of ASCII."""
        found, last = np.zeros(len(self.starts), bool), max(0, len(self.bytes) - len(word) + 1)
        fits = self._lowered[:last] == word[0]
        fits &= self._lowered[len(word) - 1 :] == word[-1]
        places = np.flatnonzero(fits)
        for at, byte in enumerate(word[1:-1], 1):
            places = places[self._lowered[places + at] == byte]
        found[np.searchsorted(self.ends, places)] = True
        return found

    def shapes(self, chosen: Places) -> list[bytes]:
        """Neighbours are cut out together."""
        apart = np.flatnonzero(np.diff(chosen) > 1)
        first, last = chosen[np.append(0, apart + 1)], chosen[np.append(apart, -1)]
        runs = map(slice, self.starts[first].tolist(), self.ends[last].tolist())
        shapes = b"\n".join(map(self.block.__getitem__, runs)).translate(None, VALUES).split(b"\n")
        for at in np.flatnonzero(self.ends[chosen] - self.starts[chosen] > SHAPE).tolist():
            shapes[at] = shapes[at][:SHAPE]
        return shapes


class Bulk:
    def __init__(self, boundary: re.Pattern[bytes], clock: Clock, window: Window) -> None:
        self.boundary, self.clock, self.window = boundary, clock, window
        self._codes: dict[bytes, int] = {}
        self._known: dict[tuple[int, int], int] = {}  # the code of each group and layout
        self._groups: list[Group] = []  # by code, from the first known one on
        self._layout_numbers: list[int] = []  # likewise
        self._layouts: dict[Layout, int] = {}
        self._times: dict[bytes, float] = {}

    def ignore(self, shape: bytes) -> None:
        self._codes[shape] = _UNWANTED

    def learn(self, shape: bytes, group: Group, layout: Layout) -> None:
        number = self._layouts.setdefault(layout, len(self._layouts))
        if (id(group), number) not in self._known:
            self._known[id(group), number] = _FIRST_KNOWN + len(self._groups)
            self._groups.append(group)
            self._layout_numbers.append(number)
        self._codes[shape] = self._known[id(group), number]

    def knows(self, shape: bytes) -> bool:
        return self._codes.get(shape, _UNSEEN) >= _UNWANTED

    def count(self, lines: Lines, hit: NDArray[np.bool_], wanted: NDArray[np.bool_]) -> Places:
        """Of the lines that are `hit`, count those that are `wanted`. Returns the ones that are left."""
        codes = self._codes_of(lines, np.flatnonzero(hit | np.append(False, hit[:-1])))
        ends_record = (codes >= _BEGINS) | (lines.starts == len(lines.block))
        is_alone = hit & (codes >= _BEGINS) & np.append(ends_record[1:], True)
        done = is_alone & (~wanted | (codes == _UNWANTED))
        chosen = np.flatnonzero(is_alone & wanted & (codes >= _FIRST_KNOWN))
        kinds = codes[chosen] - _FIRST_KNOWN
        times = self._times_of(lines, chosen, np.array(self._layout_numbers, np.intp)[kinds])
        inside = (times >= self.window.start) & (times <= self.window.end)
        lacks_samples = np.array([len(each.samples) < SAMPLES for each in self._groups], bool)
        left = np.isnan(times) | (inside & lacks_samples[kinds])
        done[chosen[~left]] = True
        inside &= ~left
        self._add(kinds[inside], times[inside])
        return np.flatnonzero(hit & ~done)

    def _codes_of(self, lines: Lines, chosen: Places) -> Places:
        if len(self._codes) > MAX_SHAPES:
            self._codes.clear()
        block, codes = lines.block, np.zeros(len(lines.starts), np.intp)
        shapes = lines.shapes(chosen)
        codes[chosen] = np.fromiter(
            map(self._codes.get, shapes, itertools.repeat(_UNSEEN)), np.intp
        )
        for at in np.flatnonzero(codes[chosen] == _UNSEEN).tolist():
            start = int(lines.starts[chosen[at]])
            begins = self.boundary.match(b"\n" + block[start : start + 200])
            codes[chosen[at]] = self._codes[shapes[at]] = _BEGINS if begins else _CONTINUES
        is_indented = np.take(lines.bytes, lines.starts, mode="clip") <= ord(" ")
        return np.where(is_indented, _CONTINUES, codes)

    def _times_of(self, lines: Lines, chosen: Places, layouts: Places) -> NDArray[np.float64]:
        """NaN where a stamp is not where and as its layout has it."""
        times, known = np.full(len(chosen), np.nan), list(self._layouts)
        for number in np.flatnonzero(np.bincount(layouts)).tolist():
            layout, own = known[number], np.flatnonzero(layouts == number)
            look, starts = np.frombuffer(layout.look, np.uint8), lines.starts[chosen[own]]
            fits = starts + layout.start + len(look) <= lines.ends[chosen[own]]
            if not fits.any():
                continue
            windows = np.lib.stride_tricks.sliding_window_view(lines.bytes, len(look))
            stamps = windows[starts[fits] + layout.start]
            kind = f"S{len(look)}"
            alike = np.frombuffer(stamps.tobytes().translate(_ZEROED), kind) == layout.look
            stamps[:, slice(*layout.fraction)] = look[slice(*layout.fraction)]
            written = stamps[alike].view(kind).ravel()
            is_new = np.append(True, written[1:] != written[:-1])[: len(written)]
            read = np.array(self._read(layout, written[is_new].tolist()))
            times[own[fits][alike]] = read[np.cumsum(is_new) - 1]
        return times

    def _read(self, layout: Layout, stamps: Sequence[bytes]) -> list[float]:
        if len(self._times) > MAX_SHAPES:
            self._times.clear()
        for stamp in set(stamps).difference(self._times):
            match = layout.form.search(stamp.decode())
            seconds = self.clock.read(match) if match else None
            self._times[stamp] = np.nan if seconds is None else seconds
        return list(map(self._times.__getitem__, stamps))

    def _add(self, kinds: Places, times: NDArray[np.float64]) -> None:
        counts = np.bincount(kinds)
        first, last = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(first, kinds, times)
        np.maximum.at(last, kinds, times)
        seen = np.flatnonzero(counts)
        columns = (each[seen].tolist() for each in (counts, first, last))
        for kind, count, earliest, latest in zip(seen.tolist(), *columns, strict=True):
            group = self._groups[kind]
            group.count += count
            group.first, group.last = min(group.first, earliest), max(group.last, latest)
