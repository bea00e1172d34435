"""The local judge first, and a language model for what it cannot settle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.kernel.record.judgement import Judgement, Query
from evigate.llm.chat import Chat

SETTLED = 0.9  # a lower probability of support is worth a second opinion


class Cascade(Judge):
    """The runtime makes the appeal, as a call of its own that is charged to the budget."""

    picks = True

    def __init__(self, local: Judge, higher: Judge) -> None:
        self.local, self.higher = local, higher

    @property
    def chats(self) -> list[Chat]:
        return self.higher.chats

    def identity(self) -> dict[str, Any]:
        return self.local.identity() | {"appeal": self.higher.identity()}

    async def ready(self, queries: Sequence[Query]) -> None:
        await self.local.ready(queries)

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        return await self.local.judge(queries)


def is_settled(query: Query, ruling: Judgement) -> bool:
    """Small models can vouch for little, so a no of theirs is only a doubt."""
    if query.op == "reads":
        return ruling.label in ("supports", "irrelevant")
    is_marginal = query.op == "supports" and float(ruling.score or 1) < SETTLED
    return ruling.label == "supports" and not (ruling.cause or is_marginal)
