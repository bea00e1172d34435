"""Structured output, written as the list that a person would read, so that each field is checked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evigate.text.json_fields import MAX_DEPTH, parsed, words_of


def as_list(output: str) -> str:
    data = parsed(output)
    return output if data is None else "\n".join(_lines(data, "", 0))


def _lines(value: Any, name: str, depth: int) -> Iterator[str]:
    marker = "  " * depth + "- "
    if isinstance(value, dict | list) and depth < MAX_DEPTH:
        if name and value:
            yield f"{marker}{name}:"
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            is_scalar = not isinstance(inner, dict | list)
            label = " ".join(words_of(key)) if isinstance(key, str) else "" if is_scalar else "item"
            yield from _lines(inner, label, depth + bool(name))
    elif isinstance(value, bool):  # {"booked": true} says what "Booked." does
        yield f"{marker}{name.capitalize() if value else f'Not {name}'}."
    elif value is not None and (text := " ".join(str(value).split())):
        is_prose = text.endswith((".", "?", "!", "。", "？", "！")) or not name
        yield f"{marker}{text}" if is_prose else f"{marker}{name}: {text}"
