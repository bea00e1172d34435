"""A row as a case. What is not understood is an error, so that no check passes by being misread."""

from __future__ import annotations

import difflib
import re
from typing import Any

from evigate.errors import UsageError, one_line
from evigate.evaluation.cases import Case, Expect
from evigate.kernel.validation import validated

_KNOWN = [*Case.model_fields, *Expect.model_fields]
_SOUNDS_EXPECTED = re.compile(
    r"(?:^|_)(?:expect\w*|says?|must|should|never|not|forbid\w*|contains?|includes?|outcome|date)(?:_|$)"
    r"|期望|预期|答案|不得|不能|不应|应当|必须|禁止|包含|日期"
)


def _name(key: str) -> str:
    name = re.sub(r"[\s.-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip()).lower())
    return re.sub(r"^expect(?:ed)?_(?=.)", "", name)


def _given(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if value not in ("", None)}


def ignored_keys(row: dict[str, Any]) -> list[str]:
    return [key or "a column without a name" for key in _given(row) if _name(key) not in _KNOWN]


def case_from(row: dict[str, Any]) -> Case:
    """An expectation may stand beside `expect`, as it does in a table."""
    for key in ignored_keys(row):
        near = difflib.get_close_matches(_name(key), _KNOWN, n=1, cutoff=0.8)
        if near or _SOUNDS_EXPECTED.search(key.lower()) or _SOUNDS_EXPECTED.search(_name(key)):
            hint = (
                f"did you mean {near[0]!r}?"
                if near
                else f"use one of {', '.join(Expect.model_fields)}, as_of"
            )
            raise UsageError(
                f"{one_line(key, 40)!r} is no part of a case, so it would not be checked; {hint}"
            )
    given = {_name(key): value for key, value in _given(row).items()}
    if not str(given.get("question", "")).strip():
        raise UsageError("the case has no question; fill it in, or delete the row")
    beside = {name: given[name] for name in Expect.model_fields if name in given}
    expect = given.get("expect", {})
    if isinstance(expect, dict) and (twice := expect.keys() & beside.keys()):
        raise UsageError(f"{min(twice)} is given both in and beside `expect`; keep one")
    whole = beside | expect if isinstance(expect, dict) else expect
    return validated(Case, {"id": ""} | given | {"expect": whole}, "the case")
