"""PDF. The file has only positioned characters, so structure is read from size and spacing."""

from __future__ import annotations

import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evigate.sources.documents.document import Block, Document, Unreadable, merge_lists, row_text
from evigate.sources.documents.readers.header import with_header
from evigate.text.sentences import LIST_MARKER, sentences

MAX_PAGES = 3000
_ENDED = re.compile(r"[.!?:。！？：][\"”’)）]?$")
_BULLET = re.compile("^[\uf0b7\uf0a7●○■◦•] *")
_pdfium = threading.Lock()  # the library is not thread-safe


class Line(NamedTuple):
    page: int
    cells: list[str]  # more than one where wide gaps divide it
    size: int
    bottom: float
    right: float

    @property
    def text(self) -> str:
        return " ".join(self.cells)


def read(content: bytes) -> Document:
    with _pdfium:
        pages, scanned = _pages(content)
    if not any(pages):
        raise Unreadable("it has no text, and may be a scan; run OCR on it")
    lines = _without_furniture(pages)
    weights: Counter[int] = Counter()
    for line in lines:
        weights[line.size] += len(line.text)
    document = with_header(merge_lists(_joined(list(_blocks(lines, weights.most_common(1)[0][0])))))
    if scanned:
        listed = ", ".join(map(str, scanned[:10])) + ("…" if len(scanned) > 10 else "")
        document.unread = f"these pages are images without text: {listed}; run OCR on it"
    return document


def _pages(content: bytes) -> tuple[list[list[Line]], list[int]]:
    try:
        file = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise Unreadable("it is encrypted; save a copy without a password") from None
        raise Unreadable("it is corrupt, or not a PDF") from None
    pages, scanned = [], []
    with closing(file):
        if len(file) > MAX_PAGES:
            raise Unreadable(f"it has over {MAX_PAGES:,} pages; split it")
        for number, page in enumerate(file, 1):
            with closing(page), closing(page.get_textpage()) as text:
                pages.append(list(_lines(text, number)))
                if not pages[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
    return pages, scanned


def _lines(page: Any, number: int) -> Iterator[Line]:
    codes = (raw.FPDFText_GetUnicode(page, at) for at in range(page.count_chars()))
    text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    for line in re.finditer(r"\S[^\r\n]*", text):
        cells: list[str] = []
        right = 0.0
        for word in re.compile(r"\S+").finditer(text, *line.span()):
            left, bottom, _, top = page.get_charbox(word.start(), loose=True)
            if not cells or (left - right > 1.2 * (top - bottom) and not _is_marker(cells[-1])):
                cells.append(word[0])
            else:
                cells[-1] += f" {word[0]}"
            right = page.get_charbox(word.end() - 1, loose=True)[2]
        # PDFium joins a word that was hyphenated at the end of a line, and marks the place.
        cells = [_BULLET.sub("- ", re.sub("[\x02\ufffe\xad]", "", cell)) for cell in cells]
        yield Line(number, cells, round(top - bottom), bottom, right)


def _is_marker(text: str) -> bool:
    return bool(_BULLET.fullmatch(text) or LIST_MARKER.fullmatch(f"{text} "))


def _without_furniture(pages: list[list[Line]]) -> list[Line]:
    """Running heads are kept once, since they may say "Draft". Page numbers go."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(rf"\b{line.page}\b", "#", line.text), round(line.bottom / 5)

    edges = Counter(shape(line) for page in pages for line in page[:1] + page[1:][-1:])
    kept = []
    for page in pages:
        for line in page:
            repeats = edges[shape(line)] >= max(2, len(pages) / 2) and len(pages) > 1
            if not (repeats and (line.page > 1 or "#" in shape(line)[0])):
                kept.append(line)
    return kept or [line for page in pages for line in page]


def _blocks(lines: list[Line], body: int) -> Iterator[Block]:
    margin = sorted(line.right for line in lines)[int(len(lines) * 0.9)]
    for columns, run in itertools.groupby(lines, lambda line: len(line.cells)):
        group = list(run)
        if columns > 1 and len(group) > 1 and not group[0].cells[0].endswith((":", "：")):
            yield from (
                Block("row", row_text(group[0].cells, x.cells), page=x.page) for x in group[1:]
            )
            continue
        start = 0
        for at, line in enumerate(group, 1):
            if at == len(group) or _breaks(line, group[at], margin):
                text = "\n".join(each.text for each in group[start:at])
                if line.size > 1.15 * body and len(text) < 150:
                    yield Block("heading", text, -line.size)
                else:
                    yield Block(
                        "list" if LIST_MARKER.match(text) else "paragraph", text, page=line.page
                    )
                start = at


def _breaks(line: Line, following: Line, margin: float) -> bool:
    if line.page != following.page or LIST_MARKER.match(following.text):
        return True
    if following.text[:1].islower():  # whatever the layout, the sentence goes on
        return False
    spaced = not 0 < line.bottom - following.bottom < 1.7 * line.size
    return spaced or abs(line.size - following.size) > 1 or line.right < 0.7 * margin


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
