"""A first `[guard]` table, guessed from the names of the tools. A person has to read it before it is used."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from evigate.text.json_fields import words_of

_READS = frozenset(
    "get list search find lookup look read fetch query retrieve show view describe count".split()  # noqa: SIM905
)
_READS_IN_CHINESE = ("查", "获取", "搜索", "读取", "列出")
_NEITHER = frozenset("calculate calculator calc compute convert think scratchpad".split())  # noqa: SIM905


def proposed_table(tools: Iterable[str]) -> str:
    """Any tool that is not plainly something else is taken for an action, since that is checked most."""
    kinds: dict[str, list[str]] = {"sources": [], "actions": [], "utilities": []}
    for name in sorted(set(tools)):
        words = words_of(re.split(r"__|[./]", name)[-1]) or [""]
        does_more = not {"and", "or"}.isdisjoint(words)
        reads = not does_more and (
            words[0] in _READS
            or name.startswith(_READS_IN_CHINESE)
            or words[-1] in ("search", "lookup")
        )
        kinds["sources" if reads else "utilities" if words[0] in _NEITHER else "actions"].append(
            name
        )
    sources, actions, utilities = (
        json.dumps(names, ensure_ascii=False) for names in kinds.values()
    )
    return (
        f"[guard]\nsources = {sources}  # they only read\nactions = {actions}  # they change something\n"
        f"utilities = {utilities}  # they do neither\n"
    )
