"""A judge that keeps its rulings on disk, so that an audit which is run again pays for none twice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.cascade import Cascade
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.rules.arguments import digest
from evigate.ledger.ledger import Ledger
from evigate.llm.chat import Chat, spending

KIND = "ruling"


def keeping(judge: Judge, ledger: Ledger) -> Judge:
    if isinstance(judge, Cascade):
        return Cascade(judge.local, _Keeping(judge.higher, ledger))
    return _Keeping(judge, ledger)


class _Keeping(Judge):
    """A ruling is kept under all that it depends on. One that failed is not kept."""

    def __init__(self, judge: Judge, ledger: Ledger) -> None:
        self._judge, self._ledger, self._name = judge, ledger, digest(judge.identity())

    @property
    def chats(self) -> list[Chat]:
        return self._judge.chats

    def identity(self) -> dict[str, Any]:
        return self._judge.identity()

    async def ready(self, queries: Sequence[Query]) -> None:
        kept = await self._kept(queries)
        if new := [query for query in queries if query.key not in kept]:
            await self._judge.ready(new)

    def most_cost(self, queries: Sequence[Query]) -> tuple[int, Decimal]:
        return self._judge.most_cost(queries)

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        kept = await self._kept(queries)
        new = [query for query in queries if query.key not in kept]
        rulings = await self._judge.judge(new) if new else Rulings([], spending(0, 0, Decimal(0)))
        for query, ruling in zip(new, rulings.judgements, strict=True):
            kept[query.key] = ruling
            if ruling.label != "unchecked" and all(
                f.verdict != "unchecked" for f in ruling.findings
            ):
                await self._keep(query, ruling)
        return replace(rulings, judgements=[kept[query.key] for query in queries])

    async def _kept(self, queries: Sequence[Query]) -> dict[str, Judgement]:
        keys = [query.key for query in queries]
        found = await self._ledger.call(
            lambda store: {key: store.registered(KIND, f"{self._name} {key}") for key in keys}
        )
        return {key: Judgement.model_validate(ruling) for key, ruling in found.items() if ruling}

    async def _keep(self, query: Query, ruling: Judgement) -> None:
        name, content = (
            f"{self._name} {query.key}",
            ruling.model_dump(mode="json", exclude_defaults=True),
        )
        await self._ledger.call(lambda store: store.register(KIND, name, content))
