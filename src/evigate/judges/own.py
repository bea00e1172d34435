"""A judge of the user's own: a function, or an object that can be called."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.sentencewise.reader import rule_on
from evigate.kernel.record.judgement import Judgement, Query
from evigate.support.threads import call_user_code, in_thread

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
        loop = asyncio.get_running_loop()

        def ask(query: Query) -> Judgement:
            return asyncio.run_coroutine_threadsafe(self._ruling(query), loop).result()

        return Rulings(await in_thread(lambda: [rule_on(query, ask) for query in queries]))

    async def _ruling(self, query: Query) -> Judgement:
        if own := _as_judgement(await call_user_code(self.rule, query)):
            return own
        await self.usual.ready([query])
        return await self._unless_vetoed(query, (await self.usual.judge([query])).judgements[0])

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
