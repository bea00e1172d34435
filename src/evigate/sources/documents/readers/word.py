"""Word documents, as they would print with all changes accepted. Struck and hidden text is left out.

Converters were tried, and lose the numbers of clauses and the page header.
"""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from evigate.sources.documents.document import Block, Document, merge_lists
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.documents.readers.word_styles import Numbering, Styles, value_of
from evigate.sources.metadata import standard_metadata
from evigate.sources.workbooks import check_package
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import lowered, raised

MAX_SPAN = 63  # Word's own limit on columns
_SIGNS = {qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOTES = {qn("w:footnoteReference"): "footnotes", qn("w:endnoteReference"): "endnotes"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy
_UNSEEN = (qn("w:del"), qn("w:moveFrom"), qn("w:rt"), _FALLBACK)
_WATERMARK = "{urn:schemas-microsoft-com:vml}textpath"


def read(content: bytes) -> Document:
    check_package(content)
    file = docx.Document(io.BytesIO(content))
    parts: dict[str, list[Part]] = {}
    for relation in (x for x in file.part.rels.values() if not x.is_external):
        parts.setdefault(relation.reltype.rpartition("/")[2], []).append(relation.target_part)
    roots = {
        kind: [parse_xml(x.blob) for x in parts.get(kind, ())]
        for kind in ("numbering", "footnotes", "endnotes", "header", "footer")
    }
    reader = _Reader(Styles(file.styles.element), roots)
    document = with_header(merge_lists(list(reader.blocks(file.element.body))))
    about = standard_metadata(
        {"status": file.core_properties.content_status, "version": file.core_properties.version}
    )
    if "status" in about and "status" not in document.metadata:
        document.status_from = "its properties"
    document.metadata = about | document.metadata
    marks = (mark.get("string", "") for root in roots["header"] for mark in root.iter(_WATERMARK))
    document.margins = {"a watermark": "\n".join(marks)}
    reader.tab = "\n"  # there, it parts what stands left, centre and right
    for kind in ("header", "footer"):
        lines = (block.text for root in roots[kind] for block in reader.blocks(root))
        document.margins[f"the page {kind}"] = "\n".join(lines)
    return document


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The nearest descendants with these names, through any content control or tracked insertion."""
    for child in element:
        if child.tag in map(qn, names):
            yield child
        elif child.tag not in _UNSEEN and not _shows_a_prompt(child):
            yield from _within(child, *names)


def _shows_a_prompt(element: Any) -> bool:
    """A control that nobody has filled in says "Click here to enter text"."""
    return (
        element.tag == qn("w:sdt")
        and element.find(f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}") is not None
    )


class _Reader:
    def __init__(self, styles: Styles, roots: dict[str, list[Any]]) -> None:
        self.styles, self.numbering = styles, Numbering(roots["numbering"])
        self.notes = {
            (kind, note.get(qn("w:id"))): note
            for kind in _NOTES.values()
            for root in roots[kind]
            for note in root
        }
        self.paragraphs, self.tables, self.marks = (itertools.count(1) for _ in range(3))
        self.tab = " "
        self.asides: list[
            tuple[str, Any]
        ] = []  # notes and text boxes that wait for their paragraph to end

    def blocks(self, container: Any) -> Iterator[Block]:
        for element in _within(container, "w:p", "w:tbl"):
            own = list(
                self._table(element) if element.tag == qn("w:tbl") else self._paragraph(element)
            )
            asides, self.asides = self.asides, []
            yield from own
            for label, aside in asides:
                if label:
                    text = " ".join(block.text for block in self.blocks(aside))
                    yield Block("paragraph", f"{label} {text}", place=f"note {label.strip('[]')}")
                else:
                    yield from self.blocks(aside)

    def _paragraph(self, element: Any) -> Iterator[Block]:
        if not (text := self._text(element)):
            return
        style, place = self.styles.name_of(element), f"paragraph {next(self.paragraphs)}"
        marker = self.numbering.next_marker(*self.styles.list_of(element))
        named = re.fullmatch(r"(?i)(?:heading|标题) ?(\d)", style)
        outline = self.styles.of_paragraph(element, "w:outlineLvl")
        if named or outline not in (None, "9") or style == "Title":
            level = int(named[1]) if named else int(outline) + 1 if outline else 0
            yield Block("heading", f"{marker} {text}".strip(" -"), level)
        elif marker or style.startswith(("List Bullet", "List Number")):
            # "3.2" begins no list item, so such a clause is a paragraph of its own.
            is_clause = marker and not re.fullmatch(r"-|\(?\d+[.)]", marker)
            yield Block(
                "paragraph" if is_clause else "list", f"{marker or '-'} {text}", place=place
            )
        elif not style.lower().startswith("toc"):
            yield Block("paragraph", text, place=place)

    def _text(self, paragraph: Any) -> str:
        runs = [
            (self._position(run, paragraph), self._run(run))
            for run in _within(paragraph, "w:r", "m:r")
            if self._is_seen(run, paragraph)
        ]
        parts = []
        for position, group in itertools.groupby(runs, lambda pair: pair[0]):
            text = "".join(text for _, text in group)
            parts.append(
                {"superscript": raised, "subscript": lowered}.get(position or "", str)(text)
            )
        return re.sub(r"  +", " ", "".join(parts)).strip()

    def _position(self, run: Any, paragraph: Any) -> str | None:
        if any(child.tag in _NOTES for child in run):
            return None
        is_power = run.getparent().tag == qn("m:sup")
        return "superscript" if is_power else self.styles.of_run(run, paragraph, "w:vertAlign")

    def _is_seen(self, run: Any, paragraph: Any) -> bool:
        flags = (
            self.styles.of_run(run, paragraph, name)
            for name in ("w:vanish", "w:strike", "w:dstrike")
        )
        return all(flag in (None, "0", "false", "off") for flag in flags)

    def _run(self, run: Any) -> str:
        parts = []
        for child in run:
            if child.tag in (qn("w:t"), qn("m:t")):
                parts.append(child.text or "")
            elif child.tag in _NOTES:
                # Each is taken once, so a note that cites itself goes no further.
                note = self.notes.pop((_NOTES[child.tag], child.get(qn("w:id"))), None)
                parts.append(f" [{next(self.marks)}]")
                self.asides += [(parts[-1].strip(), note)] if note is not None else []
            else:
                parts.append(self.tab if child.tag == qn("w:tab") else _SIGNS.get(child.tag, ""))
                self.asides += (("", box) for box in _within(child, "w:txbxContent"))
        return "".join(parts)

    def _table(self, table: Any) -> Iterator[Block]:
        rows: list[TableRow] = []
        for row in _within(table, "w:tr"):
            if row.find(f"{qn('w:trPr')}/{qn('w:del')}") is None:
                cells = self._cells(row, rows[-1].cells if rows else [])
                rows.append(TableRow(len(rows) + 1, cells, self._is_header(row)))
        yield from table_blocks(rows, f"table {next(self.tables)}")

    def _cells(self, row: Any, above: list[str]) -> list[str]:
        cells = [""] * min(MAX_SPAN, int(value_of(row, "w:trPr", "w:gridBefore") or 0))
        for cell in _within(row, "w:tc"):
            paragraphs = ((x, self._text(x)) for x in _within(cell, "w:p"))
            marked = (
                f"{self.numbering.next_marker(*self.styles.list_of(x))} {text}".strip()
                for x, text in paragraphs
            )
            text = " ".join(filter(None, marked))
            if value_of(cell, "w:tcPr", "w:vMerge") in ("", "continue"):
                text = "".join(above[len(cells) : len(cells) + 1])
            cells += [text] * min(MAX_SPAN, int(value_of(cell, "w:tcPr", "w:gridSpan") or 1))
        return cells

    def _is_header(self, row: Any) -> bool:
        runs = [
            (run, p)
            for p in _within(row, "w:p")
            for run in _within(p, "w:r")
            if run.find(qn("w:t")) is not None
        ]
        is_bold = all(self.styles.of_run(*pair, "w:b") in ("", "1", "true") for pair in runs)
        return value_of(row, "w:trPr", "w:tblHeader") in ("", "1", "true") or (
            bool(runs) and is_bold
        )
