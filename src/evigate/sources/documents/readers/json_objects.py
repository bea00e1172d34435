"""JSON and JSON Lines: each object is a passage, found again by its path or its line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evigate.sources.documents.document import Block, Document, Unreadable, row_text
from evigate.sources.encoding import decode
from evigate.sources.metadata import standard_metadata

MAX_DEPTH = 40
PROSE = 200  # a string this long is a text of its own, not a cell


def read(content: bytes) -> Document:
    text = decode(content)
    try:
        whole = _parsed(text)
    except ValueError as error:
        return Document(list(_lines(text, error)))
    about = whole.get("metadata", whole) if isinstance(whole, dict) else {}
    fields = {k: v for k, v in about.items() if _is_simple(v)} if isinstance(about, dict) else {}
    return Document(list(_blocks(whole, "$", "", 0)), standard_metadata(fields))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str)  # 0.30 stays 0.30
    except RecursionError:
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep") from None


def _lines(text: str, as_whole: ValueError) -> Iterator[Block]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        try:
            record = _parsed(line)
        except ValueError:
            where = as_whole if number == lines[0][0] else f"line {number}"
            raise Unreadable(f"it is not valid JSON ({where}); correct it") from None
        for block in _blocks(record, "$", "", 0):
            yield replace(block, text=" ".join(block.text.split()), line=number, place=None)


def _is_simple(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(each, dict | list) or len(str(each)) > PROSE for each in items)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _blocks(value: Any, path: str, owner: str, depth: int) -> Iterator[Block]:
    """`owner` names what the value belongs to, so that a nested row can be understood alone."""
    if depth > MAX_DEPTH:
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        cells = {key: _shown(each) for key, each in value.items() if _is_simple(each)}
        if row := row_text(list(cells), list(cells.values())):
            yield Block("row", f"{owner} › {row}" if owner else row, place=path)
        name = next(
            (cells[key] for key in ("name", "title", "question", "id") if cells.get(key)), ""
        )
        for key in (key for key in value if key not in cells):
            label = " › ".join(filter(None, (owner, name, key)))
            yield from _blocks(value[key], f"{path}.{key}", label, depth + 1)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _blocks(each, f"{path}[{index}]", owner, depth + 1)
    elif text := _shown(value):
        yield Block("row", f"{owner}: {text}" if owner else text, place=path)
