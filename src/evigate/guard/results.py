"""A tool's result as passages of evidence. All of it is kept, or the cut is one of the passages."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

from evigate.guard.messages import Returned
from evigate.kernel.record.evidence import MAX_PASSAGE_CHARACTERS, MAX_RESULT_CHARACTERS, Passage
from evigate.sources.metadata import standard_metadata
from evigate.sources.python import (
    as_passages,
    beside_the_prose,
    is_a_document,
    passages_from,
    unwrapped,
)
from evigate.sources.status import standard_status
from evigate.sources.tool_results import decoded, is_a_block_of_text
from evigate.text.sentences import sentences

CUT, COUNT = "(cut)", "(count)"  # the documents of the passages that the guard adds
_WAS_CUT = "This result was too long, and was cut. Only its beginning is shown."
COUNTED_FROM = 20  # items of a list. Fewer can be counted by reading


class Shape(NamedTuple):
    """What the operator has said of a tool's results."""

    holds: Literal["documents", "records", "either"]
    has_statuses: bool


def passages_of(returned: Returned, shape: Shape, most: int) -> list[Passage]:
    """Give at most `most` passages. A record stays JSON, so that each value keeps its object.

    Raises:
        SourceError: The tool returned None, or a document whose metadata is not valid.
    """
    data = _out_of_blocks(returned.documents or returned.shown)
    if data is None and not returned.beside:
        return passages_from(None)
    items = list(data) if isinstance(data, list | tuple) else [] if data in ({}, None) else [data]
    parts = [part for item in (*items, *returned.beside) for part in _parts_of(item, shape)]
    passages = [piece for passage in passages_from(parts) for piece in _within_size(passage)]
    counts = dict(_long_lists(data, "items")) if len(passages) > 1 else {}
    sizes = itertools.accumulate(len(passage.text) for passage in passages)
    fitting = sum(size <= MAX_RESULT_CHARACTERS for size in sizes)
    if fitting < len(passages) or len(passages) > most:
        notice = Passage(text=_json(counts | {"note": _WAS_CUT}), document=CUT)
        return [*passages[: min(fitting, most - 1)], notice]
    return [*passages, Passage(text=_json(counts), document=COUNT)][:most] if counts else passages


def _out_of_blocks(reply: Any) -> Any:
    """MCP servers and some frameworks wrap each value in a block of text."""
    if isinstance(reply, Passage) or hasattr(reply, "page_content"):
        return [reply]
    data = decoded(reply)
    blocks = data if isinstance(data, list) else [data]
    if not (blocks and all(is_a_block_of_text(block) and len(block) == 2 for block in blocks)):
        return data
    values = [decoded(block["text"]) for block in blocks]
    return values[0] if len(values) == 1 else values


def _parts_of(item: Any, shape: Shape) -> list[Any]:
    if isinstance(item, str | Passage) or hasattr(item, "page_content"):
        return as_passages([item]) or []
    data = to_jsonable_python(item, fallback=str, bytes_mode="hex")
    metadata = standard_metadata(data) if isinstance(data, dict) else {}
    has_documents = is_a_document(data) or unwrapped(data) != [data]
    if (shape.holds != "records" and has_documents) or (isinstance(data, dict) and "text" in data):
        rest = beside_the_prose(data) if shape.holds != "documents" else None
        return [*(as_passages([data]) or ()), *(map(_json, _in_pieces(rest)) if rest else ())]
    # What has no sentence in it is a record, whatever it says of its status and dates.
    is_general = shape.holds == "documents" or (shape.holds == "either" and _has_a_sentence(data))
    # An order's status is data: a cancelled order is no withdrawn document.
    written = metadata.get("status", "")
    is_unfit = standard_status(written) in ("draft", "superseded", "retired")
    if not (shape.has_statuses or (is_general and is_unfit and "pending" not in written.lower())):
        metadata.pop("status", None)
    if not is_general:
        metadata = {
            key: value for key, value in metadata.items() if not key.startswith("effective")
        }
    return [metadata | {"text": _json(piece)} for piece in _in_pieces(data)]


def _has_a_sentence(data: Any) -> bool:
    values = data.values() if isinstance(data, dict) else ()
    return any(isinstance(value, str) and value.rstrip().endswith((".", "。")) for value in values)


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def _in_pieces(data: Any, room: int = MAX_PASSAGE_CHARACTERS) -> list[Any]:
    """Divide data into values whose JSON fits in `room`. Each keeps the keys that it stood under."""
    if len(_json(data)) <= room or room < MAX_PASSAGE_CHARACTERS // 2:
        return [data]
    if isinstance(data, str):
        return list(_stretches(data, room // 2))  # escapes may double it
    if isinstance(data, dict) and len(data) == 1:
        ((key, value),) = data.items()
        return [{key: piece} for piece in _in_pieces(value, room - len(_json({key: 0})))]
    parts = list(data.items()) if isinstance(data, dict) else data
    if len(parts) == 1:
        return _in_pieces(parts[0], room)
    halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    return [piece for half in halves for piece in _in_pieces(type(data)(half), room)]


def _within_size(passage: Passage) -> list[Passage]:
    if len(passage.text) <= MAX_PASSAGE_CHARACTERS:
        return [passage]
    stretches = _stretches(passage.text, MAX_PASSAGE_CHARACTERS)
    return [passage.model_copy(update={"text": stretch}) for stretch in stretches]


def _stretches(text: str, room: int) -> Iterator[str]:
    """Divide a text at the ends of its sentences: half of one could say the opposite."""
    start = 0
    while len(text) - start > room:
        window = text[start : start + room]
        whole = sentences(window)[:-1]
        length = whole[-1].end if whole else window.rfind(" ") + 1 or room
        yield window[:length]
        start += length
    yield text[start:]


def _long_lists(data: Any, name: str, depth: int = 0) -> Iterator[tuple[str, int]]:
    """Count them here, since no one passage shows how long a divided list is."""
    if isinstance(data, list | tuple) and len(data) >= COUNTED_FROM:
        yield f"number_of_{name}", len(data)
    for key, value in data.items() if isinstance(data, dict) and depth < 2 else ():
        yield from _long_lists(value, str(key), depth + 1)
