"""Markdown. Inline markup is left as written, so that a quotation is verbatim."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from evigate.sources.documents.document import Block, BlockKind, Document, row_text
from evigate.sources.documents.readers.header import split_front_matter, with_header
from evigate.sources.encoding import decode

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")


def read(content: bytes) -> Document:
    metadata, text = split_front_matter(decode(content))
    tokens, lines = _PARSER.parse(text), text.split("\n")
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.map]
    spans = zip(starts, [*starts[1:], len(tokens)], strict=False)
    blocks = [block for start, end in spans for block in _blocks(tokens[start:end], lines)]
    return with_header([block for block in blocks if block.text], metadata)


def _blocks(tokens: list[Token], lines: list[str]) -> Iterator[Block]:
    opening = tokens[0]
    first, end = opening.map or (0, 0)
    raw = "\n".join(lines[first:end]).rstrip()
    if opening.type == "heading_open":
        underlined = opening.markup in "-=" and re.search("[:：]", raw)  # a header above a rule
        text = tokens[1].content
        yield Block("paragraph" if underlined else "heading", text, int(opening.tag[1]), first + 1)
    elif opening.type == "table_open":
        yield from _rows(tokens)
    elif opening.type in ("fence", "code_block"):
        yield Block("code", raw, line=first + 1)
    elif opening.type != "hr":
        # What a reader of the page would not see is not evidence.
        raw = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), raw)
        if opening.type == "html_block":
            raw = _TAG.sub("", raw)
        raw = re.sub(r"(?m)^ {0,3}> ?", "", raw) if opening.type == "blockquote_open" else raw
        kind: BlockKind = "list" if opening.type.endswith("list_open") else "paragraph"
        skipped = raw[: len(raw) - len(raw.lstrip())].count("\n")
        yield Block(kind, raw.strip(), line=first + 1 + skipped)


def _rows(tokens: list[Token]) -> Iterator[Block]:
    rows: list[tuple[int, list[str]]] = []
    for token in tokens:
        if token.type == "tr_open" and token.map:
            rows.append((token.map[0] + 1, []))
        elif token.type == "inline":
            rows[-1][1].append(token.content)
    for line, cells in rows[1:]:
        yield Block("row", row_text(rows[0][1], cells), line=line)
