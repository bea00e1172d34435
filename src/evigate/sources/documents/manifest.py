"""Metadata for files that cannot hold any, from one CSV or TOML file."""

from __future__ import annotations

import fnmatch
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evigate.errors import UsageError, one_line
from evigate.kernel.record.groups import all_of
from evigate.sources.encoding import decode
from evigate.sources.metadata import DATES, field_of, nearest_field, standard_metadata
from evigate.sources.tables import read_tables
from evigate.text.dates import parse_period

USUAL_NAMES = ("manifest.csv", "manifest.toml", "evigate-manifest.csv", "evigate-manifest.toml")
_FILE_KEY = re.compile(r"(?i)(?:file|document|doc)(?:[ _-]?(?:name|path))?|path|文件名?|路径|文档")


class NotAManifest(UsageError):
    pass


class Manifest:
    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.entries: dict[str, dict[str, str]] = {}
        for where, name, given in _entries(file) if file else ():
            metadata = standard_metadata(
                {key: value for key, value in given.items() if value != ""}
            )
            for field in (field for field in DATES if field in metadata):
                try:
                    parse_period(metadata[field])
                except ValueError as error:
                    raise UsageError(f"{file}, {where}: {error}") from None
            self.entries[_key(name)] = _with(self.entries.get(_key(name), {}), metadata)
        self._patterns = [name for name in self.entries if "*" in name]

    @classmethod
    def of(cls, root: Path, named: Path | None) -> Manifest:
        if named:
            return cls(named)
        for file in sorted(root.iterdir()) if root.is_dir() else ():
            try:
                if file.name.lower() in USUAL_NAMES:
                    return cls(file)
            except NotAManifest:
                continue  # a shipping manifest, say: an ordinary document
        return cls()

    def about(self, name: str) -> dict[str, str]:
        """Patterns first, then the file's bare name, then its path."""
        key, found = _key(name), dict[str, str]()
        patterns = [each for each in self._patterns if fnmatch.fnmatchcase(key, each)]
        for each in (*patterns, key.rpartition("/")[2], key):
            found = _with(found, self.entries.get(each, {}))
        return found

    def unmatched(self, names: list[str]) -> list[str]:
        """A mistyped name would leave a draft admissible, so these are reported."""
        keys = {key for name in names for key in (_key(name), _key(name).rpartition("/")[2])}
        return [
            each for each in self.entries if each not in keys and not fnmatch.filter(keys, each)
        ]


def _with(earlier: dict[str, str], later: dict[str, str]) -> dict[str, str]:
    """A later entry wins, but restrictions add up."""
    both = all_of(earlier.get("restricted_to"), later.get("restricted_to"))
    return earlier | later | ({"restricted_to": both} if both else {})


def _key(name: str) -> str:
    return unicodedata.normalize(
        "NFC", name.strip().replace("\\", "/").removeprefix("./")
    ).casefold()


def _entries(file: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    try:
        content = file.read_bytes()
        records = list(_toml(content) if file.suffix.lower() == ".toml" else _table(content))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot read the manifest {file} ({one_line(error)}); correct it"
        ) from None
    keys = [next(filter(_FILE_KEY.fullmatch, record), None) for _, record in records]
    if records and not any(keys):
        raise NotAManifest(f"the manifest {file} names no files; add a column called file")
    if not records:
        raise (UsageError if _has_file_column(file) else NotAManifest)(
            f"the manifest {file} has no rows; list a file and its status, or delete it"
        )
    _check_columns(file, {name for _, record in records for name in record})
    for (where, record), key in zip(records, keys, strict=True):
        if key and record[key]:
            yield where, str(record[key]), record


def _has_file_column(file: Path) -> bool:
    tables = read_tables(file.read_bytes()) if file.suffix.lower() != ".toml" else []
    return not tables or any(map(_FILE_KEY.fullmatch, tables[0].header.cells))


def _check_columns(file: Path, names: set[str]) -> None:
    """A misspelt column would leave every draft admissible. One like "owner" is the keeper's own."""
    unknown = sorted(x for x in names if x and not (field_of(x) or _FILE_KEY.fullmatch(x)))
    for name in unknown:
        if meant := nearest_field(name):
            raise UsageError(f"the manifest {file} has a column {name!r}; did you mean {meant!r}?")
    if not any(map(field_of, names)):
        raise UsageError(
            f"the manifest {file} has no column that evigate knows "
            f"({', '.join(unknown[:5])}); add one such as status"
        )


def _table(content: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    for table in read_tables(content, may_have_units=False)[:1]:  # "hr" is no hour here
        for row in table.rows:
            yield f"line {row.number}", dict(zip(table.header.cells, row.cells, strict=False))


def _toml(content: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    """`["a.pdf"]` tables, at the top or under one key, or an array of tables with a `file` each."""

    def records(name: str, value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        if isinstance(value, list):
            yield from ((f"{name} {n}", v) for n, v in enumerate(value, 1) if isinstance(v, dict))
        elif (
            isinstance(value, dict)
            and name
            and not any(isinstance(x, dict | list) and not field_of(k) for k, x in value.items())
        ):
            yield name, {"file": name} | value
        elif isinstance(value, dict):
            for key, inner in value.items():  # an unquoted [a.pdf] is a table inside a table
                grouping = name in ("", "files", "documents", "docs")
                yield from records(key if grouping else f"{name}.{key}", inner)

    return records("", tomllib.loads(decode(content), parse_float=str))
