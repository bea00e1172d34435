"""Cut a document into passages along its headings, lists and tables."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evigate.sources.documents.document import Block, Document
from evigate.sources.metadata import overridden
from evigate.text.script import HAN
from evigate.text.sentences import line_ends_sentence, sentences

# Sizes are UTF-8 bytes, which is close to equal in tokens for English and Chinese.
TARGET = 700
LONGEST_PARAGRAPH = 950
LARGEST = 1200

_FAQ = re.compile(r"[*_]*(?:Q\d*|Question|问)[:：.][*_ ]*(.+?[?？])[*_]*|\*\*(.+[?？])\*\*")
_FAQ_ROW = re.compile(
    r"(?i)(?P<before>.{0,200}?(?:; |› ))??(?:questions?|问题|問題|提问): "
    r"(?P<question>[^;]{1,200}[?？]); (?P<after>.+)"
)
_WRAPPED_HAN = re.compile(f"[{HAN}，。、；：！？）”]")


def passages_of(document: Document, name: str) -> Iterator[dict[str, Any]]:
    """The fields of each `Passage`."""
    metadata = dict(document.metadata)
    if document.blocks and document.blocks[0].kind == "heading" and document.blocks[0].text:
        metadata.setdefault("title", document.blocks[0].text)
    for heading, blocks in _sections(
        [x for each in document.blocks for x in _questions_as_headings(each)]
    ):
        for group in _groups([piece for block in blocks for piece in _pieces(block)]):
            first, last = group[0], group[-1]
            lines = first.line and last.line and (first.line, last.line + last.text.count("\n"))
            locator = {"heading": heading, "lines": lines, "page": first.page, "place": first.place}
            own = overridden(metadata, first.metadata) if first.metadata else metadata
            yield own | {
                "text": "\n\n".join(map(_unwrapped, group)),
                "document": name,
                "locator": {key: value for key, value in locator.items() if value},
            }


def _questions_as_headings(block: Block) -> Iterator[Block]:
    """In an FAQ, a question heads its answer: after "Q:", in bold, or in a column of its own."""
    if row := block.kind == "row" and _FAQ_ROW.fullmatch(block.text):
        yield replace(block, kind="heading", level=9, text=row["question"])
        yield replace(block, text=(row["before"] or "") + row["after"])
        yield Block("heading", "", 9)
        return
    lines, start = block.text.split("\n"), 0
    for at, line in enumerate(lines) if block.kind == "paragraph" else ():
        if asked := _FAQ.fullmatch(line.strip()):
            yield replace(
                block, text="\n".join(lines[start:at]), line=block.line and block.line + start
            )
            yield replace(block, kind="heading", level=9, text=asked[1] or asked[2])
            start = at + 1
    yield replace(block, text="\n".join(lines[start:]), line=block.line and block.line + start)


def _sections(blocks: list[Block]) -> Iterator[tuple[str, list[Block]]]:
    """A heading with nothing under it is text, so that no line of a document is lost."""
    trail: list[Block] = []
    body: list[Block] = []
    for block in (*blocks, Block("heading", "", -sys.maxsize)):
        if block.kind != "heading":
            body += [block] if block.text.strip() else []
            continue
        if not body and trail and trail[-1].text.strip() and block.level <= trail[-1].level:
            body = [replace(trail.pop(), kind="paragraph")]
        if body:
            yield (
                " › ".join(" ".join(above.text.split())[:200] for above in trail if above.text),
                body,
            )
        trail, body = [*(each for each in trail if each.level < block.level), block], []


def _size(*blocks: Block) -> int:
    return sum(len(block.text.encode()) for block in blocks)


def _groups(blocks: list[Block]) -> Iterator[list[Block]]:
    """A list or an example stays with the words that introduce it. A row stands alone."""
    group: list[Block] = []
    for block in blocks:
        if group:
            last = group[-1]
            introduced = block.kind in ("list", "code") or last.text.endswith((":", "："))
            apart = (
                "row" in (block.kind, last.kind)
                or block.page != last.page
                or block.metadata != last.metadata
            )
            if apart or _size(*group, block) > (LARGEST if introduced else TARGET):
                yield group
                group = []
        group.append(block)
    if group:
        yield group


def _pieces(block: Block) -> Iterator[Block]:
    """An overlong block, in parts of about equal size that end where a sentence or line does."""
    size, text = _size(block), block.text
    if size <= (LONGEST_PARAGRAPH if block.kind == "paragraph" else LARGEST):
        yield block
        return
    wanted = len(text) // -(-size // TARGET)
    ends = [each.end for each in sentences(text)]
    if block.kind == "code":
        ends = [match.start() for match in re.finditer(r"\n|$", text)]
    start, line = 0, block.line
    for end in _with_forced_cuts(text, ends):
        if end - start >= wanted * 0.85 or end == ends[-1]:
            raw = text[start:end]
            skipped = raw[: len(raw) - len(raw.lstrip())].count("\n")
            yield replace(block, text=raw.strip(), line=line and line + skipped)
            start, line = end, line and line + raw.count("\n")


def _with_forced_cuts(text: str, ends: list[int]) -> Iterator[int]:
    """Text without any full stop still has to end somewhere."""
    last = 0
    for end in ends:
        while end - last > 2 * LARGEST:
            space = text.rfind(" ", last + TARGET, last + LARGEST)
            yield (last := space if space > 0 else last + LARGEST)
        yield (last := end)


def _unwrapped(block: Block) -> str:
    if block.kind == "code":
        return block.text
    first, *others = block.text.split("\n")
    parts, previous = [first.strip()], first
    for line in others:
        if line_ends_sentence(previous, line):
            parts += ["\n", line.rstrip()] if line.strip() else []
        else:
            joined = _WRAPPED_HAN.match(previous.rstrip()[-1:]) or _WRAPPED_HAN.match(line.lstrip())
            parts += ["" if joined else " ", line.strip()]
        previous = line
    return "".join(parts)
