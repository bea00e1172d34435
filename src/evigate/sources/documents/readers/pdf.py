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
MAX_LINES_IN_CELL = 8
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
                drawn = _drawn(page)
                characters, mark = _characters(text, list(_strokes(page, drawn)))
                rules = [box for box in drawn if box[2] - box[0] < 3 < box[3] - box[1]]
                pages.append([_line(run, number, rules) for run in _runs(characters)])
                slanted.append(mark)
                if len(characters) < 20 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    if scans.is_available() and (by_ocr := by_ocr + 1) <= scans.MAX_PAGES:
                        picture = page.render(scale=OCR_PIXELS / max(page.get_size())).to_pil()
                        pages[-1] = list(scans.lines_of(picture, number)) or pages[-1]
                    else:
                        scanned.append(number)
    return pages, slanted, scanned


def _drawn(page: Any) -> list[Box]:
    paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1)
    return [path.get_bounds() for path in itertools.islice(paths, 2000)]


def _strokes(page: Any, drawn: list[Box]) -> Iterator[Box]:
    """Thin level lines, any of which may strike out the text that it crosses."""
    for left, bottom, right, top in drawn:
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
        touches = found and abs(left - found[-1].right) < 0.02 * (top - bottom)
        character = Character(text, left, bottom, right, top, after_space and not touches)
        after_space = any(_crosses(stroke, character) for stroke in strokes)
        found += [] if after_space else [character]
    return found, "".join(slanted)


def _crosses(stroke: Box, character: Character) -> bool:
    left, bottom, right, top = stroke
    height = ((bottom + top) / 2 - character.bottom) / (character.size or 1)
    return 0.33 < height < 0.68 and left <= (character.left + character.right) / 2 <= right


def _runs(characters: list[Character]) -> list[list[Character]]:
    """Those on one line. A table's row is taken up again after a cell of several lines."""
    runs: list[list[Character]] = []
    run: list[Character] = []
    for each in characters:
        if not (run and _is_level(run[-1], each) and each.right >= run[-1].left - run[-1].size):
            if not (run := _row_beside(each, runs[-MAX_LINES_IN_CELL:])):
                runs.append(run)
            each = each._replace(after_space=True)
        run.append(each)
    return runs


def _row_beside(character: Character, recent: list[list[Character]]) -> list[Character]:
    for at, run in enumerate(recent):
        if _is_level(run[-1], character) and run[-1].right < character.left:
            passed = "".join(x.text for line in recent[at:] for x in line)
            is_a_column_of_prose = len(passed) > 100 and re.search("[.。]", passed)
            return [] if is_a_column_of_prose else run
    return []


def _is_level(one: Character, other: Character) -> bool:
    shared = min(one.top, other.top) - max(one.bottom, other.bottom)
    return shared >= 0.4 * min(one.size, other.size)


def _line(run: list[Character], page: int, rules: list[Box]) -> Line:
    usual = sorted(run, key=lambda character: character.size)[len(run) * 2 // 3]
    borders = [left for left, bottom, _, top in rules if bottom < usual.bottom + 2 < top]
    spaces = [b.left - a.right for a, b in itertools.pairwise(run) if b.after_space]
    # Justified text has wide spaces too, but then all of them are wide.
    wide = usual.size * (0.8 if min(spaces, default=usual.size) < 0.35 * usual.size else 1.2)
    groups: list[list[Character]] = [[]]
    for before, each in zip([run[0], *run], run, strict=False):
        is_ruled_off = each.after_space and any(before.right < x < each.left for x in borders)
        is_apart = each.left - before.right > wide and not _is_marker(_text(groups[-1], usual))
        if is_ruled_off or is_apart:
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
