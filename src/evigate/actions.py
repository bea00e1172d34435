"""An `[actions.NAME]` table: a function of the user's own that writes."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator
from pydantic_core import to_jsonable_python

from evigate.errors import EvigateError, UsageError, one_line, require_extra
from evigate.judges.wording.confirmations import after_error
from evigate.kernel.record.policy import ActionRules, Parameter
from evigate.kernel.rules.business import unknown_arguments
from evigate.kernel.rules.expressions import evaluate, names_in
from evigate.sources.base import Seconds
from evigate.sources.functions import FunctionRef
from evigate.sources.mcp_client import McpAction, ToolFailed
from evigate.sources.tool_results import content_of
from evigate.support.threads import call_user_code

_TYPES = {
    "str": "string", "int": "integer", "float": "number", "bool": "boolean",
    "datetime": "datetime", "list": "array",
}  # fmt: skip


class ActionFailed(EvigateError):
    """Raise this from an action when it is certain that nothing was changed."""


class Paused(ActionFailed):
    """The tool stopped to ask a person. It is called again after the reply."""


class Unconfirmed(EvigateError):
    """The reply reports an error after which the write may still have been made."""


def _is_cel(expression: str) -> str:
    try:
        names_in(expression)
    except Exception as error:
        raise ValueError(
            f"it is not CEL ({one_line(error, 80)}); write it like reply.code != 0"
        ) from None
    return expression


class ActionConfig(ActionRules):
    function: FunctionRef | None = None
    mcp: McpAction | None = None
    lookup: FunctionRef | None = None
    timeout: Seconds = 30
    failed_when: Annotated[str, AfterValidator(_is_cel)] | None = None  # CEL, over `reply`

    @model_validator(mode="after")
    def _has_one_writer(self) -> Self:
        if (self.function is None) == (self.mcp is None):
            raise ValueError("it is not clear what carries it out; give either function or mcp")
        return self

    @cached_property
    def _function(self) -> Callable[..., Any]:
        if self.function:
            return self.function.load()
        require_extra("mcp", "mcp")
        return self._over_mcp

    async def _over_mcp(self, key: str, /, **args: Any) -> object:
        assert self.mcp
        try:
            keyed = {self.mcp.key_argument: key} if self.mcp.key_argument else {}
            return await self.mcp.call(args | keyed) or "ok"  # no isError is its confirmation
        except ToolFailed as error:
            raise ActionFailed(str(error)) if self.mcp.on_error == "failed" else error from None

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
        for key, name in (
            unknown_arguments(self, list(shared["params"])) if shared["params"] is not None else ()
        ):
            raise UsageError(
                f"{key} names {name!r}, which is no argument of its action; correct it"
            )
        if self.hand_over and "approval" not in self.model_fields_set:
            shared["approval"] = False
        summary = (inspect.getdoc(self._function) or "").partition("\n")[0]
        described = self.description or (summary if inspect.isroutine(self._function) else "")
        return ActionRules(**shared | {"description": described})

    def identity(self) -> dict[str, Any]:
        lookup = self.lookup and self.lookup.identity()
        tool = self.mcp and self.mcp.model_dump(include={"tool", "key_argument", "on_error"})
        function = self.function.identity() if self.function else tool
        signal = {"failed_when": self.failed_when} if self.failed_when else {}
        return {"function": function, "lookup": lookup, "timeout": self.timeout} | signal

    async def write(self, key: str, args: Mapping[str, Any], subject: str | None) -> Any:
        times = {name for name, each in self._arguments.items() if _type_name(each) == "datetime"}
        given = {n: datetime.fromisoformat(v) if n in times else v for n, v in args.items()}
        bound = {"subject": subject} if "subject" in self._arguments else {}
        try:
            inspect.signature(self._function).bind(key, **given | bound)
        except TypeError as error:
            raise ActionFailed(f"it cannot be called with those arguments: {error}") from None
        reply = await call_user_code(self._function, key, **given | bound)
        if self.failed_when and evaluate(
            self.failed_when, {"reply": to_jsonable_python(content_of(reply), fallback=str)}
        ):
            raise ActionFailed(str(reply))
        return reply

    async def find(self, key: str) -> Any:
        assert self.lookup
        return await call_user_code(self.lookup.load(), key)


def refusal(error: str) -> EvigateError:
    """What a reply that reports `error` says of the write."""
    return Unconfirmed(error) if after_error(error) == "unknown" else ActionFailed(error)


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
