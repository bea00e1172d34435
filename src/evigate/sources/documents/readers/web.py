"""HTML, as a reader of the page sees it: without scripts, menus and hidden text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from evigate.sources.documents.document import Block, BlockKind, Document, Unreadable, merge_lists
from evigate.sources.documents.readers.equations import kept_apart, mathml_equation
from evigate.sources.documents.readers.grids import table_blocks
from evigate.sources.documents.readers.header import with_header
from evigate.sources.documents.readers.icons import EMBEDDED, sign_for, state_of_task
from evigate.sources.documents.readers.numbering import in_form
from evigate.sources.encoding import decode
from evigate.sources.metadata import standard_metadata
from evigate.sources.workbooks.grid import TableRow
from evigate.text.script import lowered, raised
from evigate.text.signs import in_font
from evigate.text.unread import mark

MAX_DEPTH = 300
MAX_OPEN_TAGS = 3000  # the parser's time grows with the square of this
_UNSEEN = (
    "script",
    "style",
    "nav",
    "noscript",
    "template",
    "del",
    "s",
    "strike",
    "rt",
    "rp",
    "datalist",
)
_HIDDEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|text-decoration[\w-]*\s*:[^;]*line-through", re.I
)
_SHIFTED = re.compile(r"vertical-align\s*:\s*(?:super|sub)")
_PLAIN = re.compile(r"(?:[a-z]\w*)?(?:[.#][A-Za-z_][\w-]*)+(?: [a-z]*(?:\.[A-Za-z_][\w-]*)?)?")
_INLINE = re.compile(
    r"a|abbr|acronym|b|bd[io]|big|cite|code|data|dfn|em|font|i|ins|kbd|label|mark|nobr|output|picture"
    r"|q|rb|ruby|samp|small|source|span|strong|time|u|tt|var|wbr"
)
_OPENED = "until-found"  # HTML's own word for what is hidden only until someone looks
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_FONT = re.compile(r"""font-family\s*:\s*["']?([\w ]+)""", re.I)
_OPENS_A_PANEL = (
    ":is([aria-expanded], [role=tab], button)[aria-controls]:not([aria-haspopup]), "
    "[data-toggle=collapse], [data-bs-toggle=collapse]"
)
_NESTS = re.compile(
    r"(?i)<(/?)(?!(?:area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|t[dhr]|track|wbr)\b)[a-z][^<>]{0,2000}(?<!/)>"
)
_FOR_OTHER_MEDIA = re.compile(
    r"@media[^{}]{0,200}\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}|/\*.{0,5000}?\*/", re.DOTALL
)


def read(content: bytes) -> Document:
    page = _parsed(decode(content))
    given = {tag.attributes.get("name"): tag.attributes.get("content") for tag in page.css("meta")}
    title = page.css_first("title")
    document = with_header(_blocks(page.css_first("main") or page.body), standard_metadata(given))
    if title and title.text().strip():
        document.metadata.setdefault("title", " ".join(title.text().split())[:200])
    banners = page.css(
        "body > header, [role=alert], [role=banner], [class*=banner], [class*=watermark]"
    )
    document.margins["a banner"] = "\n".join(
        x.text(separator="\n") for x in banners[:5] if not _is_unseen(x)
    )
    return document


def blocks_of(html: str, unseen: str = "") -> list[Block]:
    """For HTML inside another format. `unseen` is a selector of more to leave out."""
    return _blocks(_parsed(html, unseen).body)


def is_inline(tag: str) -> bool:
    return _INLINE.fullmatch(tag) is not None


def sign_of(tag: str) -> str:
    """Give what stands for one `<img>` or `<input>` inside another format."""
    node = LexborHTMLParser(tag).css_first("img, input")
    return (sign_for(node) or "").strip() if node else ""


def _parsed(html: str, unseen: str = "") -> LexborHTMLParser:
    depths = itertools.accumulate(-1 if tag[1] else 1 for tag in _NESTS.finditer(html))
    if any(depth > MAX_OPEN_TAGS for depth in depths):
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
    page = LexborHTMLParser(html)
    sheet = _FOR_OTHER_MEDIA.sub(
        "", " ".join(style.text() for style in page.css("style"))[:200_000]
    )
    looks = [(unseen, "display:none")] if unseen else []
    for names, _, body in (rule.rpartition("{") for rule in sheet.split("}")[:5000]):
        if (look := _HIDDEN.search(body) or _SHIFTED.search(body)) and len(looks) < 200:
            looks += [(x.strip(), look[0]) for x in names.split(",") if _PLAIN.fullmatch(x.strip())]
    for selector, style in looks:
        for node in page.css(selector):
            node.attrs["style"] = f"{node.attributes.get('style') or ''};{style}"
    _open_panels(page)
    return page


def _open_panels(page: LexborHTMLParser) -> None:
    """A question in a button is text, and so is the answer that it opens."""
    opened: set[str] = set()
    for control in page.css(_OPENS_A_PANEL):
        control.attrs["data-opens"] = "1"
        for name in ("aria-controls", "data-target", "data-bs-target", "href"):
            opened.update((control.attributes.get(name) or "").replace("#", " ").split())
    for panel in page.css("[id]") if opened else ():
        if panel.attributes["id"] in opened:
            panel.attrs["style"] = ""
            panel.attrs["hidden"] = _OPENED


def _blocks(root: Any) -> list[Block]:
    collector = _Collector()
    collector.visit(root, 0)
    collector.flush()
    return merge_lists(collector.blocks)


class _Collector:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.words: list[str] = []
        self.marker = ""
        self.anchor: str | None = None

    def flush(self, kind: BlockKind = "paragraph", level: int = 0) -> None:
        lines = (" ".join(line.split()) for line in kept_apart("".join(self.words)).split("\n"))
        if text := "\n".join(filter(None, lines)).rstrip("¶ "):
            kind = "list" if self.marker and kind == "paragraph" else kind
            self.blocks.append(Block(kind, self.marker + text, level, place=self.anchor))
            self.marker = ""
        self.words = []

    def visit(self, node: Any, depth: int, font: str | None = None) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
        start = (node.attributes.get("start") or "") if node and node.tag == "ol" else ""
        number = int(start) - 1 if start.isdecimal() and len(start) < 9 else 0
        form = (
            _LIST_FORMS.get(node.attributes.get("type") or "", "")
            if node and node.tag == "ol"
            else ""
        )
        for child in node.iter(include_text=True) if node else ():
            if child.tag == "-text":
                self.words.append(in_font(re.sub(r"\s", " ", child.text()), font))
            elif _is_unseen(child):
                continue
            elif child.tag == "br":
                self.words.append("\n")
            elif child.tag == "math":
                self.words.append(mathml_equation(child))
            elif (sign := sign_for(child)) is not None:
                self.words.append(sign)
            elif position := _position(child):
                text = child.text()
                self.words.append(f" {text}" if text.startswith("[") else position(text))
            elif is_inline(child.tag):
                self.visit(child, depth + 1, _font_of(child) or font)
            elif child.tag in ("button", "textarea") or _is_a_component(child):
                self.words.append(" ")
                self.visit(child, depth + 1, font)
                self.words.append(" ")
            else:
                self.flush()
                number += child.tag == "li"
                if child.tag == "li":
                    self.marker = f"{in_form(number, form)}. " if node.tag == "ol" else "- "
                    self.marker += state_of_task(child).lstrip()
                self.block(child, depth + 1)

    def block(self, node: Any, depth: int) -> None:
        heading = re.fullmatch(r"h([1-6])", node.tag)
        if heading or node.tag == "section":
            name = node.attributes.get("id") or node.parent.attributes.get("id")
            self.anchor = f"#{name}" if name else None
        if node.tag in EMBEDDED:
            self.blocks.append(Block("paragraph", mark(EMBEDDED[node.tag]), place=self.anchor))
        elif node.tag == "pre":
            self.blocks.append(Block("code", node.text().strip("\n"), place=self.anchor))
        elif node.tag == "table" and not node.css("td table, td h1, td h2, td h3"):  # not a layout
            captions = (" ".join(caption.text().split()) for caption in node.css("caption"))
            self.blocks += (Block("paragraph", text, place=self.anchor) for text in captions)
            self.blocks += table_blocks(_grid(node, depth), self.anchor or "table")
        else:
            self.visit(node, depth, _font_of(node))
            self.flush("heading" if heading else "paragraph", int(heading[1]) if heading else 0)
        if node.tag == "li":
            self.marker = ""


def _font_of(node: Any) -> str | None:
    named = _FONT.search(node.attributes.get("style") or "")
    return named[1] if named else node.attributes.get("face")


def _is_a_component(node: Any) -> bool:
    """Tell whether it is an element of the site's own that stands within a line."""
    return ("-" in node.tag or ":" in node.tag) and bool(node.parent.text(deep=False).strip())


def _position(node: Any) -> Callable[[str], str] | None:
    style = (node.attributes.get("style") or "").replace(" ", "")
    if node.tag == "sup" or "vertical-align:super" in style:
        return raised
    return lowered if node.tag == "sub" or "vertical-align:sub" in style else None


def _is_unseen(node: Any) -> bool:
    if not node.is_element_node or node.tag in _UNSEEN:
        return True
    attributes = node.attributes
    if node.tag == "button":
        is_a_heading = re.fullmatch(r"h[1-6]|dt|th", node.parent.tag or "")
        if not (is_a_heading or "data-opens" in attributes or node.parent.text(deep=False).strip()):
            return True
    is_hidden = attributes.get("hidden", _OPENED) != _OPENED
    is_a_second_copy = attributes.get("class") == "katex-html"  # of an equation
    return is_hidden or is_a_second_copy or bool(_HIDDEN.search(attributes.get("style") or ""))


def _grid(table: Any, depth: int) -> list[TableRow]:
    """A cell that spans rows or columns is repeated in each."""
    cells: dict[tuple[int, int], str] = {}
    rows = [row for row in table.css("tr") if not _is_unseen(row)]
    for top, row in enumerate(rows):
        left = 0
        for cell in (each for each in row.iter() if each.tag in ("td", "th")):
            while (top, left) in cells:
                left += 1
            inside = _Collector()
            if not _is_unseen(cell):
                inside.words.append(sign_for(cell) or "")
                inside.visit(cell, depth + 1, _font_of(cell))
            inside.flush()
            down, across = (_span(cell, name) for name in ("rowspan", "colspan"))
            text = " ".join(block.text for block in inside.blocks)
            cells |= {(top + y, left + x): text for y in range(down) for x in range(across)}
    width = max((left + 1 for _, left in cells), default=0)
    return [
        TableRow(top + 1, [cells.get((top, left), "") for left in range(width)], _is_header(row))
        for top, row in enumerate(rows)
    ]


def _is_header(row: Any) -> bool:
    cells = [cell for cell in row.iter() if cell.tag in ("td", "th") and cell.text().strip()]
    return row.parent.tag == "thead" or all(
        x.tag == "th" or x.css_first("b, strong") for x in cells
    )


def _span(cell: Any, name: str) -> int:
    given = cell.attributes.get(name) or ""
    return max(1, min(int(given), 50)) if given.isdecimal() else 1
