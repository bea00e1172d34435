"""The local judge first, and a language model for what it cannot settle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.quote import without_reading
from evigate.kernel.record.judgement import Judgement, Query, unchecked
from evigate.llm.chat import Chat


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
        await self.local.ready([query for query in queries if not _needs_reading(query)])

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        local = await self.local.judge([query for query in queries if not _needs_reading(query)])
        rulings = iter(local.judgements)
        return replace(
            local,
            judgements=[
                _unread(query) if _needs_reading(query) else next(rulings) for query in queries
            ],
        )


def _needs_reading(query: Query) -> bool:
    """Reworded claims, conclusions and all about a write are for the language model alone."""
    return query.op in ("grounds", "confirms") or query.meaning == "requested"


def _unread(query: Query) -> Judgement:
    quoted = without_reading(query) if query.op == "grounds" else None
    return quoted or unchecked("no_language_model")


def is_settled(query: Query, ruling: Judgement) -> bool:
    """Small models can vouch for little, so a no of theirs is only a doubt."""
    if query.op == "reads":
        return ruling.label in ("supports", "irrelevant")
    return ruling.label == "supports" and not ruling.cause
