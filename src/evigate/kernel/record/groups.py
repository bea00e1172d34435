"""Who may read a passage. A restriction names groups, and a reader has to be in one of them.

A passage can be under several, such as its own and its folder's, and then each must be met. They
are kept as one text, a line each, which reads as it is written: `hr, legal`.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from evigate.errors import one_line
from evigate.text.script import normalise

NOBODY = "(nobody)"  # no group can have this name
MAX_GROUPS = 200
_NAME = re.compile(r"\w[\w .@/+&-]{0,99}")


def group_name(given: str) -> str:
    """Give the form in which names are compared. Raises ValueError if it is no name."""
    if not _NAME.fullmatch(name := normalise(given)):
        raise ValueError(
            f"{one_line(given, 40)!r} is no group; use up to 100 letters, digits, spaces and .@/+&_-"
        )
    return name


def restriction(given: object) -> str:
    """Read one restriction: a list of names, or a text of them. Anything else admits nobody."""
    listed = given if isinstance(given, list | tuple | set | frozenset) else [given]
    if not all(type(item) in (str, int) for item in listed):
        return NOBODY
    parts = [
        part for item in listed for part in re.split(r"[,;|，；、]", str(item)) if part.strip()
    ]
    try:
        return ", ".join(sorted(set(map(group_name, parts)))) or NOBODY
    except ValueError:
        return NOBODY


def restrictions(given: object) -> str | None:
    """Read what a source has marked a passage with. Only None means everyone."""
    if given is None:
        return None
    return all_of(*map(restriction, given.split("\n") if isinstance(given, str) else [given]))


def all_of(*several: str | None) -> str | None:
    lines = (line for written in several if written for line in written.split("\n"))
    return "\n".join(dict.fromkeys(lines)) or None


def may_read(restricted_to: str | None, groups: Collection[str]) -> bool:
    lines = () if restricted_to is None else restricted_to.split("\n")
    return all(any(name in groups for name in line.split(", ")) for line in lines)
