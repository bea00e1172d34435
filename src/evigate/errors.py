"""The exceptions that reach users. Each message is one line: what, where, the next step."""

from __future__ import annotations

import difflib
import importlib.util
from collections.abc import Iterable


class EvigateError(Exception):
    """Base class of every error that evigate raises on purpose."""


class UsageError(EvigateError):
    """Bad usage, configuration or input. Nothing was recorded."""


class Fault(EvigateError):
    """Something that evigate needs is broken or absent: a model, a provider, the ledger."""


class DamagedRecord(Fault):
    """A stored run does not verify, or holds an event that this version does not know."""


def one_line(value: object, limit: int = 300) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def describe(error: BaseException) -> str:
    """An exception from someone else's code, as one line."""
    message = one_line(error)
    if isinstance(error, EvigateError):
        return message
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def suggest(name: str, known: Iterable[str]) -> str:
    """The next step after an unknown name: the nearest known one, or all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "none is defined"


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise UsageError(f"this needs the {extra} extra; run: pip install 'evigate[{extra}]'")
