"""What the runtime needs of a judge."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, ClassVar

from evigate.kernel.record.judgement import Judgement, Query
from evigate.llm.chat import Chat


@dataclass(frozen=True)
class Rulings:
    """One judgement for each query, and what they cost if that is known."""

    judgements: list[Judgement]
    used: dict[str, Decimal] | None = field(default_factory=dict)
    queued_ms: int = 0


class Judge(ABC):
    """`judge` raises `Fault` if its model cannot be reached. Any other failure is `unchecked`."""

    picks: ClassVar[bool] = False  # whether it can be asked to pick the sentences that answer

    @property
    def chats(self) -> list[Chat]:
        """The language models that it may call."""
        return []

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that could change its judgements."""

    def for_run(self, run: str) -> Judge:
        """The judge that rules in this run."""
        return self

    async def ready(self, queries: Sequence[Query]) -> None:  # noqa: B027
        """Download and load what these queries need, before anything is timed."""

    def most_cost(self, queries: Sequence[Query]) -> tuple[int, Decimal]:
        """An upper bound in tokens and money."""
        return 0, Decimal(0)

    @abstractmethod
    async def judge(self, queries: Sequence[Query]) -> Rulings: ...
