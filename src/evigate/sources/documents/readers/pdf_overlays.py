"""What lies on a PDF's page apart from its text: filled fields, typed notes, stamps and pictures."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from evigate.text.unread import mark

Box = tuple[float, float, float, float]  # left, bottom, right, top
LARGEST_ICON = 24  # points
_DRAWN_BY_HAND = {raw.FPDF_ANNOT_STAMP: "stamp", raw.FPDF_ANNOT_INK: "handwriting"}
_BOXES = raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON
_WITHOUT_A_VALUE = raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE


class Overlay(NamedTuple):
    text: str
    box: Box


def overlays_of(page: Any) -> Iterator[Overlay]:
    """Give those that belong in a line of text."""
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        note, box = raw.FPDFPage_GetAnnot(page, at), raw.FS_RECTF()
        is_hidden = raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        text = "" if is_hidden else " ".join(_text_of(page.pdf.formenv, note).split())
        raw.FPDFAnnot_GetRect(note, box)
        raw.FPDFPage_CloseAnnot(note)
        (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
        yield from [Overlay(text, (left, bottom, right, top))] if text else []
    for left, bottom, right, top in _pictures(page):
        if 3 < top - bottom <= LARGEST_ICON and right - left > 3:
            yield Overlay(mark("picture"), (left, bottom, right, top))


def has_a_figure(page: Any) -> bool:
    """Tell whether it has a picture that is neither an icon nor the whole page's background."""
    width, height = page.get_size()
    sizes = ((right - left, top - bottom) for left, bottom, right, top in _pictures(page))
    return any(
        down > LARGEST_ICON and across * down < 0.8 * width * height for across, down in sizes
    )


def _pictures(page: Any) -> Iterator[Box]:
    """A picture inside a form has its place in that form's terms."""
    for picture in itertools.islice(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), 500):
        box, holder = picture.get_bounds(), picture.container
        while holder is not None:
            box, holder = holder.get_matrix().on_rect(*box), holder.container
        yield box


def _text_of(form: Any, note: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(note)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return mark(_DRAWN_BY_HAND[subtype]) if subtype in _DRAWN_BY_HAND else ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, note) if form else -1
    if kind in _BOXES:
        return "☑" if raw.FPDFAnnot_IsChecked(form, note) else "☐"
    if kind < 0:
        return _string(raw.FPDFAnnot_GetStringValue, note, b"V") or mark("form field")
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, note) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if kind in _WITHOUT_A_VALUE or (is_secret and kind == raw.FPDF_FORMFIELD_TEXTFIELD):
        return ""
    chosen = (  # a list shows an option's label, and stores its code
        _string(raw.FPDFAnnot_GetOptionLabel, form, note, at)
        for at in range(raw.FPDFAnnot_GetOptionCount(form, note))
        if raw.FPDFAnnot_IsOptionSelected(form, note, at)
    )
    return ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, note)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[: max(0, size - 2)].decode("utf-16-le", errors="replace")
