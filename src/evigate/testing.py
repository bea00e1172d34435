"""Scripted stand-ins for your own tests. They follow a script, so they show nothing about quality."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.kernel.record.judgement import Judgement, Query

__all__ = ["Judgement", "Query", "ScriptedJudge", "ScriptedSource"]

Ruling = str | Judgement | Exception | Callable[[Query], "Ruling"]


class ScriptedSource:
    """A `python` source that gives its replies in turn, and then repeats the last.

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
        """Its table under `sources`."""
        return {"type": "python", "function": self, **options}


class ScriptedJudge(Judge):
    """Says `supports` to everything, except as scripted for an operation.

    `ScriptedJudge(answers="partial")` gives that label. A script may also be a `Judgement`, an
    exception to raise, or a function from the `Query` to any of these.
    """

    def __init__(self, **script: Ruling) -> None:
        self.script = script
        self.queries: list[Query] = []

    def identity(self) -> dict[str, Any]:
        return {"name": "scripted"}

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        self.queries += queries
        return Rulings([self._rule(self.script.get(q.op, "supports"), q) for q in queries])

    def _rule(self, ruling: Ruling, query: Query) -> Judgement:
        if isinstance(ruling, Exception):
            raise ruling
        if isinstance(ruling, str):
            return Judgement.model_validate({"label": ruling})
        return ruling if isinstance(ruling, Judgement) else self._rule(ruling(query), query)
