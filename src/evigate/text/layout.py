"""A reply in Markdown as sentences that know their place, so that some can be taken out cleanly."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from evigate.text.sentences import LIST_MARKER, sentences

Kind = Literal["heading", "item", "header", "row", "code", "text", "blank"]

_HEADING = re.compile(r" {0,3}(#{1,6}) +")
_RULE = re.compile(r"[ \t|:*_-]*")  # also the line under a table's header
_LINE = re.compile(r"(?ms:^[ \t]*```.*?(?:^[ \t]*```[ \t]*$|\Z))\n?|.*\n|.+")
_MARKS = re.compile(
    r"(?<![\d*])\*++|\*++(?!\d)|`+|(?<!\w)__?|__?(?!\w)|~~| ?\[\d{1,2}(?:, ?\d{1,2})*\](?!\()|^> ?"
)
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\(([^)\s]{1,2000})\)")
_EMPHASIS = re.compile(r"\*\*|__")


@dataclass(eq=False)
class Line:
    start: int
    end: int
    kind: Kind
    depth: int = 0  # an item's indent, or a heading's level
    leads: bool = False  # it only introduces what stands under it
    parent: Line | None = None

    @property
    def ancestors(self) -> list[Line]:
        return [self.parent, *self.parent.ancestors] if self.parent else []


@dataclass(eq=False)
class Piece:
    """A sentence, a table's row or a block of code. `text` is without Markdown's marks."""

    start: int
    end: int
    text: str
    line: Line


class Layout:
    MAX_DEPTH = 12

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, list[Line]()
        self.pieces: list[Piece] = []
        for found in _LINE.finditer(text):
            line = self._line(found)
            self.lines.append(line)
            self.pieces += (x for x in self._pieces(line) if re.search(r"\w", x.text))

    def _line(self, found: re.Match[str]) -> Line:
        raw, line = found[0].rstrip(), Line(found.start(), found.end(), "text")
        line.depth = len(raw) - len(raw.lstrip())
        if raw.lstrip().startswith("```"):
            line.kind = "code"
        elif heading := _HEADING.match(raw):
            line.kind, line.depth = "heading", len(heading[1])
        elif raw.lstrip().startswith("|"):
            follows = self.lines and self.lines[-1].kind in ("header", "row")
            line.kind = "row" if follows else "header"
        elif _RULE.fullmatch(raw):
            line.kind = "blank"
        elif marker := LIST_MARKER.match(raw):  # bullets may stand flush under a numbered item
            line.kind, line.depth = "item", 2 * line.depth + (not re.search(r"\d", marker[0]))
        is_title = re.fullmatch(r"\*\*[^*.。]+\*\*", raw.strip())
        line.leads = line.kind in ("heading", "header") or bool(is_title)
        line.leads |= raw.rstrip("* ").endswith((":", "："))
        line.parent = self._parent(line) if line.kind != "blank" else None
        return line

    def _parent(self, line: Line) -> Line | None:
        last = next((x for x in reversed(self.lines) if x.kind != "blank"), None)
        for above in [last, *last.ancestors][-self.MAX_DEPTH :] if last else ():
            if above.kind == "heading":
                holds = line.kind != "heading" or above.depth < line.depth
            elif above.kind == "item":
                holds = above.depth < line.depth if line.kind == "item" else line.depth > 1
                holds &= line.kind != "heading"
            elif above.kind == "header":
                holds = line.kind == "row"
            else:
                holds = above.leads and line.kind not in ("heading", "text")
            if holds:
                return above
        return None

    def _pieces(self, line: Line) -> Iterator[Piece]:
        raw = self.text[line.start : line.end].rstrip()
        if line.kind == "code":
            yield Piece(line.start, line.start + len(raw), re.sub(r"```\w*", "", raw).strip(), line)
        elif line.kind in ("header", "row") and not _RULE.fullmatch(raw):
            yield Piece(line.start, line.start + len(raw), self._row(line), line)
        elif line.kind in ("heading", "item", "text"):
            marker = _HEADING.match(raw) or LIST_MARKER.match(raw)
            at = marker.end() if marker else 0
            # Emphasis would hide the end of a sentence. Each mark becomes as many spaces.
            parts = sentences(_EMPHASIS.sub("  ", raw[at:]))
            starts = [0, *(_with_its_marks(raw[at:], part.start) for part in parts[1:])]
            for start, end in zip(starts, [*starts[1:], len(raw) - at], strict=False):
                own = raw[at + start : at + end].rstrip()
                begins = line.start + at + start
                yield Piece(begins, begins + len(own), _plain(own), line)

    def _row(self, line: Line) -> str:
        def cells(row: Line) -> list[str]:
            return list(map(_plain, self.text[row.start : row.end].strip().strip("|").split("|")))

        if line.kind == "header" or not line.parent:
            return ", ".join(cells(line)) + ":"
        names = [*cells(line.parent), *[""] * len(cells(line))]
        named = zip(names, cells(line), strict=False)
        return "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)

    def under(self, line: Line) -> list[Piece]:
        return [x for x in self.pieces if x.line is line or line in x.line.ancestors]

    def emptied(self, gone: Collection[Piece]) -> list[Piece]:
        """What goes with `gone`: all under an item that is lost, and each lead-in of nothing."""
        lost = set(gone)
        for line in (line for line in self.lines if line.kind in ("item", "header")):
            if (own := [x for x in self.pieces if x.line is line]) and lost.issuperset(own):
                lost.update(self.under(line))
        for line in reversed([line for line in self.lines if line.leads]):
            below = [x for x in self.under(line) if x.line is not line]
            if below and lost.issuperset(below):
                lost.update([x for x in self.pieces if x.line is line][-1:])
        return [piece for piece in self.pieces if piece in lost and piece not in gone]

    def without(self, gone: Collection[Piece]) -> str:
        kept, dropped = [], set()
        for line in self.lines:
            own = [x for x in self.pieces if x.line is line]
            raw = self.text[line.start : line.end]
            for piece in (x for x in reversed(own) if x in gone):
                raw = raw[: piece.start - line.start] + raw[piece.end - line.start :].lstrip(" ")
            if all(x in gone for x in own) and (own or line.parent in dropped):
                dropped.add(line)
            else:
                kept.append(raw)
        return re.sub(
            r"\n{3,}", "\n\n", re.sub(r"(?<![ \t])[ \t]+(?=\n\n|$)", "", "".join(kept))
        ).strip()


def _with_its_marks(text: str, start: int) -> int:
    return len(text[:start].rstrip("*_")) if text[:start].rstrip("*_").endswith(" ") else start


def _plain(text: str) -> str:
    return " ".join(_MARKS.sub("", _LINK.sub(r"\1 (\2)", text)).split())
