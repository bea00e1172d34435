"""A printed page has only lines at their places. Its structure is read from size and spacing."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from evigate.sources.documents.document import Block, Document, merge_lists
from evigate.sources.documents.readers.grids import (
    describes_document,
    is_wordy,
    labelled,
    table_blocks,
)
from evigate.sources.documents.readers.header import with_header
from evigate.sources.workbooks.grid import TableRow
from evigate.text.figures import figures
from evigate.text.sentences import LIST_MARKER, sentences

_ENDED = re.compile(r"[.!?:。！？：][\"”’)）]?$")
_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:page |p\. ?|第 ?)?#(?: ?页)?(?: ?(?:of|/|共) ?\d+(?: ?页)?)?\W*"
)
_CONTINUED = re.compile(
    r"(?i)(?:.{0,80}(?:[(（]|[–—,-] ?))?(?:continued|cont(?:['’]?d)?\.?|续[上前]?[表页]?)"
    r"(?: (?:on|from) [\w ]{1,20}| overleaf)?[)）]?"
)
# A large line that holds one of these states something, and heads nothing.
_STATES = re.compile(r"\d[.,]\d\d\b|\d ?%|[$£€¥] ?\d|\d[\d -]{6}\d|[:：] ?\d|\w[.!。！]$")
_BROKEN = re.compile(r"\b(\w+)[-\xad]\n(\w+)")
_KEEPS_ITS_HYPHEN = re.compile(
    r"(?:non|self|anti|semi|well|half|full|long|short|high|low|cross|e|x|one|two|three|four|five|third|twenty|thirty|forty|fifty)-.*"
    r"|.*-(?:based|related|free|term|time|year|month|day|hour|old|up|off|out|in|on|specific|only|level|party|site)"
)


class Cell(NamedTuple):
    text: str
    left: float
    right: float


class Line(NamedTuple):
    page: int
    cells: list[Cell]  # more than one where wide gaps divide it
    size: int
    bottom: float
    by_ocr: bool = False

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def document_of(pages: list[list[Line]]) -> Document:
    weights: Counter[int] = Counter()
    for line in itertools.chain(*pages):
        weights[line.size] += len(line.text)
    body = weights.most_common(1)[0][0]
    furniture = _furniture(pages, body)
    lines = [
        x
        for page in pages
        for x in _in_columns([line for line in page if id(line) not in furniture])
    ]
    blocks = _joined(list(_blocks(lines or [*itertools.chain(*pages)], body)))
    words = set(re.findall(r"[\w-]+", " ".join(block.text for block in blocks).lower()))
    scanned = {line.page for line in lines if line.by_ocr}
    blocks = [
        replace(x, text=_unbroken(x.text, words), place="by OCR" if x.page in scanned else None)
        for x in blocks
    ]
    document = with_header(merge_lists(blocks))
    first = sorted(next(filter(None, pages)), key=lambda line: -line.bottom)
    edges = [
        x
        for x in first
        if id(x) in furniture
        or (x in (first[0], first[-1]) and x.size <= body and len(x.text) < 80)
    ]
    document.margins["the page's margin"] = "\n".join(
        cell.text for line in edges for cell in line.cells
    )
    return document


def _furniture(pages: list[list[Line]], body: int) -> set[int]:
    """The ids of running heads, page numbers and watermarks. A table's repeated header is none."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(rf"(?<![\d.])\b{line.page}\b", "#", line.text, count=1), round(
            line.bottom / 5
        )

    def edges(page: list[Line]) -> list[Line]:
        ordered = sorted(page, key=lambda line: line.bottom)
        outer = [
            (x, y)
            for x, y in (*itertools.pairwise(ordered[:3]), *itertools.pairwise(ordered[:-4:-1]))
        ]
        return [
            x
            for x, y in outer
            if len(x.cells) == 1
            or len(x.cells) != len(y.cells)
            or abs(x.bottom - y.bottom) > 2.5 * x.size
        ]

    seen = Counter(form for page in pages for form in set(map(shape, edges(page))))
    found = {
        id(x)
        for page in pages
        for x in page
        if x.size > 3.5 * body
        and len(x.text) < 20
        and x is not page[0]
        and not re.search(r"\d", x.text)
    }
    for page in pages:  # "Fees (continued)" would part a table from its header
        ordered = sorted(page, key=lambda line: -line.bottom)
        found |= {
            id(line) for line in (*ordered[:4], *ordered[-2:]) if _CONTINUED.fullmatch(line.text)
        }
    for line in (line for page in pages for line in edges(page)):
        repeats = seen[shape(line)] >= max(2, len(pages) / 2)
        if repeats or (_PAGE_NUMBER.fullmatch(shape(line)[0]) and len(pages) > 1):
            found.add(id(line))
    return found


def _is_prose(cell: Cell) -> bool:
    return len(cell.text.split()) >= 4 or len(cell.text.encode()) > 2 * len(cell.text) > 20


def _in_columns(page: list[Line]) -> Iterator[Line]:
    """Some programs write two or three columns of prose line by line. A table's cells are short."""
    at = 0
    while at < len(page):
        starts = [cell.left for cell in page[at].cells]
        keeps_to = functools.partial(_keeps_to, starts=starts)
        run = list(itertools.takewhile(keeps_to, page[at:])) if len(starts) in (2, 3) else []
        columns = [
            [
                x._replace(cells=[cell])
                for x in run
                for cell in x.cells
                if _column(cell, starts) == n
            ]
            for n in range(len(starts))
        ]
        if len(run) > 1 and all(map(_flows, columns)):
            yield from itertools.chain(*columns)
            at += len(run)
        else:
            yield page[at]
            at += 1


def _column(cell: Cell, starts: list[float]) -> int:
    return max(0, sum(start - 5 <= cell.left for start in starts) - 1)


def _keeps_to(line: Line, starts: list[float]) -> bool:
    places = [_column(cell, starts) for cell in line.cells]
    within = all(
        cell.right < start
        for cell, n in zip(line.cells, places, strict=True)
        for start in starts[n + 1 : n + 2]
    )
    return within and len(set(places)) == len(places)


def _flows(column: list[Line]) -> bool:
    """Its sentences run on from line to line."""
    pairs = list(itertools.pairwise(line.text for line in column))
    runs_on = sum(
        not _ENDED.search(a) and (b[:1].islower() or not b[:1].isascii()) for a, b in pairs
    )
    is_wordy_enough = 2 * sum(_is_prose(line.cells[0]) for line in column) > len(column)
    return (
        is_wordy_enough
        and runs_on >= max(1, len(pairs) / 3)
        and any(re.search("[.。]", x.text) for x in column)
    )


def _blocks(lines: list[Line], body: int) -> Iterator[Block]:
    widths = sorted(line.cells[-1].right - line.cells[0].left for line in lines)
    at, prose = 0, list[Line]()
    while at < len(lines):
        if rows := _table_at(lines, at):
            yield from _prose(prose, body, widths[int(len(widths) * 0.8)])
            yield from _table(rows)
            prose = []
        else:
            prose.append(lines[at])
        at += len(rows) or 1
    yield from _prose(prose, body, widths[int(len(widths) * 0.8)])


def _table_at(lines: list[Line], at: int) -> list[Line]:
    """The lines of the table that begins here, also over the end of a page."""
    if len(lines[at].cells) < 2 or lines[at].cells[0].text.endswith((":", "：")):
        return []
    rows = [lines[at]]
    for line in itertools.islice(lines, at + 1, None):
        last = rows[-1]
        columns = _columns(rows[-30:] + rows[:2])
        is_apart = (
            line.page == last.page and not -line.size < last.bottom - line.bottom < 3.2 * line.size
        )
        fits = _placed(line, columns) is not None
        if len(line.cells) == 1:  # the second line of a cell, or prose again
            is_close = line.page == last.page and last.bottom - line.bottom < 1.35 * line.size
            is_apart = not (fits and is_close and len(rows) > 1)
        elif line.page != last.page:
            is_apart = not fits or (
                is_wordy([x.text for x in line.cells])
                and line.text not in (x.text for x in rows[:3])
                and not is_wordy([x.text for x in last.cells])
            )
        if is_apart:
            break
        rows.append(line)
    return rows if len(rows) > 1 else []


def _columns(lines: list[Line]) -> list[Cell]:
    """The extent of each, from the lines that have a cell in all."""
    most = max(len(line.cells) for line in lines)
    full = zip(*(line.cells for line in lines if len(line.cells) == most), strict=True)
    return [Cell("", min(x.left for x in cells), max(x.right for x in cells)) for cells in full]


def _placed(line: Line, columns: list[Cell]) -> list[str] | None:
    """Each cell in its column. None, if any could be in two or none."""
    cells = [""] * len(columns)
    for cell in line.cells:
        under = [
            n for n, x in enumerate(columns) if cell.left < x.right + 2 and x.left - 2 < cell.right
        ]
        if len(under) != 1 or cells[under[0]]:
            return None
        cells[under[0]] = cell.text
    return cells


def _table(lines: list[Line]) -> Iterator[Block]:
    columns, rows, doubtful = _columns(lines), list[TableRow](), list[Line]()
    pitch = sorted(a.bottom - b.bottom for a, b in itertools.pairwise(lines))[
        len(lines) * 3 // 4 - 1
    ]
    for before, line in zip([lines[0], *lines], lines, strict=False):
        cells = _placed(line, columns) or (_over(line, columns) if line is lines[0] else None)
        is_wrapped = cells and "" in cells and 0 < before.bottom - line.bottom < 0.85 * pitch
        if cells is None:
            doubtful.append(line)
        elif rows and (is_wrapped or len(line.cells) == 1):
            rows[-1].cells[:] = (
                f"{a} {b}".strip() for a, b in zip(rows[-1].cells, cells, strict=True)
            )
        else:
            rows.append(TableRow(line.page, cells))
    if describes_document(rows):
        yield from (replace(block, page=lines[0].page) for block in table_blocks(rows, ""))
    elif lines[0] in doubtful:  # without its header, no row can be labelled
        doubtful = lines
    else:
        yield from (
            replace(block, page=row.number) for row, block in labelled(rows, has_header=False)
        )
    yield from (
        Block("row", " | ".join(x.text for x in line.cells), page=line.page) for line in doubtful
    )


def _over(line: Line, columns: list[Cell]) -> list[str] | None:
    """An upper header: each label is centred over as many columns as the others are."""
    labels = [cell for cell in line.cells if cell.left > columns[0].right]
    span, rest = divmod(len(columns) - 1, len(labels) or len(columns))
    if rest or span < 2:
        return None
    for at, label in enumerate(labels):
        if (
            not columns[1 + at * span].left - 10
            < (label.left + label.right) / 2
            < columns[(at + 1) * span].right
        ):
            return None
    first = "".join(cell.text for cell in line.cells if cell not in labels)
    return [first, *(label.text for label in labels for _ in range(span))]


def _prose(lines: list[Line], body: int, width: float) -> Iterator[Block]:
    start = 0
    for at, line in enumerate(lines, 1):
        if at == len(lines) or _breaks(line, lines[at], width):
            text = "\n".join(each.text for each in lines[start:at])
            if line.size > 1.15 * body and len(text) < 150 and not _states_something(text):
                yield Block("heading", text, -line.size, page=line.page)
            else:
                yield Block(
                    "list" if LIST_MARKER.match(text) else "paragraph", text, page=line.page
                )
            start = at


def _states_something(text: str) -> bool:
    title = re.sub(r"^[\d.]+ ", "", text)
    return bool(_STATES.search(title)) or any(
        figure.unit for figure in figures(title) if not figure.doubtful
    )


def _breaks(line: Line, following: Line, width: float) -> bool:
    if line.page != following.page or LIST_MARKER.match(following.text):
        return True
    if following.text[:1].islower() or re.search(r"\w-$", line.text):  # the sentence goes on
        return False
    spaced = not 0 < line.bottom - following.bottom < 1.7 * line.size
    is_short = line.cells[-1].right - line.cells[0].left < 0.7 * width
    return spaced or abs(line.size - following.size) > 1 or is_short


def _unbroken(text: str, words: set[str]) -> str:
    """A hyphen at the end of a line stays, unless it only broke a word."""

    def joined(found: re.Match[str]) -> str:
        one, other = found.groups()
        whole, hyphenated = one + other, f"{one}-{other}"
        if "\xad" in found[0] or whole.lower() in words:
            return whole
        is_a_code = (
            not (one[1:].islower() or one.islower()) or not other.islower() or not whole.isalpha()
        )
        are_words = min(len(one), len(other)) > 3 and {one.lower(), other} <= words
        is_known = hyphenated.lower() in words or _KEEPS_ITS_HYPHEN.fullmatch(hyphenated.lower())
        return hyphenated if is_a_code or is_known or are_words else whole

    return _BROKEN.sub(joined, text).replace("\xad", "")


def _joined(blocks: list[Block]) -> list[Block]:
    """A sentence that runs over the end of a page stays whole, on the page where it began."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else block
        prose = last.kind in ("paragraph", "list") and block.kind == "paragraph"
        goes_on = block.text[:1].islower() or (len(last.text) > 25 and not block.text[:1].isascii())
        if prose and last.page != block.page and goes_on and not _ENDED.search(last.text):
            first, *rest = sentences(block.text)
            joined[-1] = replace(last, text=f"{last.text}\n{first.text}")
            joined += [replace(block, text=block.text[rest[0].start :])] if rest else []
        else:
            joined.append(block)
    return joined
