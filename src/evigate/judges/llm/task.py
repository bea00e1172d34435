"""What the tasks share: their shape, and how a model's report is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from evigate.kernel.record.judgement import Judgement, Query
from evigate.llm.chat import Completion

_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)
_THINKING = re.compile(r"^\s*<think>.*?</think>", re.DOTALL)
_M = TypeVar("_M", bound=BaseModel)


class Task(NamedTuple):
    """One call. With a `form`, the model is offered a tool to report by."""

    queries: Sequence[Query]
    instructions: str
    message: str
    read: Callable[[Completion], list[Judgement]]
    form: type[BaseModel] | None = None


def report_in(completion: Completion, form: type[_M]) -> _M | str:
    """Give the report, or the cause for which there is none. Prose is never searched for a verdict."""
    turn = completion.turn
    text = turn.calls[0].arguments if turn.calls else _THINKING.sub("", turn.text).strip()
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    if not text:
        return "judge_absent"
    if not text.startswith(("{", "[", "```")):
        return "prose_reply"
    try:
        return "invalid_json" if len(turn.calls) > 1 else form.model_validate_json(text)
    except ValidationError:
        return "invalid_json"
