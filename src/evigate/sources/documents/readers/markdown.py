"""Markdown, as its reader sees it: a link is its text, and a command is an indented block."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.token import Token

from evigate.sources.documents.document import Block, BlockKind, Document
from evigate.sources.documents.readers import web
from evigate.sources.documents.readers.grids import describes_document, labelled, table_blocks
from evigate.sources.documents.readers.header import split_front_matter, with_header
from evigate.sources.documents.readers.icons import EMBEDDED, icon
from evigate.sources.encoding import decode
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import lowered, raised
from evigate.text.unread import mark

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")
# Any other word in angle brackets is a placeholder, as in `copy <file>`, and is kept.
_ELEMENT = re.compile(
    r"<!--|</?(?:a|abbr|b|big|br|cite|code|del|div|em|font|i|img|input|ins|kbd|li|mark|ol|p|s|samp|small"
    r"|span|strike|strong|sub|sup|tt|u|ul|var)\b(?!-)",
    re.IGNORECASE,
)
_STRUCK = re.compile(
    r"(?is)<(?:(s|del|strike)(?: [^<>]*)?|(span) [^<>]*line-through[^<>]*)>.{0,2000}?</(?:\1|\2)> ?"
)
_SHIFTED = re.compile(r"(?i)<(su[pb])>(.{0,200}?)</su[pb]>")
_KEPT = "\0"  # stands for a "<" that is text. The parser lets no NUL through.
_QUOTE_MARK = re.compile(r"(?m)^ {0,3}> ?")
_ITEM_MARK = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)*")
_HEADING_ID = re.compile(r"(?<!\s)\s*\{#[\w-]+\}$")


def read(content: bytes) -> Document:
    metadata, text = split_front_matter(decode(content))
    return with_header(blocks_of(text), metadata)


def blocks_of(text: str) -> list[Block]:
    tokens, lines = _PARSER.parse(text), text.split("\n")
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.map]
    blocks: list[Block] = []
    done = 0  # lines that an HTML table has taken. It may run over blank ones.
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        first, last = tokens[start].map or (0, 0)
        if first < done:
            continue
        if tokens[start].type == "html_block" and "<table" in tokens[start].content.lower():
            done = max(last, _end_of_table(lines, first))
            blocks += _html_table(lines, first, done)
        else:
            blocks += _blocks(tokens[start:end], lines)
    return [block for block in blocks if block.text]


def _end_of_table(lines: list[str], first: int) -> int:
    depth = 0
    for at in range(first, len(lines)):
        depth += lines[at].lower().count("<table") - lines[at].lower().count("</table")
        if depth <= 0 and "</table" in lines[at].lower():
            return at + 1
    return first


def _html_table(lines: list[str], first: int, end: int) -> Iterator[Block]:
    for block in web.blocks_of("\n".join(lines[first:end])):
        yield replace(block, place=f"line {first + 1}, {block.place or 'table'}")


def _blocks(tokens: list[Token], lines: list[str]) -> Iterator[Block]:
    opening = tokens[0]
    first, end = opening.map or (0, 0)
    if opening.type == "heading_open":
        text = _HEADING_ID.sub("", _visible(tokens[1]))
        underlined = opening.markup in "-=" and re.search("[:：]", text)  # a header above a rule
        yield Block("paragraph" if underlined else "heading", text, int(opening.tag[1]), first + 1)
    elif opening.type == "table_open":
        yield from _rows(tokens)
    elif opening.type in ("fence", "code_block"):
        code = textwrap.indent(opening.content.rstrip(), "    ")
        yield Block("code", code, line=first + 1 + (opening.type == "fence"))
    elif opening.type != "hr":
        text = "\n".join(_shown_lines(tokens, lines[first:end]))
        kind: BlockKind = "list" if opening.type.endswith("list_open") else "paragraph"
        skipped = text[: len(text) - len(text.lstrip())].count("\n")
        yield Block(kind, text.strip(), line=first + 1 + skipped)


def _shown_lines(tokens: list[Token], written: list[str]) -> list[str]:
    """One line for each line of the file, so that a citation's numbers hold."""
    offset = (tokens[0].map or (0, 0))[0]
    quoted = tokens[0].type == "blockquote_open"
    shown = [_QUOTE_MARK.sub("", line) if quoted else line for line in written]
    for line, number in _numbered_items(tokens):
        shown[line - offset] = re.sub(r"^(\s*)\d+", rf"\g<1>{number}", shown[line - offset])
    for token in (token for token in tokens if token.map):
        first, end = (number - offset for number in token.map or ())
        if token.type == "inline":
            marks = _ITEM_MARK.match(shown[first])
            text = (marks[0] if marks else "") + _visible(token)
        elif token.type == "html_block":  # what a reader of the page would not see is no evidence
            text = _COMMENT.sub(lambda x: "\n" * x[0].count("\n"), token.content)
            text = _TAG.sub(_in_place_of, _as_it_looks(text))
        elif token.type == "fence":
            text = "\n" + textwrap.indent(token.content, "    ")
        else:
            continue
        own = text.rstrip().split("\n")
        shown[first:end] = [*own, *[""] * (end - first - len(own))]
    return shown


def _numbered_items(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Give the line of each item with the number that a reader sees. Writers often give them all a 1."""
    counts: dict[int, int] = {}  # by level
    for token in tokens:
        if token.type == "ordered_list_open":
            counts[token.level + 1] = int(token.attrGet("start") or 1) - 1
        elif token.type == "list_item_open" and token.info and token.map:
            counts[token.level] += 1
            yield token.map[0], counts[token.level]


def _visible(inline: Token) -> str:
    parts, tokens = list[str](), inline.children or []
    are_signs = []  # for each emphasis that is open: whether its stars multiply, as in 20*30*10
    for token, following in zip(tokens, [*tokens[1:], inline], strict=False):
        if token.type == "em_open":
            before, after = "".join(parts[-1:])[-1:], following.content[:1]
            are_signs.append(re.fullmatch(r"[a-zA-Z\d]{2}", before + after) is not None)
            parts.append(token.markup * are_signs[-1])
        elif token.type == "em_close":
            parts.append(token.markup * are_signs.pop())
        elif token.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif token.type in ("s_open", "s_close"):
            parts.append("<s>" if token.nesting > 0 else "</s>")
        elif token.type == "html_inline" and _is_formatting(token.content):
            parts.append(" " if token.content.lower().startswith("<br") else token.content)
        elif token.type == "image":
            described = {"alt": token.content, "src": str(token.attrGet("src"))}
            parts.append(
                icon({k: v for k, v in described.items() if v}, "picture")
                .strip()
                .replace("<", _KEPT)
            )
        else:
            parts.append(token.content.replace("<", _KEPT))
    shown = _TAG.sub(_in_place_of, _COMMENT.sub("", _as_it_looks("".join(parts))))
    return shown.replace(_KEPT, "<")


def _in_place_of(tag: re.Match[str]) -> str:
    """Words close up only around a tag that merely formats them."""
    name = re.split(r"[\s/>]", tag[0].lower().lstrip("</"))[0]
    is_closing, before, after = tag[0][1] == "/", tag.start() - 1, tag.end()
    if name in ("img", "input"):
        return web.sign_of(tag[0])
    if name in (*EMBEDDED, "svg", "math") and not is_closing:
        return mark(EMBEDDED.get(name, "drawing or equation"))
    is_between_words = (
        tag.string[before : before + 1].strip() and tag.string[after : after + 1].strip()
    )
    return " " if is_between_words and not web.is_inline(name) else ""


def _as_it_looks(html: str) -> str:
    """Without what is struck out, and with raised figures kept apart. The lines stay as many."""
    html = _STRUCK.sub(lambda found: "\n" * found[0].count("\n"), html)
    return _SHIFTED.sub(
        lambda x: (raised if x[1].lower() == "sup" else lowered)(_TAG.sub("", x[2])), html
    )


def _is_formatting(tag: str) -> bool:
    """A tag that would run code is none, and stays in sight as text."""
    return bool(_ELEMENT.match(tag)) and not re.search(r"(?i)\son\w+ ?=", tag)


def _rows(tokens: list[Token]) -> Iterator[Block]:
    rows: list[tuple[int, list[str]]] = []
    for token in tokens:
        if token.type == "tr_open" and token.map:
            rows.append((token.map[0] + 1, []))
        elif token.type == "inline":
            rows[-1][1].append(_visible(token))
    # Markdown has no table without a first row, so one of names and values begins there.
    grid = [TableRow(line, cells) for line, cells in rows if any(cells)]
    if describes_document(grid):
        yield from (
            replace(block, place=None, line=grid[0].number) for block in table_blocks(grid, "")
        )
    elif any(rows[0][1]):
        yield from (
            replace(x, line=row.number)
            for row, x in labelled(
                [grid[0]._replace(is_header=len(grid[0].cells) > 2), *grid[1:]], has_header=True
            )
        )
    else:
        yield from (replace(x, line=row.number) for row, x in labelled(grid, has_header=False))
