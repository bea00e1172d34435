"""Input rows, from a file as it was saved."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evigate.errors import UsageError, one_line
from evigate.sources.encoding import decode

MAX_BYTES = 200_000_000
_Rows = list[tuple[str, Any]]
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_NAMES = {"文本": "text", "标签": "label", "问题": "question"}
_KEYS = {*_NAMES, *_NAMES.values()}


def read_rows(file: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each row, with where it stands: JSON Lines, a JSON array or a table. `-` is standard input."""
    rows = _read(file, _table_rows if file.suffix.lower() in _TABLES else _json_rows)
    for where, row in rows:
        if not isinstance(row, dict):
            raise UsageError(f"{where} is {one_line(row, 40)!r}; each row must be a JSON object")
    if not rows:
        raise UsageError(f"{file} has no rows; give JSON Lines, or a table with a header")
    return rows


def conversations_in(file: Path) -> list[tuple[str, dict[str, Any] | UsageError]]:
    """Give each row with where it stands, or its fault. A bare list of messages is a row too."""
    rows: list[tuple[str, dict[str, Any] | UsageError]] = []
    for where, row in _read(file, _rows_or_faults):
        row = {"messages": row} if isinstance(row, list) else row
        fault = UsageError(
            f"{where} is {one_line(json.dumps(row, default=str), 40)}; give an object with `messages`"
        )
        rows.append((where, row if isinstance(row, dict | UsageError) else fault))
    if not rows:
        raise UsageError(f"{file} has no rows; give JSON Lines of {{id, messages}}")
    return rows


def _read(file: Path, rows_of: Callable[[Path, bytes], _Rows]) -> _Rows:
    try:
        if str(file) != "-" and file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file} is over {MAX_BYTES // 10**6} MB; split it")
        return rows_of(file, sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}; check the path") from None
    except ValueError as error:
        problem, _, remedy = one_line(error, 160).partition("; ")
        raise UsageError(
            f"cannot read {file} ({problem}); {remedy or 'save it as UTF-8'}"
        ) from None


def _rows_or_faults(file: Path, content: bytes) -> _Rows:
    """The file is one JSON value, or has one on each line."""

    def value_or_fault(text: str, where: str) -> Any:
        try:
            return parse_json(text, where)
        except UsageError as fault:
            return fault

    text = decode(content)
    whole = value_or_fault(text, str(file))
    if isinstance(whole, list) and not any(
        isinstance(row, dict) and "role" in row for row in whole
    ):
        return [(f"{file}, row {number}", row) for number, row in enumerate(whole, 1)]
    is_indented = text.lstrip().partition("\n")[0].strip() in ("[", "{")
    if is_indented or ("\n" in text.strip() and not isinstance(whole, UsageError)):
        return [(str(file), whole)]
    lines = ((f"{file}, line {number}", line) for number, line in enumerate(text.split("\n"), 1))
    return [(where, value_or_fault(line, where)) for where, line in lines if line.strip()]


def _json_rows(file: Path, content: bytes) -> list[tuple[str, Any]]:
    text = decode(content)
    if text.lstrip().startswith("["):
        return [(f"{file}, row {n}", row) for n, row in enumerate(parse_json(text, str(file)), 1)]
    lines = ((f"{file}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
    return [(where, parse_json(line, where)) for where, line in lines if line.strip()]


def _table_rows(file: Path, content: bytes) -> list[tuple[str, Any]]:
    """The header is the first row with a known column. A sheet without one is for people."""
    from evigate.sources.tables import read_tables

    found, tables = [], read_tables(content)
    for table in tables:
        above = (*table.preamble, table.header)
        if header := next((row for row in above if _KEYS & set(map(_key, row.cells))), None):
            names = list(map(_key, header.cells))
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise UsageError(f"{file} has the column {twice[0]!r} twice; keep one")
            for row in (x for x in (*above, *table.rows) if x.number > header.number):
                cells = dict.fromkeys(names, "") | dict(zip(names, row.cells, strict=False))
                found.append((f"{file}, row {row.number}", cells))
    if tables and tables[0].rows and not found:
        columns = one_line(", ".join(tables[0].header.cells), 80)
        raise UsageError(f"{file} has no column `question` or `text`, only {columns}; rename one")
    return found


def _key(heading: str) -> str:
    """`Never says` and `never-says` are `never_says`."""
    name = re.sub(r"[\s.-]+", "_", heading.strip(" *:：").lower())
    return _NAMES.get(name, name)


def checked_rows(file: Path, check: Callable[[dict[str, Any]], object]) -> list[dict[str, Any]]:
    """All rows pass `check` before any is used. A row without an id gets its number."""
    rows = read_rows(file)
    for where, row in rows:
        try:
            check(row)
        except UsageError as error:
            raise UsageError(f"{where}: {error}") from None
    return [{"id": number} | row for number, (_, row) in enumerate(rows, 1)]


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where} is not JSON ({one_line(error, 80)}); correct it") from None
