"""`restricted_to` where no block of metadata holds it: in a page header, a property or a row."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from evigate.kernel.record.groups import NOBODY
from evigate.sources.documents.document import Document
from evigate.sources.metadata import overridden, standard_metadata

# As a row has it, or a line of its own. It runs up to the next label.
_FIELD = re.compile(
    r"(?im)(?:^|; |› | / |\t| \| |  )restricted[ _-]?to ?[:：] ?(.*?)(?=; [^;:]{1,60}: |\t| \| |  |$)"
)
# A cell that holds only the label, which so did not reach the cells that it heads.
_STRAY_LABEL = re.compile(r"(?im)(?:^|[;:›/|] )restricted[ _-]?to(?: \(.*?\):|; | \| |$)")
NEAR_THE_TOP = 12  # blocks


def note_restrictions(document: Document, properties: Mapping[str, str]) -> None:
    """A row's restriction holds for that row, and any other for the whole document."""
    top = (
        block.text
        for block in document.blocks[:NEAR_THE_TOP]
        if block.kind in ("paragraph", "heading")
    )
    own = {
        key: value for key, value in standard_metadata(properties).items() if key == "restricted_to"
    }
    in_text = (found for text in (*document.margins.values(), *top) for found in _in(text))
    for found in (own, *in_text):
        document.metadata = overridden(document.metadata, found)
    for at, block in enumerate(document.blocks):
        if block.kind == "row" and (named := list(_in(block.text))):
            metadata = functools.reduce(overridden, named, dict(block.metadata))
            document.blocks[at] = replace(block, metadata=metadata)
        elif block.kind == "row" and _STRAY_LABEL.search(block.text):
            document.metadata = overridden(document.metadata, {"restricted_to": NOBODY})


def _in(text: str) -> Iterator[dict[str, str]]:
    return (standard_metadata({"restricted_to": value}) for value in _FIELD.findall(text))
