"""The text of one paragraph of Word's. Whatever in it is not understood leaves a mark."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from evigate.sources.documents.readers.equations import kept_apart, office_equation
from evigate.sources.documents.readers.word_styles import Styles, value_of
from evigate.text.script import lowered, raised
from evigate.text.signs import in_font
from evigate.text.unread import mark

_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_EMOJI = "{http://schemas.microsoft.com/office/word/2015/wordml/symex}"
_SIGNS = {qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOTES = {qn("w:footnoteReference"): "footnotes", qn("w:endnoteReference"): "endnotes"}
_EQUATIONS = qn("m:oMath"), qn("m:oMathPara")
_DRAWN = qn("w:drawing"), qn("w:pict"), qn("w:object"), f"{_COMPATIBILITY}AlternateContent"
_UNSEEN = qn("w:del"), qn("w:moveFrom"), qn("w:rt"), f"{_COMPATIBILITY}Fallback"  # a second copy
_WITHOUT_CONTENT = {
    qn(f"w:{name}")
    for name in (
        "rPr", "softHyphen", "lastRenderedPageBreak", "delText", "delInstrText", "commentReference",
        "annotationRef", "footnoteRef", "endnoteRef", "separator", "continuationSeparator", "pgNum",
    )
}  # fmt: skip
_DRAWS_ITSELF = re.compile(r"(?i)\s*(?:EQ|SYMBOL)\b")  # a field that stores no result
_OFF = (None, "0", "false", "off")


def within(element: Any, *tags: str) -> Iterator[Any]:
    """Give the nearest descendants with these tags, through any content control or tracked insertion."""
    for child in element:
        if child.tag in tags:
            yield child
        elif _is_shown(child):
            yield from within(child, *tags)


def _is_shown(element: Any) -> bool:
    """A control that nobody has filled in says "Click here to enter text"."""
    prompt = f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}"
    return element.tag not in _UNSEEN and (
        element.tag != qn("w:sdt") or element.find(prompt) is None
    )


def _name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class ParagraphReader:
    """`asides` gathers what waits for its paragraph to end: notes, text boxes and floating pictures."""

    def __init__(self, styles: Styles, roots: dict[str, list[Any]]) -> None:
        self.styles, self.tab = styles, " "
        self.asides: list[tuple[str, Any]] = []  # a label, an element, or both
        self._numbers = itertools.count(1)
        self._notes = {
            (kind, note.get(qn("w:id"))): note
            for kind in _NOTES.values()
            for root in roots[kind]
            for note in root
        }

    def text(self, paragraph: Any) -> str:
        parts = []
        for position, group in itertools.groupby(
            self._pieces(paragraph, paragraph), lambda p: p[0]
        ):
            text = "".join(text for _, text in group)
            parts.append({"superscript": raised, "subscript": lowered}.get(position, str)(text))
        return re.sub(r"  +", " ", kept_apart("".join(parts))).strip()

    def _pieces(self, element: Any, paragraph: Any) -> Iterator[tuple[str, str]]:
        """Give each piece of text with its height on the line."""
        for child in element:
            if child.tag == qn("w:r"):
                if self._is_seen(child, paragraph):
                    yield self._position(child, paragraph), self._run(child, paragraph)
            elif child.tag in _EQUATIONS:
                yield "", office_equation(child)
            elif _name_of(child).endswith("Pr") or not isinstance(child.tag, str):
                continue
            elif _DRAWS_ITSELF.match(child.get(qn("w:instr"), "")) and not len(child):
                yield "", mark("field")
            elif _is_shown(child):
                yield from [("", mark(_name_of(child)))] * bool((child.text or "").strip())
                yield from self._pieces(child, paragraph)

    def _position(self, run: Any, paragraph: Any) -> str:
        """A few characters that are moved off the line by hand count as raised or lowered too."""
        if any(child.tag in _NOTES for child in run):
            return ""
        moved = re.fullmatch(r"(-?)[1-9][\d.]*(?:pt)?", value_of(run, "w:rPr", "w:position") or "")
        if moved and len(run.findtext(qn("w:t")) or "") <= 3:
            return "subscript" if moved[1] else "superscript"
        return self.styles.of_run(run, paragraph, "w:vertAlign") or ""

    def _is_seen(self, run: Any, paragraph: Any) -> bool:
        hiding = "w:vanish", "w:strike", "w:dstrike"
        return all(self.styles.of_run(run, paragraph, name) in _OFF for name in hiding)

    def _run(self, run: Any, paragraph: Any) -> str:
        return "".join(self._content(child, run, paragraph) for child in run)

    def _content(self, child: Any, run: Any, paragraph: Any) -> str:
        if child.tag == qn("w:t"):
            return in_font(child.text or "", self.styles.font_of(run, paragraph))
        if child.tag in _WITHOUT_CONTENT or not isinstance(child.tag, str):
            return ""
        if child.tag in (qn("w:tab"), qn("w:ptab")):
            return self.tab
        if child.tag == qn("w:sym"):
            return _symbol(child)
        if child.tag == qn("w:instrText"):
            return mark("field") if _DRAWS_ITSELF.match(child.text or "") else ""
        if child.tag == qn("w:fldChar"):
            return _form_field(child)
        if child.tag == qn("w:ruby"):
            return "".join(text for _, text in self._pieces(child, paragraph))
        if child.tag in _NOTES:
            # Each is taken once, so a note that cites itself goes no further.
            note = self._notes.pop((_NOTES[child.tag], child.get(qn("w:id"))), None)
            label = f"[{next(self._numbers)}]"
            self.asides += [(label, note)] if note is not None else []
            return f" {label}"
        if child.tag in _DRAWN:
            return self._drawing(child)
        return _SIGNS.get(child.tag) or mark(_name_of(child))

    def _drawing(self, drawing: Any) -> str:
        for emoji in within(drawing, f"{_EMOJI}symEx"):
            return chr(int(emoji.get(f"{_EMOJI}char"), 16))
        boxes = list(within(drawing, qn("w:txbxContent")))
        self.asides += (("", box) for box in boxes)
        names = set(map(_name_of, drawing.iter()))
        kinds = {"chart": "chart", "relIds": "diagram", "OLEObject": "embedded object"}
        kinds |= dict.fromkeys(("pic", "blip", "imagedata"), "picture") | {"textpath": "word art"}
        kind = next((kind for name, kind in kinds.items() if name in names), None)
        floats = "anchor" in names or any(
            "position:absolute" in shape.get("style", "") for shape in drawing.iter("{*}*")
        )
        is_a_rule = any(
            key.endswith("}hr") for shape in drawing.iter("{*}rect") for key in shape.attrib
        )
        if floats:
            self.asides += [(mark(kind), None)] if kind else []
        return "" if floats or is_a_rule or (boxes and not kind) else mark(kind or "drawing")


def _symbol(element: Any) -> str:
    code = element.get(qn("w:char"), "")
    if not re.fullmatch(r"[\da-fA-F]{1,4}", code) or 0xD800 <= int(code, 16) < 0xE000:
        return mark("sign")
    return in_font(chr(int(code, 16)), element.get(qn("w:font")))


def _form_field(start: Any) -> str:
    """A tick box or a drop-down list of the older kind keeps its state here, and shows no text."""
    for box in start.iter(qn("w:checkBox")):
        state = value_of(box, "w:checked")
        return "☐" if (value_of(box, "w:default") if state is None else state) in _OFF else "☑"
    for listed in start.iter(qn("w:ddList")):
        entries = [str(entry.get(qn("w:val"))) for entry in listed.iter(qn("w:listEntry"))]
        chosen = int(value_of(listed, "w:result") or value_of(listed, "w:default") or 0)
        return "".join(entries[chosen : chosen + 1])
    return ""
