"""Scripted stand-ins for your own tests. They follow a script, so they show nothing about quality."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.quote import meaning_without_a_model
from evigate.judges.sentencewise.reader import rule_on
from evigate.kernel.record.judgement import Judgement, Query
from evigate.llm.chat import Chat, Completion, Prompt, ToolCall, Turn

__all__ = ["ScriptedJudge", "ScriptedModel", "ScriptedSource"]

Ruling = str | Judgement | Exception | Callable[[Query], "Ruling"]
Call = tuple[str, Mapping[str, Any]]


class ScriptedSource:
    """A `python` source that gives its `replies` in turn, and then repeats the last.

    A reply is a list of passages, or an exception to raise. `queries` holds what was asked.
    """

    def __init__(self, *replies: Sequence[Any] | Exception) -> None:
        self.replies = replies or ([],)
        self.queries: list[str] = []

    def __call__(self, query: str, top_k: int, **params: Any) -> Sequence[Any]:
        self.queries.append(query)
        reply = self.replies[min(len(self.queries), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def config(self, **options: Any) -> dict[str, Any]:
        """Its table under `sources`, with any `options` of evidence policy."""
        return {"type": "python", "function": self, **options}


class ScriptedJudge(Judge):
    """Says `supports` to everything, except where `script` names the operation.

    `ScriptedJudge(answers="partial")` gives that label. A script may also be a `Judgement`, an
    exception to raise, or a function from the `Query` to any of these. Unless `means` is scripted,
    what a sentence means is told from its wording.
    """

    def __init__(self, **script: Ruling) -> None:
        self.script = script
        self.queries: list[Query] = []

    def identity(self) -> dict[str, Any]:
        return {"name": "scripted"}

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        return Rulings([rule_on(query, self._ask) for query in queries])

    def _ask(self, query: Query) -> Judgement:
        self.queries.append(query)
        script = {"means": meaning_without_a_model} | self.script
        return self._rule(script.get(query.op, "supports"), query)

    def _rule(self, ruling: Ruling, query: Query) -> Judgement:
        if isinstance(ruling, Exception):
            raise ruling
        if isinstance(ruling, str):
            return Judgement.model_validate({"label": ruling})
        return ruling if isinstance(ruling, Judgement) else self._rule(ruling(query), query)


class ScriptedModel(Chat):
    """A `model` that takes its `turns` as scripted, and then repeats the last.

    A turn is prose, a `(command, arguments)` pair, a list of such pairs, or an exception to raise.
    Ids end in a tag that differs from run to run, so write `{E1.2}` for the second passage of the
    first attempt, and `{U1}` for the question. `prompts` holds all that the model was shown.
    """

    def __init__(self, *turns: str | Call | list[Call] | Exception) -> None:
        self.turns = turns
        self.prompts: list[Prompt] = []

    def identity(self) -> dict[str, Any]:
        return {"name": "scripted"}

    async def complete(self, prompt: Prompt) -> Completion:
        taken = sum(turn.role == "assistant" for turn in prompt.turns)
        if len(prompt.turns) == 1 and not prompt.tools:  # asked for prose, outside the transcript
            taken = len(self.turns)
        self.prompts.append(prompt)
        step = self.turns[min(taken, len(self.turns) - 1)]
        if isinstance(step, Exception):
            raise step
        turn = Turn(role="assistant", text=step) if isinstance(step, str) else _calls(step, prompt)
        length = sum(len(each.text) for each in (*prompt.turns, turn))
        return Completion(turn, {"tokens": Decimal(length // 4)})


def _calls(step: Call | list[Call], prompt: Prompt) -> Turn:
    tags = re.findall(r'"U1-(\w{6})"', prompt.turns[0].text) or [""]
    calls = [
        ToolCall(
            id=f"call-{len(prompt.turns)}-{number}",
            name=name,
            arguments=re.sub(r"\{([A-Z][\d.]+)\}", rf"\1-{tags[-1]}", json.dumps(arguments)),
        )
        for number, (name, arguments) in enumerate(step if isinstance(step, list) else [step])
    ]
    return Turn(role="assistant", calls=calls)
