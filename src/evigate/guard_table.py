"""The `[guard]` table: the arguments of a guard that are data."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from evigate.errors import suggest
from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Localised

Mode = Literal["block", "audit"]
_IMPLEMENTED_BY = {"sources": ("type",), "actions": ("function", "mcp")}


def as_tables(declared: Any) -> Any:
    """Give tools as a mapping from each name to its keys, also where they were only named."""
    names = [declared] if isinstance(declared, str) else declared
    are_names = isinstance(names, list | tuple | set) and all(isinstance(n, str) for n in names)
    return {name: {} for name in names} if are_names else declared


Tools = Annotated[dict[str, dict[str, Any]], BeforeValidator(as_tables)]


class GuardTable(Record):
    sources: Tools = {}
    actions: Tools = {}
    utilities: list[str] = []
    mode: Mode = "block"
    instructions: Literal["evidence", False] | None = None
    unverified: Literal["withhold", "deliver"] | None = None
    repairs: Annotated[int, Field(ge=0, le=5)] | None = None
    fallback: Localised | None = None
    folder: Path = Path()  # of the file, where a `lookup` is sought

    @model_validator(mode="before")
    @classmethod
    def _in_its_folder(cls, given: Any, info: ValidationInfo) -> Any:
        is_a_table = isinstance(given, Mapping)
        return {**given, "folder": Path(info.context or ".").absolute()} if is_a_table else given


def with_tools_gathered(config: Any) -> Any:
    """Move `[actions.NAME]` and `[sources.NAME]` into `[guard]`, where they are about its tools."""
    if not (isinstance(config, Mapping) and isinstance(config.get("guard"), Mapping)):
        return config
    config, guard = dict(config), dict(config["guard"])
    for kind, implementations in _IMPLEMENTED_BY.items():
        tools, tables = as_tables(guard.get(kind, {})), config.get(kind, {})
        if not (isinstance(tools, Mapping) and isinstance(tables, Mapping)):
            continue
        for name, keys in tables.items():
            if (
                name not in tools
                and isinstance(keys, Mapping)
                and keys.keys().isdisjoint(implementations)
            ):
                raise ValueError(
                    f"{kind}.{name} is not among the {kind} of [guard]; {suggest(name, tools)}"
                )
        moved = {
            name: {**keys, **tools[name]}
            for name, keys in tables.items()
            if isinstance(keys, Mapping) and isinstance(tools.get(name), Mapping)
            if keys.keys().isdisjoint(implementations)
        }
        guard[kind] = {**tools, **moved}
        config[kind] = {name: keys for name, keys in tables.items() if name not in moved}
    return config | {"guard": guard}
