"""What every reader makes of a file: metadata, and blocks in reading order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from evigate.sources.metadata import field_of

BlockKind = Literal["heading", "paragraph", "list", "code", "row"]


class Unreadable(Exception):
    """The file cannot be read. The message says why, and what would help."""


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    text: str  # where `line` is known, one line of text for each line of the file
    level: int = 0
    line: int | None = None
    page: int | None = None
    place: str | None = None


@dataclass
class Document:
    blocks: list[Block]
    metadata: dict[str, str] = field(default_factory=dict)
    unread: str | None = None  # a part that could not be read


def row_text(header: list[str], cells: list[str]) -> str:
    """A table row with its header, so that it can be understood and quoted alone."""
    names = [*header, *[""] * len(cells)]
    pairs = ((" ".join(n.split()), " ".join(c.split())) for n, c in zip(names, cells, strict=False))
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def table_blocks(rows: list[list[str]], place: str) -> list[Block]:
    """A table of a document. Its first row is the header, unless it lists keys and values."""
    numbered = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
    keys = sum(bool(field_of(cells[0])) for _, cells in numbered)
    if keys and keys >= min(2, len(numbered)) and all(len(cells) == 2 for _, cells in numbered):
        pairs = (f"{key.rstrip(':：')}: {value}" for _, (key, value) in numbered)
        return [Block("paragraph", "\n".join(pairs), place=place)]
    captions = [cells[0] for _, cells in numbered[:1] if len(set(cells)) == 1]  # one merged cell
    numbered = numbered[len(captions) :]
    header = numbered.pop(0)[1] if len(numbered) > 1 else []
    return [
        *(Block("paragraph", caption, place=place) for caption in captions),
        *(
            Block("row", row_text(header, cells), place=f"{place}, row {n}")
            for n, cells in numbered
        ),
    ]


def merge_lists(blocks: list[Block]) -> list[Block]:
    """For formats in which each item of a list comes as a paragraph of its own."""
    merged: list[Block] = []
    for block in blocks:
        if merged and block.kind == merged[-1].kind == "list" and block.page == merged[-1].page:
            merged[-1] = replace(merged[-1], text=f"{merged[-1].text}\n{block.text}")
        else:
            merged.append(block)
    return merged
