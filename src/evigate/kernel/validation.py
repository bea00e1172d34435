"""Turn what pydantic finds wrong with input into one line that names the next step."""

from __future__ import annotations

from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from evigate.errors import UsageError, one_line, suggest
from evigate.kernel.record.base import Record

_R = TypeVar("_R", bound=Record)


def validated(record: type[_R], data: object, where: str, context: object = None) -> _R:
    """Parse `data`, or say in one line what is wrong with it."""
    try:
        return record.model_validate(data, context=context)
    except ValidationError as error:
        problems = error.errors(include_url=False)
        # A mistyped key also makes the right one missing; the typo is the one to report.
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        path = ".".join(str(part) for part in problem["loc"] if not str(part).startswith("<"))
        if problem["type"] == "extra_forbidden":
            hint = suggest(str(problem["loc"][-1]), _fields_at(record, problem["loc"][:-1]))
            message = f"unknown key {one_line(path, 80)!r}; {hint}"
        elif problem["type"] == "model_type":
            keys = ", ".join(_fields_at(record, problem["loc"])[:8])
            message = f"{path or 'the input'} is {one_line(repr(problem['input']), 60)}; give keys: {keys}"
        elif problem["type"] == "missing":
            message = f"{path} is missing; add it"
        elif problem["type"] == "value_error":
            message = f"{path}: {problem['ctx']['error']}".removeprefix(": ")
        else:
            seen = one_line(repr(problem["input"]), 60)
            blank = problem["type"] in ("string_pattern_mismatch", "string_too_short")
            due = (
                "it must not be empty" if blank else problem["msg"][0].lower() + problem["msg"][1:]
            )
            message = f"{path or 'the input'} is {seen}; {due}"
        raise UsageError(f"{where}: {message}") from None


def _fields_at(record: type[Record], path: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed where an unknown one was found."""

    def records_in(annotation: Any) -> list[type[Record]]:
        if isinstance(annotation, type) and issubclass(annotation, Record):
            return [annotation]
        return [found for inner in get_args(annotation) for found in records_in(inner)]

    here = [record]
    for part in map(str, path):
        if fields := [each.model_fields[part] for each in here if part in each.model_fields]:
            here = records_in(fields[0].annotation) or here
        elif part.startswith("<"):  # the tag of a union's member
            here = [each for each in here if each.model_fields["type"].default == part[1:-1]]
    return [name for each in here for name in each.model_fields]
