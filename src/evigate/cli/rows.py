"""Input rows, from a file as it was saved."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evigate.errors import UsageError, one_line
from evigate.sources.encoding import decode

MAX_BYTES = 200_000_000


def read_rows(file: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each row, with where it stands. JSON Lines, or one JSON array; `-` is standard input."""
    try:
        if str(file) != "-" and file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file} is over {MAX_BYTES // 10**6} MB; split it")
        text = decode(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}; check the path") from None
    except ValueError as error:
        raise UsageError(f"{file} is not text ({one_line(error, 80)}); save it as UTF-8") from None
    if text.lstrip().startswith("["):
        rows = [(f"{file}, row {n}", row) for n, row in enumerate(parse_json(text, str(file)), 1)]
    else:
        lines = ((f"{file}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
        rows = [(where, parse_json(line, where)) for where, line in lines if line.strip()]
    for where, row in rows:
        if not isinstance(row, dict):
            raise UsageError(f"{where} is {one_line(row, 40)!r}; each row must be a JSON object")
    if not rows:
        raise UsageError(f"{file} has no rows; put one JSON object on each line")
    return rows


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
