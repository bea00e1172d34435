"""What Word works out as it shows a document: inherited formatting, and automatic numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from evigate.sources.documents.readers.numbering import in_form
from evigate.text.signs import bullet

MAX_ANCESTORS = 10
_FONTS = f"{qn('w:rPr')}/{qn('w:rFonts')}"


def value_of(element: Any, *path: str) -> str | None:
    """None if there is no such property, and "" if it is there without a value."""
    found = element.find("/".join(map(qn, path)))
    return None if found is None else str(found.get(qn("w:val"), ""))


def _font_of(holder: Any) -> str | None:
    fonts = holder.find(_FONTS)
    return None if fonts is None else fonts.get(qn("w:ascii")) or fonts.get(qn("w:asciiTheme"))


class Styles:
    def __init__(self, root: Any) -> None:
        self.by_id = {style.get(qn("w:styleId")): style for style in root.iter(qn("w:style"))}

    def _chain(self, name: str | None) -> Iterator[Any]:
        for _ in range(MAX_ANCESTORS):
            if (style := self.by_id.get(name)) is None:
                return
            yield style
            name = value_of(style, "w:basedOn")

    def name_of(self, paragraph: Any) -> str:
        own = self._chain(value_of(paragraph, "w:pPr", "w:pStyle"))
        return next((value_of(style, "w:name") or "" for style in own), "")

    def of_paragraph(self, paragraph: Any, *path: str) -> str | None:
        holders = (paragraph, *self._chain(value_of(paragraph, "w:pPr", "w:pStyle")))
        return next(
            (x for x in (value_of(each, "w:pPr", *path) for each in holders) if x is not None), None
        )

    def of_run(self, run: Any, paragraph: Any, name: str) -> str | None:
        styles = (value_of(run, "w:rPr", "w:rStyle"), value_of(paragraph, "w:pPr", "w:pStyle"))
        holders = (run, *(style for each in styles if each for style in self._chain(each)))
        return next(
            (x for x in (value_of(each, "w:rPr", name) for each in holders) if x is not None), None
        )

    def font_of(self, run: Any, paragraph: Any) -> str | None:
        styles = (value_of(run, "w:rPr", "w:rStyle"), value_of(paragraph, "w:pPr", "w:pStyle"))
        holders = (run, *(style for name in styles if name for style in self._chain(name)))
        return next(filter(None, map(_font_of, holders)), None)

    def list_of(self, paragraph: Any) -> tuple[str | None, int]:
        """The list that a paragraph is in, and its level there."""
        level = self.of_paragraph(paragraph, "w:numPr", "w:ilvl")
        return self.of_paragraph(paragraph, "w:numPr", "w:numId"), min(8, int(level or 0))


class Numbering:
    def __init__(self, roots: list[Any]) -> None:
        self.lists = {x.get(qn("w:numId")): x for root in roots for x in root.iter(qn("w:num"))}
        self.schemes = {
            x.get(qn("w:abstractNumId")): x
            for root in roots
            for x in root.iter(qn("w:abstractNum"))
        }
        self.counts: dict[str | None, dict[int, int]] = {}  # lists of one scheme count on together
        self.begun: set[tuple[str | None, int]] = set()

    def next_marker(self, name: str | None, level: int) -> str:
        """Such as "3.2" or "(b)". A bullet is "-", and a paragraph in no list has none."""
        if (own := self.lists.get(name)) is None:
            return ""
        scheme = value_of(own, "w:abstractNumId")
        holders = [*self.schemes.get(scheme, ()), *own.iter(qn("w:lvl"))]
        levels = {int(x.get(qn("w:ilvl"))): x for x in holders if x.tag == qn("w:lvl")}
        if level not in levels:
            return "-"
        if value_of(levels[level], "w:numFmt") == "bullet":
            return bullet(value_of(levels[level], "w:lvlText") or "", _font_of(levels[level]))

        def start(at: int) -> int:
            return int(value_of(levels[at], "w:start") or 1) if at in levels else 1

        counts = {at: n for at, n in self.counts.get(scheme, {}).items() if at <= level}
        counts[level] = counts.get(level, start(level) - 1) + 1
        for override in own.iter(qn("w:lvlOverride")) if (name, level) not in self.begun else ():
            if override.get(qn("w:ilvl")) == str(level) and (
                first := value_of(override, "w:startOverride")
            ):
                counts[level] = int(first)
        self.counts[scheme] = counts
        self.begun.add((name, level))

        def written(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            is_legal = value_of(levels[level], "w:isLgl") is not None or at not in levels
            return in_form(
                counts.get(at, start(at)),
                "" if is_legal else value_of(levels[at], "w:numFmt") or "",
            )

        return re.sub(r"%([1-9])", written, value_of(levels[level], "w:lvlText") or "")
