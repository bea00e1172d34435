"""What every reader makes of a file: metadata, and blocks in reading order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


class Unreadable(Exception):
    """The file cannot be read. The message says why, and what would help."""


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "paragraph", "list", "code", "row"]
    text: str  # where `line` is known, one line of text for each line of the file
    level: int = 0
    line: int | None = None
    page: int | None = None
    place: str | None = None


@dataclass
class Document:
    blocks: list[Block]
    metadata: dict[str, str] = field(default_factory=dict)


def row_text(header: list[str], cells: list[str]) -> str:
    """A table row with its header, so that it can be understood and quoted alone."""
    names = [*header, *[""] * len(cells)]
    pairs = ((" ".join(n.split()), " ".join(c.split())) for n, c in zip(names, cells, strict=False))
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
