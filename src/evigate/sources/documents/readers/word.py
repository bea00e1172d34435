"""Word documents, as they would print with all changes accepted. Struck and hidden text is left out.

Converters were tried, and lose the numbers of clauses and the page header.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from evigate.sources.documents.document import Block, Document, merge_lists, read_or_marked
from evigate.sources.documents.readers.equations import kept_apart, office_equation
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.documents.readers.word_styles import Numbering, Styles, value_of
from evigate.sources.documents.readers.word_text import ParagraphReader, within
from evigate.sources.metadata import standard_metadata
from evigate.sources.packages import in_usual_form
from evigate.sources.workbooks.grid import TableRow
from evigate.text.unread import mark

MAX_SPAN = 63  # Word's own limit on columns
_WATERMARK = "{urn:schemas-microsoft-com:vml}textpath"


def read(content: bytes) -> Document:
    file = docx.Document(in_usual_form(content))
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
    reader.words.tab = "\n"  # there, it parts what stands left, centre and right
    for kind in ("header", "footer"):
        lines = (block.text for root in roots[kind] for block in reader.blocks(root))
        document.margins[f"the page {kind}"] = "\n".join(lines)
    return document


class _Reader:
    def __init__(self, styles: Styles, roots: dict[str, list[Any]]) -> None:
        self.styles, self.numbering = styles, Numbering(roots["numbering"])
        self.words = ParagraphReader(styles, roots)
        self.paragraphs, self.tables = itertools.count(1), itertools.count(1)

    def blocks(self, container: Any) -> Iterator[Block]:
        for element in within(
            container, qn("w:p"), qn("w:tbl"), qn("w:altChunk"), qn("m:oMathPara")
        ):
            own = read_or_marked(self._element(element))
            asides, self.words.asides = self.words.asides, []
            yield from own
            for label, aside in asides:
                if aside is None:
                    yield Block("paragraph", label)
                elif label:
                    text = " ".join(block.text for block in self.blocks(aside))
                    yield Block("paragraph", f"{label} {text}", place=f"note {label.strip('[]')}")
                else:
                    yield from self.blocks(aside)

    def _element(self, element: Any) -> Iterator[Block]:
        if element.tag == qn("w:tbl"):
            yield from self._table(element)
        elif element.tag == qn("w:p"):
            yield from self._paragraph(element)
        elif element.tag == qn("w:altChunk"):
            yield Block("paragraph", mark("embedded document"))
        else:
            yield Block("paragraph", kept_apart(office_equation(element)))

    def _paragraph(self, element: Any) -> Iterator[Block]:
        if not (text := self.words.text(element)):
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
            is_clause = marker and not re.fullmatch(r"-(?: .)?|\(?\d+[.)]", marker)
            yield Block(
                "paragraph" if is_clause else "list", f"{marker or '-'} {text}", place=place
            )
        elif not style.lower().startswith("toc"):
            yield Block("paragraph", text, place=place)

    def _table(self, table: Any) -> Iterator[Block]:
        rows: list[TableRow] = []
        for row in within(table, qn("w:tr")):
            if row.find(f"{qn('w:trPr')}/{qn('w:del')}") is None:
                cells = self._cells(row, rows[-1].cells if rows else [])
                rows.append(TableRow(len(rows) + 1, cells, self._is_header(row)))
        yield from table_blocks(rows, f"table {next(self.tables)}")

    def _cells(self, row: Any, above: list[str]) -> list[str]:
        cells = [""] * min(MAX_SPAN, int(value_of(row, "w:trPr", "w:gridBefore") or 0))
        for cell in within(row, qn("w:tc")):
            paragraphs = (
                (paragraph, self.words.text(paragraph)) for paragraph in within(cell, qn("w:p"))
            )
            marked = (
                f"{self.numbering.next_marker(*self.styles.list_of(paragraph))} {text}".strip()
                for paragraph, text in paragraphs
            )
            text = " ".join(filter(None, marked))
            if value_of(cell, "w:tcPr", "w:vMerge") in ("", "continue"):
                text = "".join(above[len(cells) : len(cells) + 1])
            cells += [text] * min(MAX_SPAN, int(value_of(cell, "w:tcPr", "w:gridSpan") or 1))
        return cells

    def _is_header(self, row: Any) -> bool:
        runs = [
            (run, p)
            for p in within(row, qn("w:p"))
            for run in within(p, qn("w:r"))
            if run.find(qn("w:t")) is not None
        ]
        is_bold = all(self.styles.of_run(*pair, "w:b") in ("", "1", "true") for pair in runs)
        return value_of(row, "w:trPr", "w:tblHeader") in ("", "1", "true") or (
            bool(runs) and is_bold
        )
