"""Series from tables: wide, with a column for each, or long, with a column that names them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np

from evigate.sources.metrics.series import Series
from evigate.sources.stamps import Clock
from evigate.sources.tables import Table, read_tables

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
MAX_BYTES = 50_000_000
_VALUE = re.compile(r"(?i)_?(?:value|val|y|值|数值)")
_LABEL = re.compile(r"(?i)(?:.*[_ ])?(?:id|code|status|port|shard|partition)")
_BLANK = re.compile(r"(?i)|-+|–|—|\?|#?n/?a|nan|null|none|nil|[+-]?inf(?:inity)?|#\w+[/\w]*[!?]")
# One value such as 12,5 or 1.234,5 shows how the table writes its numbers.
_DECIMAL_COMMA = re.compile(
    r"\W?(?:[\d. ]+,(?:\d\d?|\d{4,})|0,\d+|\d+\.[\d.]+,\d+|\d{4,},\d+) ?\D{0,3}"
)
_NUMBER = re.compile(r"([-+(]?)[$€£¥]?([\d.,]*\d(?:[eE][-+]?\d+)?)\)?(?:%|[a-zA-Z/]{1,5}|[$€£¥])?")


def read_series(name: str, path: Path, clock: Clock) -> list[Series]:
    """Raises ValueError, which says what is wrong."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 10**6} MB; split it")
    tables = [table for table in read_tables(path.read_bytes()) if table.rows]
    found = [each for table in tables for each in _series_in(table, name, clock)]
    if tables and not found:
        raise ValueError(
            "it has no column of times, such as 2026-03-01 14:00, beside one of numbers"
        )
    return found


def _series_in(table: Table, document: str, clock: Clock) -> list[Series]:
    names, rows = table.header.cells, [row.cells for row in table.rows]
    if _time(" ".join(names[:1]), clock) is not None:  # there is no header
        names, rows = (
            [f"value {n}" if n > 1 else "value" for n in range(len(names))],
            [names, *rows],
        )
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(len(names))]
    if not (timed := _time_column(columns, clock)):
        return []
    times, used = timed
    commas = any(_DECIMAL_COMMA.fullmatch(cell) for cells in columns for cell in cells)
    numeric = {
        at: v for at, c in enumerate(columns) if at not in used and (v := _numbers(c, commas))
    }
    if long := [at for at in numeric if _VALUE.fullmatch(names[at])]:
        labelled = [at for at in numeric if _LABEL.fullmatch(names[at])]
        numeric = {at: v for at, v in numeric.items() if at in long or at not in labelled}
    labels = [c for at, c in enumerate(columns) if at not in (*used, *numeric) and _names_series(c)]
    labels = [cells for cells in labels if long or len(set(cells)) > 1]
    points: dict[str, dict[float, float]] = defaultdict(dict)
    for at, values in numeric.items():
        own = "" if _VALUE.fullmatch(names[at]) else names[at]
        for row, (time, value) in enumerate(zip(times, values, strict=True)):
            if time is not None and names[at]:
                name = " ".join(filter(None, [own, *(label[row] for label in labels)]))
                points[name or Path(document).stem][time] = value
    return [Series(name, document, *np.array(sorted(p.items())).T) for name, p in points.items()]


def _names_series(cells: list[str]) -> bool:
    """A column of remarks is mostly empty, or never repeats."""
    return sum(map(bool, cells)) > 0.9 * len(cells) and len(set(cells)) <= max(1, len(cells) / 2)


def _time_column(
    columns: list[list[str]], clock: Clock
) -> tuple[list[float | None], list[int]] | None:
    for at, cells in enumerate(columns):
        used = [at]
        following = columns[at + 1] if at + 1 < len(columns) else [""]
        if re.fullmatch(r"\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?", following[0]):
            cells, used = [f"{a} {b}" for a, b in zip(cells, following, strict=True)], [at, at + 1]
        clock.learn_order("\n".join(cells))
        if sum(_time(cell, clock) is not None for cell in cells[:20]) > len(cells[:20]) / 2:
            return [_time(cell, clock) for cell in cells], used
    return None


def _time(cell: str, clock: Clock) -> float | None:
    return clock.whole(cell) or clock.whole(f"{cell} 00:00")


def _numbers(cells: list[str], commas: bool) -> list[float] | None:
    found = [
        _NUMBER.fullmatch(
            re.sub(r"[\s']", "", unicodedata.normalize("NFKC", cell)).replace("−", "-")
        )
        for cell in cells
    ]
    digits = [match[2] for match in found if match]
    if not digits or len(digits) < 0.8 * sum(not _BLANK.fullmatch(cell) for cell in cells):
        return None
    comma = commas and not any(re.search(r"\.(?:\d\d?|\d{4,})$|^0\.", each) for each in digits)
    marks = str.maketrans({".": "", ",": "."} if comma else {",": ""})
    return [_number(match[1], match[2].translate(marks)) if match else math.nan for match in found]


def _number(sign: str, digits: str) -> float:
    return float(digits) * (-1 if sign in ("-", "(") else 1) if digits.count(".") < 2 else math.nan
