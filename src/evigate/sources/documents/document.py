"""What every reader makes of a file: metadata, and blocks in reading order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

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
    margins: dict[str, str] = field(
        default_factory=dict
    )  # page headers and the like, by their place
    status_from: str | None = None  # where its status was read


def row_text(header: list[str], cells: list[str]) -> str:
    """A table row with its header, so that it can be understood and quoted alone."""
    names = [*header, *[""] * len(cells)]
    pairs = ((" ".join(n.split()), " ".join(c.split())) for n, c in zip(names, cells, strict=False))
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def merge_lists(blocks: list[Block]) -> list[Block]:
    """For formats in which each item of a list comes as a paragraph of its own."""
    merged: list[Block] = []
    for block in blocks:
        if merged and block.kind == merged[-1].kind == "list" and block.page == merged[-1].page:
            merged[-1] = replace(merged[-1], text=f"{merged[-1].text}\n{block.text}")
        else:
            merged.append(block)
    return merged
