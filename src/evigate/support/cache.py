"""Where evigate keeps what it can rebuild: prepared models and search indexes."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs

from evigate.errors import Fault, one_line


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("EVIGATE_CACHE") or platformdirs.user_cache_dir("evigate")) / name
    try:
        # An index holds the text of the documents, so it is its owner's alone.
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise Fault(
            f"cannot create {folder}: {error.strerror}; set EVIGATE_CACHE to a writable folder"
        ) from error
    return folder


def unwritable(path: Path, error: Exception) -> Fault:
    return Fault(
        f"cannot write {path} ({one_line(getattr(error, 'strerror', None) or error, 100)}); "
        "free some space, or set EVIGATE_CACHE to another folder"
    )
