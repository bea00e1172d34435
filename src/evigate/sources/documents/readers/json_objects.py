"""JSON and JSON Lines: each object is a passage, found again by its path or its line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from evigate.sources.documents.document import Block, Document, Unreadable, row_text
from evigate.sources.documents.readers import markdown
from evigate.sources.documents.readers.grids import is_value
from evigate.sources.encoding import decode
from evigate.sources.metadata import field_of, overridden, standard_metadata
from evigate.text.unread import mark

MAX_DEPTH = 40
PROSE = 200  # a string this long is a text of its own, not a cell
_NAMES = ("name", "title", "question")
_BODIES = {"text", "content", "body", "answer", "markdown", "正文", "内容", "答案"}
_HOLDERS = ("metadata", "meta")  # of an object's own metadata
_MARKUP = re.compile(r"(?m)\*\*\S.{0,200}\*\*|~~\S|\]\(|^#{1,6} |^```|\n *[-*] |^\|.*\|$|</\w+>")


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
            if number == lines[0][0]:
                raise Unreadable(f"it is not valid JSON ({as_whole}); correct it") from None
            yield Block("row", mark(f"line {number}, which is not JSON"), line=number)
            continue
        for block in _blocks(record, "$", "", 0):
            if block.kind == "row":
                yield replace(block, text=" ".join(block.text.split()), line=number, place=None)
            else:
                yield replace(block, place=f"line {number}")


def _is_simple(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(
        isinstance(item, dict | list) or len(str(item)) > PROSE or _MARKUP.search(str(item))
        for item in items
    )


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _blocks(value: Any, path: str, owner: str, depth: int) -> Iterator[Block]:
    """`owner` names what the value belongs to, so that a nested row can be understood alone."""
    if depth > MAX_DEPTH:
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        about = _metadata_of(value)
        for block in _object(value, path, owner, depth):
            yield replace(block, metadata=overridden(about, block.metadata)) if about else block
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _blocks(item, f"{path}[{index}]", owner, depth + 1)
    elif _MARKUP.search(text := _shown(value)):
        yield from _as_markdown(text, path, owner)
    elif text:
        yield Block("row", f"{owner}: {text}" if owner else text, place=path)


def _object(fields: dict[str, Any], path: str, owner: str, depth: int) -> Iterator[Block]:
    cells = {key: _shown(value) for key, value in fields.items() if _is_simple(value)}
    if row := row_text(list(cells), list(cells.values())):
        yield Block("row", f"{owner} › {row}" if owner else row, place=path)
    for key in (key for key in fields if key not in cells):
        label = " › ".join(filter(None, (owner, _name_of(cells), key)))
        yield from _blocks(fields[key], f"{path}.{key}", label, depth + 1)


def _name_of(cells: Mapping[str, str]) -> str:
    """Without a usual key for it, a record is named by its first value that is words, or else its first."""
    if named := next((cells[key] for key in _NAMES if cells.get(key)), ""):
        return named
    own = {
        key: text
        for key, text in cells.items()
        if text and field_of(key) in (None, "title", "subject")
    }
    words = (text for key, text in own.items() if key != "id" and not is_value(text))
    first = next(words, "") or next(
        (f"{key} {text}" for key, text in own.items() if key != "id"), ""
    )
    return " ".join(filter(None, (cells.get("id"), first[:80])))


def _metadata_of(fields: dict[str, Any]) -> dict[str, str]:
    """An article is a document of its own. Any other record's status is data: an order may be pending."""
    held = [fields[key] for key in _HOLDERS if isinstance(fields.get(key), dict)]
    found: dict[str, str] = {}
    for part in (*held, fields):
        found = overridden(found, standard_metadata(part))
    is_an_article = any(
        isinstance(value, str) and (key.lower() in _BODIES or not _is_simple(value))
        for key, value in fields.items()
    )
    status = found.pop("status", "")
    if status and (is_an_article or status.lower() in ("draft", "草稿")):
        found["status"] = status
    kept = found.keys() - {"title"} if is_an_article else ("status", "restricted_to")
    return {key: value for key, value in found.items() if key in kept}


def _as_markdown(text: str, path: str, owner: str) -> Iterator[Block]:
    """Its owner heads it, and an empty heading ends it."""
    yield Block("heading", "", 1)
    yield Block("heading", owner, 1)
    for block in markdown.blocks_of(text):
        yield replace(block, line=None, place=path, level=block.level + 1)
    yield Block("heading", "", 1)
