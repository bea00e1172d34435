"""Which files a folder holds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evigate.sources.documents.readers import READERS


class Found(NamedTuple):
    name: str  # relative to the root, with forward slashes
    path: str
    stat: os.stat_result | None
    problem: str | None = None


def walk(root: Path) -> Iterator[Found]:
    if root.is_file():
        yield Found(root.name, str(root), root.stat())
        return
    for path in sorted(root.rglob("*")):
        parts = path.relative_to(root).parts
        if path.suffix.lower() in READERS and not any(part.startswith(".") for part in parts):
            yield Found("/".join(parts), str(path), path.stat())
