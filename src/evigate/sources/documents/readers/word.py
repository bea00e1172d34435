"""Word documents. Deleted and hidden text is left out, and tracked insertions are kept."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.table import Table

from evigate.sources.documents.document import Block, Document, merge_lists, table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.metadata import standard_metadata
from evigate.sources.tables import check_package

_VISIBLE = (
    ".//w:r[not(w:rPr/w:vanish) and not(ancestor::w:del) and not(ancestor::w:moveFrom)]"
    "/*[self::w:t or self::w:tab or self::w:br or self::w:noBreakHyphen]"
)
_SIGNS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:noBreakHyphen"): "-"}


def read(content: bytes) -> Document:
    check_package(content)
    file = docx.Document(io.BytesIO(content))
    styles = {style.style_id: style.name or "" for style in file.styles}
    blocks: list[Block] = []
    paragraphs = tables = 0
    for element in file.element.body.xpath("./w:p | ./w:tbl | ./w:sdt/w:sdtContent/w:p"):
        if element.tag == qn("w:tbl"):
            tables += 1
            rows = [[_text(c._tc) for c in row.cells] for row in Table(element, file).rows]
            blocks += table_blocks(rows, f"table {tables}")
        elif text := _text(element):
            paragraphs += 1
            blocks += _paragraph(element, text, styles.get(element.style, ""), paragraphs)
    about = file.core_properties
    given = {"status": about.content_status, "version": about.version}
    document = with_header(merge_lists(blocks))
    document.metadata = standard_metadata(given) | document.metadata
    return document


def _text(element: Any) -> str:
    paragraphs = [element] if element.tag == qn("w:p") else element.xpath(".//w:p")
    lines = (
        "".join(_SIGNS.get(x.tag, x.text or "") for x in p.xpath(_VISIBLE)) for p in paragraphs
    )
    return " ".join(lines).strip()


def _paragraph(element: Any, text: str, style: str, number: int) -> Iterator[Block]:
    place = f"paragraph {number}"
    named = re.fullmatch(r"(?i)(?:heading|标题) ?(\d)", style)
    outline = [
        int(each) + 1 for each in element.xpath("./w:pPr/w:outlineLvl/@w:val") if each != "9"
    ]
    if named or outline or style == "Title":
        yield Block("heading", text, int(named[1]) if named else next(iter(outline), 0))
    elif element.xpath("./w:pPr/w:numPr") or style.startswith(("List Bullet", "List Number")):
        yield Block("list", f"- {text}", place=place)
    elif not style.lower().startswith("toc"):
        yield Block("paragraph", text, place=place)
