"""What every reader makes of a file: metadata, and blocks in reading order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from evigate.text.unread import mark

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
    metadata: Mapping[str, str] = field(default_factory=dict)  # of a record, beyond the file's


@dataclass
class Document:
    blocks: list[Block]
    metadata: dict[str, str] = field(default_factory=dict)
    unread: str | None = None  # a part that could not be read
    margins: dict[str, str] = field(
        default_factory=dict
    )  # page headers and the like, by their place
    status_from: str | None = None  # where its status was read


def read_or_marked(part: Iterable[Block], place: str | None = None) -> list[Block]:
    """Read one part of a file. If that fails, a mark stands for it, and the other parts are kept."""
    try:
        return list(part)
    except Unreadable:
        raise
    except Exception as error:
        return [Block("paragraph", mark(f"damaged part, {type(error).__name__}"), place=place)]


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
