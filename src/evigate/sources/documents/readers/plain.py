"""Plain text and reStructuredText, by their layout alone.

docutils takes longer over one large file than this does over a folder, and it rejects the
extensions that real documents use.
"""

from __future__ import annotations

import itertools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from evigate.sources.documents.document import Block, Document, row_text
from evigate.sources.documents.readers.grids import labelled
from evigate.sources.documents.readers.header import split_front_matter, with_header
from evigate.sources.encoding import decode
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import raised
from evigate.text.sentences import LIST_MARKER
from evigate.text.unread import mark

_RULE = re.compile(r"([=\-~^\"'`#*+_.:])\1{2,}\s*")
_CHUNK = re.compile(r"(?m)^.*\S.*(?:\n.*\S.*)*")
_NUMBERED_HEADING = re.compile(
    r"(?P<top>第[一二三四五六七八九十百\d]+[章部编]|[一二三四五六七八九十]+、|#{1,2} )"
    r"[^。；，\n]{0,40}|(?:第[一二三四五六七八九十百\d]+节|#{3,6} )[^。；，\n]{0,40}"
)
_CODE = re.compile(r"\s*\.\. (?:code|code-block|sourcecode|parsed-literal|math)::|.*[^.]::$")
_HIDDEN = re.compile(r"\.\.(?:$| (?![\w-]+::|\[))|\.\. (?:image|contents|toctree|highlight|raw)::")
_LIST_TABLE = re.compile(r"( *)\.\. list-table::(?P<title>.*)\n(?P<body>(?:\1 +\S.*\n?|[ \t]*\n)*)")
_GRID_BORDER = re.compile(r"\+(?:[-=]+\+)+")
_COLUMN_RULES = re.compile(r"=+(?: +=+)+")
_INLINE = re.compile(
    r"``(?P<literal>[^`]{1,300})``|\*\*(?P<strong>[^*\s][^*]{0,300})\*\*"
    r"|:(?P<standard>(?:pep|rfc)):`(?P<number>\d+)[^`]{0,80}`"
    r"|(?:\\ )?:sup(?:erscript)?:`(?P<raised>[^`]{1,80})`"
    r"|:[\w:-]{1,30}:`~?(?P<role>[^`<]{1,300}?) ?(?:<[^`]{1,300}>)?`"
    r"|`(?P<link>[^`<]{1,300}?) ?(?:<[^`]{1,500}>)?`__?"
)


def read(content: bytes) -> Document:
    metadata, text = split_front_matter(decode(content))
    return with_header(blocks_of(text), metadata)


def blocks_of(text: str) -> list[Block]:
    blocks: list[Block] = []
    styles: list[str] = []  # heading levels, in the order in which their underlines appear
    literal: tuple[int, str] | None = None  # what is indented further is code, or hidden
    line, position, table_end = 1, 0, 0
    for chunk in _CHUNK.finditer(text):
        line, position = line + text.count("\n", position, chunk.start()), chunk.start()
        lines = chunk[0].split("\n")
        indent = len(lines[0]) - len(lines[0].lstrip())
        if chunk.start() < table_end:
            continue
        if listed := _LIST_TABLE.match(text, chunk.start()):
            blocks += map(_without_markup, _list_table(listed, line))
            table_end = listed.end()
            continue
        if literal and indent > literal[0]:
            blocks += [Block("code", chunk[0], line=line)] if literal[1] == "code" else []
            continue
        literal = None
        if _HIDDEN.match(lines[0].strip()):
            if drawn := re.match(r"\s*\.\. (image|raw)::", lines[0]):
                what = "picture" if drawn[1] == "image" else "embedded object"
                blocks.append(Block("paragraph", mark(what), line=line))
            literal = indent, "hidden"
            continue
        if _CODE.match(lines[0] if lines[0].lstrip().startswith("..") else lines[-1].rstrip()):
            literal = indent, "code"
        if not (literal and lines[0].lstrip().startswith("..")):
            blocks += map(_without_markup, _structure(lines, line, styles))
    return blocks


def _without_markup(block: Block) -> Block:
    def words(match: re.Match[str]) -> str:
        if match["raised"]:
            return raised(match["raised"])
        if match["standard"]:
            return f"{match['standard'].upper()} {match['number']}"
        return next(filter(None, match.groups()))

    text = _INLINE.sub(words, block.text) if "`" in block.text or "**" in block.text else block.text
    return replace(block, text=text[:-1] if text.endswith("::") else text)


def _structure(lines: list[str], line: int, styles: list[str]) -> Iterator[Block]:
    if len(lines) > 2 and (rows := _table(lines)):
        yield from (Block("row", row_text(rows[0][1], c), line=line + at) for at, c in rows[1:])
        return
    overlined = len(lines) > 2 and bool(_RULE.fullmatch(lines[0]))
    title, *below = lines[overlined:]
    if below and _RULE.fullmatch(below[0]) and not _RULE.fullmatch(title):
        style = below[0][0] * (1 + overlined)
        styles += [] if style in styles else [style]
        yield Block("heading", title.strip(), styles.index(style) + 1, line + overlined)
        lines, line = below[1:], line + overlined + 2
    for is_heading, run in itertools.groupby(lines, lambda each: bool(_heading(each))):
        part = list(run)
        if is_heading:
            for at, each in enumerate(part):
                yield Block("heading", each.strip("# \u3000"), _heading(each), line + at)
        elif not all(map(_RULE.fullmatch, part)):
            text = textwrap.dedent("\n".join(part))
            yield Block("list" if LIST_MARKER.match(text) else "paragraph", text, line=line)
        line += len(part)


def _list_table(found: re.Match[str], line: int) -> Iterator[Block]:
    rows: list[TableRow] = []
    margin = -1  # of the dash that begins a cell
    depth = re.search(r":header-rows: *(\d+)", found["body"])
    for at, text in enumerate(found["body"].split("\n"), line + 1):
        if first := re.match(r" *\* +(?=-)", text):
            margin = first.end()
            rows.append(TableRow(at, [], is_header=len(rows) < int(depth[1] if depth else 0)))
        if rows and re.match(r"-(?: |$)", text[margin:]) and (first or not text[:margin].strip()):
            rows[-1].cells.append(text[margin + 1 :].strip())
        elif rows and rows[-1].cells:
            rows[-1].cells[-1] = f"{rows[-1].cells[-1]} {text.strip()}".strip()
    if title := found["title"].strip():
        yield Block("paragraph", title, line=line)
    for row, block in labelled([row for row in rows if any(row.cells)], has_header=False):
        yield replace(block, line=row.number)


def _heading(line: str) -> int:
    match = _NUMBERED_HEADING.fullmatch(line.strip())
    return 0 if not match or re.search(r"[:：]\s*\S|\d%", line) else 8 if match["top"] else 9


def _table(lines: list[str]) -> list[tuple[int, list[str]]]:
    """The rows of a grid table or a simple table, each with its offset in `lines`."""
    top, rows = lines[0].strip(), list[tuple[int, list[str]]]()
    if _GRID_BORDER.fullmatch(top):
        for at, line in enumerate(lines):
            if not line.strip().startswith("+"):
                cells = line.strip().strip("|").split("|")
                _add_row(rows, at, cells, continues=not lines[at - 1].strip().startswith("+"))
    elif _COLUMN_RULES.fullmatch(top):
        starts = [column.start() for column in re.finditer("=+", lines[0])]
        for at, line in enumerate(lines):
            if line.strip("=- "):
                cells = [line[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
                _add_row(rows, at, cells, continues=not cells[0].strip())
    return rows if len(rows) > 1 else []


def _add_row(rows: list[tuple[int, list[str]]], at: int, cells: list[str], continues: bool) -> None:
    if continues and rows:
        pairs = itertools.zip_longest(rows[-1][1], cells, fillvalue="")
        rows[-1] = rows[-1][0], [f"{above} {below}" for above, below in pairs]
    else:
        rows.append((at, cells))
