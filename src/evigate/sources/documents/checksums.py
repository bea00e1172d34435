"""Whether an index's files are as they were written. A damaged one would lose hits in silence."""

from __future__ import annotations

import json
import zlib
from pathlib import Path

_FILE = "checksums.json"


def files_of_index(folder: Path) -> list[Path]:
    """Not the vectors, which are slow to make, and have checksums of their own."""
    return [file for file in sorted(folder.iterdir()) if not file.name.startswith("vectors-")]


def record(folder: Path) -> None:
    """Of what is committed. Work that was interrupted leaves other files, which do no harm."""
    meta = (folder / "meta.json").read_text("utf-8").replace("-", "")
    used = (x for x in files_of_index(folder) if x.name.partition(".")[0] in meta.split('"'))
    files = [
        folder / "catalogue.json",
        folder / "meta.json",
        *(x for x in used if x.name[0] != "."),
    ]
    (folder / _FILE).write_text(json.dumps({file.name: _checksum(file) for file in files}))


def hold(folder: Path) -> bool:
    try:
        recorded = dict(json.loads((folder / _FILE).read_text()))
        return bool(recorded) and all(_checksum(folder / x) == recorded[x] for x in recorded)
    except (OSError, ValueError, TypeError):
        return False


def stamp(folder: Path) -> object:
    """It changes when any of the files is written to."""
    try:
        return [
            (file.name, file.stat().st_mtime_ns)
            for file in files_of_index(folder)
            if file.name[0] != "."
        ]
    except OSError:
        return None


def _checksum(file: Path) -> int:
    total = 0
    with file.open("rb") as stream:
        while piece := stream.read(1 << 20):
            total = zlib.crc32(piece, total)
    return total
