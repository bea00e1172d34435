"""A judge of the user's own: a function, or an object that can be called."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.kernel.record.judgement import Judgement, Query
from evigate.support.threads import call_user_code

Rule = Callable[[Query], Any]  # gives a Judgement, a label, or None


class OwnJudge(Judge):
    """What `rule` leaves open, by returning None, goes to the `usual` judge."""

    picks = True

    def __init__(self, rule: Rule, code: str, usual: Judge) -> None:
        self.rule, self.code, self.usual = rule, code, usual

    def identity(self) -> dict[str, Any]:
        settings = self.rule.identity() if hasattr(self.rule, "identity") else None
        return self.usual.identity() | {"own": self.code, "own_settings": settings}

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        own = [_as_judgement(await call_user_code(self.rule, query)) for query in queries]
        left = [query for query, ruling in zip(queries, own, strict=True) if ruling is None]
        await self.usual.ready(left)
        found = zip(left, (await self.usual.judge(left)).judgements, strict=True)
        usual = iter([await self._unless_vetoed(query, ruling) for query, ruling in found])
        return Rulings([ruling or next(usual) for ruling in own])

    async def _unless_vetoed(self, query: Query, ruling: Judgement) -> Judgement:
        """What the usual judge picks is not judged again, so the user's has its say here."""
        for quotation in ruling.quotations:
            cited = [query.excerpts[quotation.excerpt]]
            asked = Query(
                op="supports", question=query.question, statement=quotation.text, excerpts=cited
            )
            own = _as_judgement(await call_user_code(self.rule, asked))
            if own and own.label != "supports":
                return Judgement(label="irrelevant", near=[])
        return ruling


def _as_judgement(ruling: object) -> Judgement | None:
    if ruling is None or isinstance(ruling, Judgement):
        return ruling
    return Judgement.model_validate({"label": ruling})
