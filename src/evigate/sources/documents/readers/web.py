"""HTML, as a reader of the page sees it: without scripts, menus and hidden text."""

from __future__ import annotations

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from evigate.sources.documents.document import (
    Block,
    BlockKind,
    Document,
    Unreadable,
    merge_lists,
    table_blocks,
)
from evigate.sources.documents.readers.header import with_header
from evigate.sources.encoding import decode
from evigate.sources.metadata import standard_metadata

MAX_DEPTH = 300
_UNSEEN = ("script", "style", "nav", "noscript", "template", "svg", "iframe", "button", "del", "s")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_INLINE = re.compile(
    r"a|abbr|b|cite|code|em|font|i|ins|kbd|mark|q|small|span|strong|sub|sup|time|u|tt|var"
)


def read(content: bytes) -> Document:
    page = LexborHTMLParser(decode(content))
    given = {tag.attributes.get("name"): tag.attributes.get("content") for tag in page.css("meta")}
    title = page.css_first("title")
    collector = _Collector()
    collector.visit(page.css_first("main") or page.body, 0)
    collector.flush()
    document = with_header(merge_lists(collector.blocks), standard_metadata(given))
    if title and title.text().strip():
        document.metadata.setdefault("title", " ".join(title.text().split())[:200])
    return document


class _Collector:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.words: list[str] = []
        self.marker = ""
        self.anchor: str | None = None

    def flush(self, kind: BlockKind = "paragraph", level: int = 0) -> None:
        lines = (" ".join(line.split()) for line in "".join(self.words).split("\n"))
        if text := "\n".join(filter(None, lines)).rstrip("¶ "):
            kind = "list" if self.marker and kind == "paragraph" else kind
            self.blocks.append(Block(kind, self.marker + text, level, place=self.anchor))
            self.marker = ""
        self.words = []

    def visit(self, node: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
        number = 0
        for child in node.iter(include_text=True) if node else ():
            if child.tag in ("-text", "br"):
                self.words.append(
                    re.sub(r"\s", " ", child.text()) if child.tag == "-text" else "\n"
                )
            elif _is_unseen(child):
                continue
            elif _INLINE.fullmatch(child.tag):
                self.visit(child, depth + 1)
            else:
                self.flush()
                number += child.tag == "li"
                if child.tag == "li":
                    self.marker = f"{number}. " if node.tag == "ol" else "- "
                self.block(child, depth + 1)

    def block(self, node: Any, depth: int) -> None:
        heading = re.fullmatch(r"h([1-6])", node.tag)
        if heading or node.tag == "section":
            name = node.attributes.get("id") or node.parent.attributes.get("id")
            self.anchor = f"#{name}" if name else None
        if node.tag == "pre":
            self.blocks.append(Block("code", node.text().strip("\n"), place=self.anchor))
        elif node.tag == "table" and not node.css("td table, td h1, td h2, td h3"):  # not a layout
            self.blocks += table_blocks(_grid(node, depth), self.anchor or "table")
        else:
            self.visit(node, depth)
            self.flush("heading" if heading else "paragraph", int(heading[1]) if heading else 0)
        if node.tag == "li":
            self.marker = ""


def _is_unseen(node: Any) -> bool:
    if not node.is_element_node or node.tag in _UNSEEN:
        return True
    attributes = node.attributes
    return "hidden" in attributes or bool(_HIDDEN.search(attributes.get("style") or ""))


def _grid(table: Any, depth: int) -> list[list[str]]:
    """A cell that spans rows or columns is repeated in each."""
    cells: dict[tuple[int, int], str] = {}
    rows = [row for row in table.css("tr") if not _is_unseen(row)]
    for top, row in enumerate(rows):
        left = 0
        for cell in (each for each in row.iter() if each.tag in ("td", "th")):
            while (top, left) in cells:
                left += 1
            inside = _Collector()
            inside.visit(None if _is_unseen(cell) else cell, depth + 1)
            inside.flush()
            down, across = (_span(cell, name) for name in ("rowspan", "colspan"))
            text = " ".join(block.text for block in inside.blocks)
            cells |= {(top + y, left + x): text for y in range(down) for x in range(across)}
    width = max((left + 1 for _, left in cells), default=0)
    return [[cells.get((top, left), "") for left in range(width)] for top in range(len(rows))]


def _span(cell: Any, name: str) -> int:
    given = cell.attributes.get(name) or ""
    return max(1, min(int(given), 50)) if given.isdecimal() else 1
