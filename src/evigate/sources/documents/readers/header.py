"""Metadata at the top of a text: front matter, or a block of `Key: value` lines."""

from __future__ import annotations

import re
import tomllib
from dataclasses import replace
from typing import Any

from evigate.kernel.record.groups import all_of
from evigate.sources.documents.document import Block, Document, Unreadable
from evigate.sources.metadata import field_of, standard_metadata

MAX_FRONT_MATTER = 20_000

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
_FIELD = re.compile(
    r"(?:[-*>] +|:)?[*_]*+([^\W\d][\w .-]{0,30}?)[*_]*+\s*+[:：][*_]*+\s*+((?:.*[^*_\\\s])?)[*_\\\s]*"
)
_BESIDE = re.compile(
    r"(?:(?<!\s)\s+[|·]\s+|[;；]\s*|(?<!\s)\s{2,}|\u3000)(?=[*_]{0,4}[^\W\d][\w ]{0,20}[*_]{0,4}[:：])"
)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The metadata, and the text with blank lines in its place, so that line numbers hold."""
    if not (match := _FRONT_MATTER.match(text[:MAX_FRONT_MATTER])):
        return {}, text
    body = match[2] or ""
    try:
        given = tomllib.loads(body) if match[1] == "+++" else _yaml(body)
    except Exception:
        # `title: Fees: 2026` is not YAML, but its meaning is plain. A status must not get lost.
        given = fields_in(body.replace(" = ", ": ").replace('"', ""))
        if given is None:
            raise Unreadable("its front matter is not valid; correct it") from None
    if not isinstance(given, dict):  # two horizontal rules
        return {}, text
    nested = given["metadata"] if isinstance(given.get("metadata"), dict) else {}
    return standard_metadata(given | nested), "\n" * match[0].count("\n") + text[match.end() :]


def _yaml(body: str) -> Any:
    import yaml

    if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(body)):
        raise ValueError("aliases can expand without limit")
    return yaml.load(body, yaml.BaseLoader)  # strings only: version 1.10 is not 1.1


def with_header(blocks: list[Block], metadata: dict[str, str] | None = None) -> Document:
    """Read the `Key: value` blocks that come before the first paragraph of text."""
    given: dict[str, str] = {}
    kept = list(blocks)
    for index, block in enumerate(blocks[:12]):
        fields = None if block.kind in ("heading", "code") else fields_in(block.text)
        if block.kind == "row" and fields and not _is_the_only_row(blocks, index, fields):
            if len(fields) > 2:
                break
            if len(fields) == 2:  # a table of keys and values, under a header
                fields = dict([tuple(fields.values())])  # type: ignore[list-item]
        if fields:
            given = fields | given
            if all(map(field_of, fields)) and block.kind != "row":
                kept[index] = replace(block, text="")  # it says nothing else
        elif block.kind != "heading" and (
            index > 2 or len(block.text) > 100
        ):  # else, a plain title
            break
    found = standard_metadata(given)
    both = all_of(found.get("restricted_to"), (metadata or {}).get("restricted_to"))
    restricted = {"restricted_to": both} if both else {}
    place = (
        "its metadata"
        if "status" in (metadata or {})
        else "a field at the top"
        if "status" in found
        else None
    )
    return Document(kept, found | (metadata or {}) | restricted, status_from=place)


def _is_the_only_row(blocks: list[Block], index: int, fields: dict[str, str]) -> bool:
    """`Version | Date | Status` over one row describes the document. Over several, each row."""
    beside = [*blocks[max(0, index - 1) : index], *blocks[index + 1 : index + 2]]
    return sum(bool(field_of(key)) for key in fields) > 1 and all(x.kind != "row" for x in beside)


def fields_in(text: str) -> dict[str, str] | None:
    found: dict[str, str] = {}
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if found and line[:1] in (" ", "\t") and not _FIELD.fullmatch(line.strip()):
            found[next(reversed(found))] += " " + line.strip()
            continue
        for part in _BESIDE.split(line.strip()[:500]):
            if match := _FIELD.fullmatch(part):
                found.setdefault(match[1], match[2])
            elif part and (number or len(lines) == 1) and not found:  # only a title may come first
                return None
    return found or None
