"""One reader for each kind of file. A reader takes the file's bytes and gives a `Document`."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from evigate.errors import describe, one_line
from evigate.sources.documents.document import Document, Unreadable
from evigate.sources.documents.readers.restrictions import note_restrictions
from evigate.sources.documents.readers.standing import note_status
from evigate.sources.functions import Function
from evigate.sources.packages import custom_properties
from evigate.text.signs import with_unknown_signs_marked

# By name, so that a question imports only the readers that its folder needs.
READERS = {
    ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown",
    ".txt": "plain", ".text": "plain", ".rst": "plain",
    ".pdf": "pdf", ".docx": "word", ".html": "web", ".htm": "web", ".xhtml": "web",
    ".csv": "tabular", ".tsv": "tabular", ".xlsx": "tabular", ".xlsm": "tabular",
    ".xls": "tabular", ".ods": "tabular",
    ".json": "json_objects", ".jsonl": "json_objects", ".ndjson": "json_objects",
    ".pptx": "slides", ".eml": "mail", ".mbox": "mail",
    ".png": "scans", ".jpg": "scans", ".jpeg": "scans", ".tif": "scans", ".tiff": "scans",
}  # fmt: skip


def read(name: str, content: bytes, own: Mapping[str, Function] = {}) -> Document:
    """`own` holds the user's readers, which turn a file's bytes into Markdown."""
    if (suffix := PurePath(name).suffix.lower()) not in READERS and suffix not in own:
        raise Unreadable(f"{suffix or 'such'} files are not supported")
    reader = importlib.import_module(
        f"{__name__}.{'markdown' if suffix in own else READERS[suffix]}"
    )
    try:
        document: Document = reader.read(
            own[suffix].load()(content).encode() if suffix in own else content
        )
        if suffix in own:  # the lines of the Markdown are not those of the file
            document.blocks = [replace(block, line=None) for block in document.blocks]
        note_restrictions(document, custom_properties(content))
    except Unreadable:
        raise
    except ValueError as error:
        raise Unreadable(one_line(error, 120)) from error
    except Exception as error:
        raise Unreadable(f"it seems to be corrupt ({describe(error)[:80]})") from error
    note_status(document, name)
    for at, block in enumerate(document.blocks):
        if (text := with_unknown_signs_marked(block.text)) != block.text:
            document.blocks[at] = replace(block, text=text)
    return document
