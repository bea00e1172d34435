"""An `[actions.NAME]` table: a function of the user's own that writes."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from evigate.errors import EvigateError, UsageError
from evigate.kernel.record.policy import ActionRules, Parameter
from evigate.sources.base import Seconds
from evigate.sources.functions import FunctionRef
from evigate.threads import call_user_code

_TYPES = {
    "str": "string", "int": "integer", "float": "number", "bool": "boolean",
    "datetime": "datetime", "list": "array",
}  # fmt: skip


class ActionFailed(EvigateError):
    """Raise this from an action when it is certain that nothing was changed."""


class ActionConfig(ActionRules):
    function: FunctionRef
    lookup: FunctionRef | None = None
    timeout: Seconds = 30

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self.function.load()

    @cached_property
    def _arguments(self) -> dict[str, inspect.Parameter]:
        """All but the first, which takes the key."""
        every = list(inspect.signature(self._function).parameters.values())
        if not every or every[0].kind in (every[0].KEYWORD_ONLY, every[0].VAR_KEYWORD):
            name = getattr(self._function, "__name__", "an action")
            raise UsageError(f"{name} takes no idempotency key; make it take (key, …)")
        return {each.name: each for each in every[1:] if each.kind != each.VAR_POSITIONAL}

    def policy(self) -> ActionRules:
        shared = {name: getattr(self, name) for name in ActionRules.model_fields}
        own = {n: each for n, each in self._arguments.items() if n != "subject"}
        if self.params is None and all(each.kind != each.VAR_KEYWORD for each in own.values()):
            shared["params"] = {name: _parameter(each) for name, each in own.items()}
        if shared["params"] is not None and (unknown := set(self.target) - set(shared["params"])):
            raise UsageError(
                f"the target {min(unknown)!r} is no argument of its action; correct it"
            )
        summary = (inspect.getdoc(self._function) or "").partition("\n")[0]
        described = self.description or (summary if inspect.isroutine(self._function) else "")
        return ActionRules(**shared | {"description": described})

    def identity(self) -> dict[str, Any]:
        lookup = self.lookup and self.lookup.identity()
        return {"function": self.function.identity(), "lookup": lookup, "timeout": self.timeout}

    async def write(self, key: str, args: Mapping[str, Any], subject: str | None) -> Any:
        times = {name for name, each in self._arguments.items() if _type_name(each) == "datetime"}
        given = {n: datetime.fromisoformat(v) if n in times else v for n, v in args.items()}
        bound = {"subject": subject} if "subject" in self._arguments else {}
        return await call_user_code(self._function, key, **given | bound)

    async def find(self, key: str) -> Any:
        assert self.lookup
        return await call_user_code(self.lookup.load(), key)


def _type_name(argument: inspect.Parameter) -> str:
    """Whether the annotation is an object or, as in a module with lazy annotations, its text."""
    written = argument.annotation
    text = written.__name__ if type(written) is type else str(written)
    return re.sub(r"\b\w+\.| \| None|^Optional\[|\[.*|\]$", "", text.removeprefix("typing."))


def _parameter(argument: inspect.Parameter) -> Parameter:
    literal = typing.get_origin(argument.annotation) is typing.Literal
    choices = list(map(str, typing.get_args(argument.annotation))) if literal else None
    kind: Any = _TYPES.get(_type_name(argument), "any")
    return Parameter(type=kind, required=argument.default is argument.empty, choices=choices)
