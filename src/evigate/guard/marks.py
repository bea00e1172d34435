"""The id of a run, inside the id of each tool call that a client is given.

The provider is given its own ids back. One of OpenAI's, once marked, is still within their 40 characters.
"""

from __future__ import annotations

import re
from typing import Any

_MARKED = re.compile(r"e([a-z2-9]{12})[0-9a-f]{2}([_-])(.*)", re.DOTALL)
_USUAL = "call_"
_KEYS = ("id", "tool_call_id", "call_id", "tool_use_id")


def marked(call_id: str, run: str, number: int) -> str:
    """`number` tells the calls of a run apart, since some providers give them all one id."""
    joint = "_" if call_id.startswith(_USUAL) else "-"
    return f"e{run.removeprefix('r-')}{number % 256:02x}{joint}{call_id.removeprefix(_USUAL)}"


def run_of(call_id: str) -> str | None:
    return f"r-{found[1]}" if (found := _MARKED.fullmatch(call_id)) else None


def unmarked(value: Any, key: str = "") -> Any:
    """Give messages with the provider's own ids."""
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    if isinstance(value, dict) and key != "input":
        return {name: unmarked(inner, name) for name, inner in value.items()}
    found = key in _KEYS and isinstance(value, str) and _MARKED.fullmatch(value)
    return _USUAL * (found[2] == "_") + found[3] if found else value
