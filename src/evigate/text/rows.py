"""A table's row, as the readers write it: `Plan: Team; Price: $49`."""

from __future__ import annotations

import re

_CELL = re.compile(r"(?:^|; |› )([^:;›\n]{1,60}): ([^;\n]+)")


def cells(text: str) -> list[tuple[str, str]]:
    """Each column's name and its value. There are none if the text is no row."""
    found = _CELL.findall(text) if "\n" not in text and _CELL.match(text) else []
    return found if len(found) > 1 else []


def columns(text: str) -> list[str]:
    return [name for name, _ in cells(text)]
