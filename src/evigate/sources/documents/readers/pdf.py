"""PDF: the lines of each page, from its positioned characters.

pdfplumber was tried, and reads two columns across as this did.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evigate.sources.documents.document import Block, Document, Unreadable
from evigate.sources.documents.readers import scans
from evigate.sources.documents.readers.pages import Cell, Line, document_of
from evigate.sources.documents.readers.pdf_overlays import Box, Overlay, has_a_figure, overlays_of
from evigate.text.script import HAN, raised
from evigate.text.sentences import LIST_MARKER
from evigate.text.signs import in_font
from evigate.text.unread import mark

MAX_PAGES = 3000
MAX_LINES_IN_CELL = 8
OCR_PIXELS = 2000  # along a page's longer side
_BULLET = re.compile("^[\uf0b7\uf0a7●○■▪◦•➢❖] *")
_SPACED = re.compile(f"(?<=[{HAN}，。、；：！？（）《》“”]) (?=[{HAN}，。、；：！？（）《》“”])")
_pdfium = threading.Lock()  # the library is not thread-safe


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


@dataclass
class _Pages:
    lines: list[list[Line]] = field(default_factory=list)
    slanted: list[str] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)  # those that are pictures, and were not read
    marks: list[Block] = field(default_factory=list)  # for what stands in no line
    by_ocr: int = 0


def read(content: bytes) -> Document:
    with _pdfium:
        found = _pages(content)
    pages, slanted, scanned = found.lines, found.slanted, found.scanned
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
    for marked in found.marks:
        earlier = (
            at
            for at, block in enumerate(document.blocks, 1)
            if 0 < (block.page or 0) <= (marked.page or 0)
        )
        document.blocks.insert(max(earlier, default=0), marked)
    document.margins = {"a watermark": "\n".join(slanted[:2])} | document.margins
    if scanned:
        listed = ", ".join(map(str, scanned[:10])) + ("…" if len(scanned) > 10 else "")
        document.unread = f"these pages are images without text: {listed}. They need OCR; {remedy}"
    return document


def _pages(content: bytes) -> _Pages:
    try:
        file = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise Unreadable("it is encrypted; save a copy without a password") from None
        raise Unreadable("it is corrupt, or not a PDF") from None
    pages = _Pages()
    with closing(file):
        if len(file) > MAX_PAGES:
            raise Unreadable(f"it has over {MAX_PAGES:,} pages; split it")
        file.init_forms()
        for number in range(1, len(file) + 1):
            try:
                with closing(file[number - 1]) as page:
                    pages.lines.append(_lines_of(page, number, pages))
            except pdfium.PdfiumError:
                pages.lines.append([])
                pages.marks.append(Block("paragraph", mark("damaged page"), page=number))
    return pages


def _lines_of(page: Any, number: int, pages: _Pages) -> list[Line]:
    drawn = _drawn(page)
    with closing(page.get_textpage()) as text:
        characters, slanted = _characters(text, list(_strokes(page, drawn)))
    pages.slanted.append(slanted)
    if len(characters) < 20 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
        pages.by_ocr += 1
        if scans.is_available() and pages.by_ocr <= scans.MAX_PAGES:
            picture = page.render(scale=OCR_PIXELS / max(page.get_size())).to_pil()
            if recognised := list(scans.lines_of(picture, number)):
                return recognised
        else:
            pages.scanned.append(number)
    if has_a_figure(page) and number not in pages.scanned:
        pages.marks.append(Block("paragraph", mark("picture"), page=number))
    runs = functools.reduce(_with_overlay, overlays_of(page), _runs(characters))
    rules = [box for box in drawn if box[2] - box[0] < 3 < box[3] - box[1]]
    return [_line(run, number, rules) for run in runs]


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
        text = "-" if code in (2, 0xFFFE) else chr(code) if 0 < code < 0x110000 else "\ufffd"
        if text < " " and not text.isspace():  # the font does not say which character it draws
            text = "\ufffd"
        elif "\uf000" <= text <= "\uf0ff":
            text = in_font(text, _font_at(page, at))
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


def _font_at(page: Any, at: int) -> str:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(page, at, name, len(name), None)
    return name.value.decode(errors="replace")


def _with_overlay(runs: list[list[Character]], overlay: Overlay) -> list[list[Character]]:
    """Put it in the line that it is level with, or else in a line of its own."""
    left, bottom, right, top = overlay.box
    whole = Character(overlay.text, left, bottom, right, top, after_space=True)
    level = [run for run in runs if _is_level(run[0], whole)]
    if not level:
        size = min(whole.size, min((run[0].size for run in runs), default=whole.size))
        above = (at for at, run in enumerate(runs, 1) if run[0].bottom > bottom)
        at = max(above, default=0)
        return [*runs[:at], [whole._replace(bottom=top - size)], *runs[at:]]
    run = min(
        level, key=lambda run: (max(run[0].left - right, left - run[-1].right, 0), -run[0].top)
    )
    # A field is often laid over a row of underscores.
    run[:] = [
        sign for sign in run if not (sign.text in "_…" and left - 2 <= sign.left <= right)
    ] or run
    before = [character for character in run if character.left < left]
    after = [
        x._replace(after_space=x.after_space or not at) for at, x in enumerate(run[len(before) :])
    ]
    end = min(right, after[0].left) if after else right
    run[:] = [*before, whole._replace(bottom=run[0].bottom, top=run[0].top, right=end), *after]
    return runs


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
