"""One reader for each kind of file. A reader takes the file's bytes and gives a `Document`."""

from __future__ import annotations

import importlib
from pathlib import PurePath

from evigate.errors import describe, one_line
from evigate.sources.documents.document import Document, Unreadable

# By name, so that a question imports only the readers that its folder needs.
READERS = {
    ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown",
    ".txt": "plain", ".text": "plain", ".rst": "plain",
    ".pdf": "pdf", ".docx": "word", ".html": "web", ".htm": "web", ".xhtml": "web",
    ".csv": "tabular", ".tsv": "tabular", ".xlsx": "tabular", ".xlsm": "tabular",
    ".xls": "tabular", ".ods": "tabular",
    ".json": "records", ".jsonl": "records", ".ndjson": "records",
}  # fmt: skip


def read(name: str, content: bytes) -> Document:
    if (suffix := PurePath(name).suffix.lower()) not in READERS:
        raise Unreadable(f"{suffix or 'such'} files are not supported")
    reader = importlib.import_module(f"{__name__}.{READERS[suffix]}")
    try:
        document: Document = reader.read(content)
    except Unreadable:
        raise
    except ValueError as error:
        raise Unreadable(one_line(error, 120)) from error
    except Exception as error:
        raise Unreadable(f"it seems to be corrupt ({describe(error)[:80]})") from error
    return document
