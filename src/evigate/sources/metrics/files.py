"""Series from tables: wide, with a column for each, or long, with a column that names them."""

from __future__ import annotations

import functools
import itertools
import math
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evigate.sources.metrics.series import Series, Values
from evigate.sources.stamps import Clock
from evigate.sources.tables import long_tables

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
MAX_BYTES = 50_000_000
_VALUE = re.compile(r"(?i)_?(?:value|val|y|值|数值)")
_LABEL = re.compile(r"(?i)(?:.*[_ ])?(?:id|code|status|port|shard|partition)")
_BLANK = re.compile(r"(?i)|-+|–|—|\?|#?n/?a|nan|null|none|nil|[+-]?inf(?:inity)?|#\w+[/\w]*[!?]")
# One value such as 12,5 or 1.234,5 shows how the table writes its numbers.
_DECIMAL_COMMA = re.compile(
    r"\W?(?:[\d. ]+,(?:\d\d?|\d{4,})|0,\d+|\d+\.[\d.]+,\d+|\d{4,},\d+) ?\D{0,3}"
)
_DECIMAL_POINT = re.compile(r"(?:^|\0)\W{0,3}(?:0\.|[\d, ']{0,30}\.(?:\d\d?|\d{4,})(?![\d.,]))")
_NUMBER = re.compile(r"([-+(]?)[$€£¥]?([\d.,]*\d(?:[eE][-+]?\d+)?)\)?(?:%|[a-zA-Z/]{1,5}|[$€£¥])?")


class Column:
    """Its cells as a few long strings, which take a tenth of the memory of a list."""

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(piece.split("\0") for piece in self.pieces)

    def first(self, count: int) -> list[str]:
        return list(itertools.islice(self, count))


def read_series(name: str, path: Path, clock: Clock) -> tuple[list[Series], list[str]]:
    """And why any column was left out. Raises ValueError, which says what is wrong."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 10**6} MB; split it")
    tables = [_columns(*table, clock) for table in long_tables(path.read_bytes())]
    left_out: list[str] = []
    found = [each for table in tables for each in _series_in(*table, name, clock, left_out)]
    if tables and not found:
        raise ValueError(
            left_out[0]
            if left_out
            else "it has no column of times, such as 2026-03-01 14:00, beside one of numbers"
        )
    return found, left_out


def _columns(
    names: list[str], rows: Iterator[list[str]], clock: Clock
) -> tuple[list[str], list[Column]]:
    if _time(" ".join(names[:1]), clock) is not None:  # there is no header
        rows = itertools.chain([names], rows)
        names = [f"value {n}" if n > 1 else "value" for n in range(len(names))]
    columns = [Column() for _ in names]
    while some := list(itertools.islice(rows, 5000)):
        cells = itertools.zip_longest(names, *some, fillvalue="")
        for column, (_, *piece) in zip(columns, cells, strict=False):
            column.pieces.append("\0".join(piece))
    return names, columns


def _series_in(
    names: list[str], columns: list[Column], document: str, clock: Clock, left_out: list[str]
) -> Iterator[Series]:
    if not (timed := _time_column(columns, clock)):
        return
    times, used = timed
    with_commas = (piece for column in columns for piece in column.pieces if "," in piece)
    commas = any(_DECIMAL_COMMA.fullmatch(c) for piece in with_commas for c in piece.split("\0"))
    read = {at: _numbers(c, commas) for at, c in enumerate(columns) if at not in used}
    numeric = {at: found.values for at, found in read.items() if found.are_a_series}
    if long := [at for at in numeric if _VALUE.fullmatch(names[at])]:
        numeric = {
            at: v for at, v in numeric.items() if at in long or not _LABEL.fullmatch(names[at])
        }
    labels = [at for at in read if at not in numeric and _names_series(columns[at])]
    left_out += [
        f"the column {names[at]!r} has words among its numbers, such as {found.words[0]!r}; correct them"
        for at, found in read.items()
        if at not in (*numeric, *labels) and found.has_digits
    ]
    naming = [columns[at] for at in labels if long or len(set(columns[at])) > 1]
    groups = _rows_by_labels(naming, times)
    points: dict[str, list[tuple[Values, Values]]] = defaultdict(list)
    for at, values in ((at, values) for at, values in numeric.items() if names[at]):
        own = "" if _VALUE.fullmatch(names[at]) else names[at]
        for label, rows in groups.items():
            name = " ".join(filter(None, [own, *label])) or Path(document).stem
            points[name].append((times[rows], values[rows]))
    for name, parts in points.items():
        own_times, own_values = (np.concatenate(side)[::-1] for side in zip(*parts, strict=True))
        ascending, last_given = np.unique(own_times, return_index=True)
        yield Series(name, document, ascending, own_values[last_given])


def _rows_by_labels(labels: list[Column], times: Values) -> dict[tuple[str, ...], NDArray[np.intp]]:
    """Rows without a time are left out."""
    numbers: dict[tuple[str, ...], int] = {}
    named = zip(*labels, strict=True) if labels else itertools.repeat((), len(times))
    codes = np.fromiter((numbers.setdefault(label, len(numbers)) for label in named), np.intp)
    timed = np.flatnonzero(~np.isnan(times))
    timed = timed[np.argsort(codes[timed], kind="stable")]
    rows = np.split(timed, np.searchsorted(codes[timed], range(1, len(numbers))))
    return {label: own for label, own in zip(numbers, rows, strict=True) if len(own)}


def _names_series(column: Column) -> bool:
    """A column of remarks is mostly empty, or never repeats."""
    counts = Counter(column)
    return counts[""] < 0.1 * counts.total() and len(counts) <= max(1, counts.total() / 2)


def _time_column(columns: list[Column], clock: Clock) -> tuple[Values, list[int]] | None:
    for at, column in enumerate(columns):
        used, following = [at], columns[at + 1].first(1) if at + 1 < len(columns) else [""]
        if re.fullmatch(r"\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?", following[0]):
            used.append(at + 1)
        for piece in column.pieces:
            clock.learn_order(piece)
        cells = map(" ".join, zip(*(columns[each] for each in used), strict=True))
        times = (_time(cell, clock) for cell in cells)
        first = list(itertools.islice(times, 20))
        if first.count(None) < len(first) / 2:
            every = (math.nan if time is None else time for time in itertools.chain(first, times))
            return np.fromiter(every, np.float64), used
    return None


def _time(cell: str, clock: Clock) -> float | None:
    return clock.whole(cell) or clock.whole(f"{cell} 00:00")


class Numbers(NamedTuple):
    values: Values
    words: list[str]  # the cells that are neither a number nor blank

    @property
    def has_digits(self) -> bool:
        return bool(np.isfinite(self.values).any())

    @property
    def are_a_series(self) -> bool:
        """One remark is allowed in any column, and one cell in five in a long one."""
        return self.has_digits and len(self.words) <= max(1, np.isfinite(self.values).sum() / 4)


def _numbers(column: Column, commas: bool) -> Numbers:
    comma = commas and not any(map(_DECIMAL_POINT.search, column.pieces))
    marks = str.maketrans({".": "", ",": "."} if comma else {",": ""})

    @functools.lru_cache(maxsize=10_000)
    def value_of(cell: str) -> float | str:
        match = _NUMBER.fullmatch(cell) or _NUMBER.fullmatch(
            re.sub(r"[\s']", "", unicodedata.normalize("NFKC", cell)).replace("−", "-")
        )
        if match:
            return _number(match[1], match[2].translate(marks))
        return math.nan if _BLANK.fullmatch(cell) else cell

    values, words = array("d"), []
    for value in map(value_of, column):
        if isinstance(value, str):
            words.append(value)
        values.append(math.nan if isinstance(value, str) else value)
    return Numbers(np.frombuffer(values), words)


def _number(sign: str, digits: str) -> float:
    return float(digits) * (-1 if sign in ("-", "(") else 1) if digits.count(".") < 2 else math.nan
