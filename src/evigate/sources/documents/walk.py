"""Which files a folder holds."""

from __future__ import annotations

import functools
import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from evigate.sources.documents.readers import READERS

# Nobody would expect these to be searched. Of any other file that is not read, that is said.
_NO_DOCUMENT = re.compile(
    r"\.(?:py[cdio]?|[cm]?[jt]sx?|[ch](?:pp)?|cc|cs|java|kt|go|rs|rb|php|pl|lua|swift|scala|r|sql|(?:ba|z)?sh|bat|cmd|ps1|vue|s?css|less"
    r"|toml|ya?ml|ini|cfg|conf|env|lock|in|mk|am|m4|map|log|bak|tmp|swp|db|sqlite3?|db-\w+|so|dll|exe|bin|o|a|jar|class|whl|pem|key|crt|po|mo"
    r"|svg|gif|ico|webp|bmp|ttf|otf|woff2?|eot|mp[34]|wav|mov|webm|lnk|url|\d+)"
)
_PICTURES = re.compile(
    r"(?i)(?:^|/)_?(?:images?|img|assets|static|media|figures?|icons?|screenshots?)/|logo|icon"
)
_NEVER = ("node_modules", "__pycache__", "__MACOSX")


class Found(NamedTuple):
    name: str  # relative to the root, with forward slashes
    path: str
    stat: os.stat_result | None
    problem: str | None = None
    metadata: dict[str, str] = {}  # from the manifest


def walk(root: Path, more_suffixes: Collection[str] = ()) -> Iterator[Found]:
    """Without hidden and git-ignored files. Links are followed, each folder once."""
    if not root.is_dir():
        yield from _file(root.name, str(root), more_suffixes)
        return
    seen: set[str] = set()
    waiting: list[tuple[str, str, list[tuple[str, GitIgnoreSpec]]]] = [(str(root), "", [])]
    while waiting:
        folder, prefix, ignores = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            if any(entry.name == ".gitignore" for entry in entries):
                ignores = [*ignores, (prefix, _rules(Path(folder, ".gitignore").read_bytes()))]
        except OSError as error:
            yield Found(prefix or ".", folder, None, f"it cannot be opened ({error.strerror})")
            continue
        for entry in entries:
            name = prefix + entry.name.encode(errors="replace").decode()
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
            if entry.name.startswith((".", "~$")) or entry.name in _NEVER:
                continue
            if ignores and _ignored(name + "/" * is_folder, ignores):
                continue
            if is_folder:  # real folders first, so that a file is cited by its own path
                place = 0 if entry.is_symlink() else len(waiting)
                waiting.insert(place, (entry.path, f"{name}/", ignores))
            else:
                yield from _file(name, entry.path, more_suffixes)


def _file(name: str, path: str, more_suffixes: Collection[str]) -> Iterator[Found]:
    suffix = "." + name.rpartition(".")[2].lower()
    if suffix not in READERS and suffix not in more_suffixes:
        if (
            re.fullmatch(r"\.\w{1,10}", suffix)
            and "." in name
            and not _NO_DOCUMENT.fullmatch(suffix)
        ):
            yield Found(
                name, path, None, f"{suffix} files are not supported; save it as PDF or DOCX"
            )
    elif suffix in more_suffixes or READERS[suffix] != "scans" or not _PICTURES.search(name):
        try:
            about = os.stat(path)  # noqa: PTH116 (this runs for every file before every search)
        except OSError as error:
            yield Found(name, path, None, f"it cannot be opened ({error.strerror})")
        else:
            yield from [Found(name, path, about)] if stat.S_ISREG(about.st_mode) else []


@functools.lru_cache(maxsize=256)
def _rules(content: bytes) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(content.decode("utf-8-sig", errors="replace").splitlines())


def _ignored(name: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> bool:
    verdicts = (
        rules.check_file(name.removeprefix(base)).include for base, rules in reversed(ignores)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
