"""A framework's tools as sources and actions. The framework still runs them, when it is allowed to."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from evigate.config import Config
from evigate.errors import UsageError
from evigate.sources.python import as_passages

Declared = Sequence[str] | Mapping[str, Mapping[str, Any]]
Execute = Callable[[], Awaitable[Any]]

executing: ContextVar[Execute] = ContextVar("executing")
_key: ContextVar[str] = ContextVar("key")


def idempotency_key() -> str:
    """Inside a guarded action: the key that its `lookup` will be asked about."""
    try:
        return _key.get()
    except LookupError:
        raise UsageError("no guarded action is running; call this inside one") from None


async def _read(query: str, top_k: int) -> object:
    return as_passages(await executing.get()())


async def _write(key: str, /, **args: Any) -> object:
    _key.set(key)
    return await executing.get()()


def _tables(declared: Declared, usual: Mapping[str, Any]) -> dict[str, Any]:
    names = [declared] if isinstance(declared, str) else declared
    return {n: {**usual, **(declared[n] if isinstance(declared, Mapping) else {})} for n in names}


def configured(
    config: Config | Mapping[str, Any] | str | os.PathLike[str] | None,
    sources: Declared,
    actions: Declared,
) -> Config:
    if not isinstance(config, Config):
        config = (
            Config.from_dict(config or {})
            if isinstance(config, Mapping | None)
            else Config.load(config)
        )
    reads = _tables(sources, {"type": "python", "function": _read})
    writes = _tables(actions, {"function": _write})
    if both := reads.keys() & writes.keys():
        raise UsageError(f"the tool {min(both)!r} is both a source and an action; choose one")
    budget = config.budget.model_dump(exclude_unset=True)
    if reads:  # its one gap may use all of the budget
        budget = (
            dict.fromkeys(("attempts_per_gap", "attempts_per_minor_gap"), config.budget.attempts)
            | budget
        )
    more = {"sources": config.sources | reads, "actions": config.actions | writes, "budget": budget}
    return Config.from_dict({name: getattr(config, name) for name in Config.model_fields} | more)
