"""A guard's default judge: the model of the agent that it guards."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from evigate.judges.base import Judge, Rulings
from evigate.judges.llm.judge import PROMPTS, LlmJudge
from evigate.kernel.record.judgement import Query, unchecked
from evigate.llm.chat import Chat, Completion, Prompt, Turn, spending
from evigate.llm.provider import Price
from evigate.support.recent import Recent

MAX_OPEN_RUNS = 10_000


class Written(NamedTuple):
    text: str
    tokens: tuple[int, int]  # read and written


@dataclass(frozen=True)
class AgentsModel:
    """How a framework calls the agent's model on its own: with no tools, history or stream."""

    name: str
    send: Callable[[str, str], Awaitable[Written]]  # given the instructions and one message


class _Borrowed(Chat):
    def __init__(self, model: AgentsModel, price: Price | None) -> None:
        self.model, self.own_price = model, price

    def identity(self) -> dict[str, Any]:
        return {"name": self.model.name}

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        return self.own_price.of(input_tokens, output_tokens) if self.own_price else None

    async def complete(self, prompt: Prompt) -> Completion:
        text, tokens = await self.model.send(prompt.instructions, prompt.turns[0].text)
        used = spending(*tokens, self.price(*tokens)) if any(tokens) else None
        return Completion(Turn(role="assistant", text=text), used)


class BorrowedJudge(Judge):
    """It stands for whichever model the agent uses in a run. The ledger names that with each call."""

    def __init__(self, local: Judge, price: Price | None) -> None:
        self.local, self.price = local, price
        self._judges = Recent[str, Judge](MAX_OPEN_RUNS)

    def identity(self) -> dict[str, Any]:
        return self.local.identity() | {"name": "agent", "prompts": PROMPTS}

    def lend(self, run: str, model: AgentsModel | None) -> None:
        """Have `model` judge a run. A test or function model is None, and cannot."""
        self._judges.put(run, LlmJudge(_Borrowed(model, self.price)) if model else self.local)

    def release(self, run: str) -> None:
        self._judges.take(run)

    def for_run(self, run: str) -> Judge:
        return self._judges.get(run) or self

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        """Confirm nothing: this process has not been shown the agent's model."""
        return Rulings([unchecked("no_language_model")] * len(queries))
