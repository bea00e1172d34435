"""Pictures of pages, read by OCR. Its text can be wrong, so each citation says where it is from."""

from __future__ import annotations

import functools
import importlib.util
import io
import threading
from collections.abc import Iterator
from typing import Any

from evigate.sources.documents.document import Document, Unreadable
from evigate.sources.documents.readers.pages import Cell, Line, document_of

MAX_PAGES = 200
REMEDY = 'run: pip install ".[ocr]"'
POINTS = 800  # the height of a page, as a PDF would have it
_engine_lock = threading.Lock()


def is_available() -> bool:
    return importlib.util.find_spec("rapidocr") is not None


def read(content: bytes) -> Document:
    if not is_available():
        raise Unreadable(f"it is a picture, which only OCR can read; {REMEDY}")
    from PIL import Image, ImageOps, ImageSequence

    with Image.open(io.BytesIO(content)) as file:
        if getattr(file, "n_frames", 1) > MAX_PAGES:
            raise Unreadable(f"it has over {MAX_PAGES} pages; split it")
        frames = enumerate(ImageSequence.Iterator(file), 1)
        pages = [list(lines_of(ImageOps.exif_transpose(frame), number)) for number, frame in frames]
    return document_of(pages) if any(pages) else Document([])


@functools.cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def lines_of(image: Any, page: int) -> Iterator[Line]:
    with _engine_lock:
        found = _engine()(image.convert("RGB"))
    scale, row = POINTS / image.height, list[tuple[float, float, Cell]]()
    boxes = (
        sorted(zip(found.boxes, found.txts, strict=True), key=lambda x: x[0][:, 1].mean())
        if found.txts
        else []
    )
    heights = sorted(scale * (box[3, 1] - box[0, 1]) for box, _ in boxes)
    for box, text in boxes:
        left, top, right, bottom = (scale * float(x) for x in (*box.min(axis=0), *box.max(axis=0)))
        if row and (top + bottom) / 2 > row[0][1]:
            yield _line(row, page, heights[len(heights) // 2])
            row = []
        row.append((top, bottom, Cell(text, left, right)))
    if row:
        yield _line(row, page, heights[len(heights) // 2])


def _line(row: list[tuple[float, float, Cell]], page: int, usual: float) -> Line:
    """A box's height is too rough to tell sizes apart, short of a title's."""
    top, bottom, _ = row[0]
    size = bottom - top if bottom - top > 1.5 * usual else usual
    cells = sorted((cell for _, _, cell in row), key=lambda cell: cell.left)
    return Line(page, cells, round(size), POINTS - bottom, by_ocr=True)
