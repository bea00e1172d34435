"""PDF: the lines of each page, from its positioned characters.

pdfplumber was tried, and reads two columns across as this did.
"""

from __future__ import annotations

import itertools
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evigate.sources.documents.document import Document, Unreadable
from evigate.sources.documents.readers import scans
from evigate.sources.documents.readers.pages import Cell, Line, document_of
from evigate.text.script import HAN, raised
from evigate.text.sentences import LIST_MARKER

MAX_PAGES = 3000
OCR_PIXELS = 2000  # along a page's longer side
_BULLET = re.compile("^[\uf0b7\uf0a7●○■◦•] *")
_SPACED = re.compile(f"(?<=[{HAN}，。、；：！？（）《》“”]) (?=[{HAN}，。、；：！？（）《》“”])")
_pdfium = threading.Lock()  # the library is not thread-safe

Box = tuple[float, float, float, float]  # left, bottom, right, top


class Character(NamedTuple):
    text: str
    left: float
    bottom: float
    right: float
    top: float
    after_space: bool

    @property
    def size(self) -> float:
        return self.top - self.bottom


def read(content: bytes) -> Document:
    with _pdfium:
        pages, slanted, scanned = _pages(content)
    remedy = (
        f"over {scans.MAX_PAGES} are not read; split it" if scans.is_available() else scans.REMEDY
    )
    if not any(pages):
        raise Unreadable(
            f"it has no text, and may be a scan, which needs OCR; {remedy}"
            if scanned
            else "it has no text"
        )
    document = document_of(pages)
    document.margins = {"a watermark": "\n".join(slanted[:2])} | document.margins
    if scanned:
        listed = ", ".join(map(str, scanned[:10])) + ("…" if len(scanned) > 10 else "")
        document.unread = f"these pages are images without text: {listed}. They need OCR; {remedy}"
    return document


def _pages(content: bytes) -> tuple[list[list[Line]], list[str], list[int]]:
    """The lines of each page, its slanted text, and the pages that are pictures and were not read."""
    try:
        file = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise Unreadable("it is encrypted; save a copy without a password") from None
        raise Unreadable("it is corrupt, or not a PDF") from None
    pages, slanted, scanned, by_ocr = [], [], [], 0
    with closing(file):
        if len(file) > MAX_PAGES:
            raise Unreadable(f"it has over {MAX_PAGES:,} pages; split it")
        for number, page in enumerate(file, 1):
            with closing(page), closing(page.get_textpage()) as text:
                characters, mark = _characters(text, list(_strokes(page)))
                pages.append([_line(run, number) for run in _runs(characters)])
                slanted.append(mark)
                if len(characters) < 20 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    if scans.is_available() and (by_ocr := by_ocr + 1) <= scans.MAX_PAGES:
                        picture = page.render(scale=OCR_PIXELS / max(page.get_size())).to_pil()
                        pages[-1] = list(scans.lines_of(picture, number)) or pages[-1]
                    else:
                        scanned.append(number)
    return pages, slanted, scanned


def _strokes(page: Any) -> Iterator[Box]:
    """Thin level lines, any of which may strike out the text that it crosses."""
    for path in itertools.islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1), 2000):
        left, bottom, right, top = path.get_bounds()
        if top - bottom < 3 < right - left:
            yield left, bottom, right, top
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        note, box = raw.FPDFPage_GetAnnot(page, at), raw.FS_RECTF()
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT and raw.FPDFAnnot_GetRect(
            note, box
        ):
            yield box.left, box.bottom, box.right, box.top
        raw.FPDFPage_CloseAnnot(note)


def _characters(page: Any, strokes: list[Box]) -> tuple[list[Character], str]:
    found, slanted, after_space = list[Character](), list[str](), False
    for at in range(page.count_chars()):
        code = raw.FPDFText_GetUnicode(page, at)
        # PDFium marks a hyphen at the end of a line with a code of its own.
        text = "-" if code in (2, 0xFFFE) else chr(code) if 0 < code < 0x110000 else " "
        if text.isspace():
            after_space = True
            slanted += [" "] * (slanted[-1:] not in ([], [" "]))
            continue
        if abs(math.sin(2 * raw.FPDFText_GetCharAngle(page, at))) > 0.4:
            slanted.append(text)
            continue
        left, bottom, right, top = page.get_charbox(at, loose=True)
        character = Character(text, left, bottom, right, top, after_space)
        after_space = any(_crosses(stroke, character) for stroke in strokes)
        found += [] if after_space else [character]
    return found, "".join(slanted)


def _crosses(stroke: Box, character: Character) -> bool:
    left, bottom, right, top = stroke
    height = ((bottom + top) / 2 - character.bottom) / (character.size or 1)
    return 0.33 < height < 0.68 and left <= (character.left + character.right) / 2 <= right


def _runs(characters: list[Character]) -> Iterator[list[Character]]:
    """Those that follow each other on one line."""
    run: list[Character] = []
    for each in characters:
        last = run[-1] if run else each
        shared = min(each.top, last.top) - max(each.bottom, last.bottom)
        if run and (shared < 0.4 * min(each.size, last.size) or each.right < last.left - last.size):
            yield run
            run = []
        run.append(each)
    if run:
        yield run


def _line(run: list[Character], page: int) -> Line:
    usual = sorted(run, key=lambda character: character.size)[len(run) * 2 // 3]
    groups: list[list[Character]] = [[]]
    for before, each in zip([run[0], *run], run, strict=False):
        if each.left - before.right > 1.2 * usual.size and not _is_marker(_text(groups[-1], usual)):
            groups.append([])
        groups[-1].append(each)
    cells = [Cell(_BULLET.sub("- ", _text(x, usual)), x[0].left, x[-1].right) for x in groups if x]
    return Line(page, cells, round(usual.size), usual.bottom)


def _text(characters: list[Character], usual: Character) -> str:
    def is_raised(character: Character) -> bool:
        return (
            character.bottom > usual.bottom + 0.25 * usual.size
            and character.size < 0.95 * usual.size
        )

    parts = []
    for high, group in itertools.groupby(characters, is_raised):
        text = "".join(" " * each.after_space + each.text for each in group)
        parts.append(raised(text.strip()) if high else text)
    return _SPACED.sub("", "".join(parts)).strip()


def _is_marker(text: str) -> bool:
    return bool(
        _BULLET.fullmatch(text)
        or LIST_MARKER.fullmatch(f"{text} ")
        or re.fullmatch(r"\d+(?:\.\d+)+\.", text)
    )
