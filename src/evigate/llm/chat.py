"""One request to a language model, in terms that do not depend on any provider or library."""

from __future__ import annotations

import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic_core import to_json

from evigate.errors import Fault
from evigate.kernel.record.base import Record
from evigate.kernel.tools import Tool

_CHEAP = f"{string.ascii_letters} ".encode()


def most_tokens(text: str) -> int:
    every = text.encode(errors="replace")
    return (len(every) + len(every.translate(None, _CHEAP)) + 1) // 2


# Half of a surrogate pair can come out of a model, and cannot be stored.
Written = Annotated[str, BeforeValidator(lambda text: text.encode(errors="replace").decode())]


class ToolCall(Record):
    id: Written
    name: Written
    arguments: Written  # as the model wrote them, which may not be JSON


class Turn(Record):
    """One message. The ledger stores these, so that any process can resume a planner."""

    role: Literal["user", "assistant", "tool"]
    text: Written = ""
    calls: list[ToolCall] = []
    answers: ToolCall | None = None  # the call whose result this is
    native: Any = None  # the provider's own form, which may hold signed reasoning

    @cached_property
    def most_tokens(self) -> int:
        return most_tokens(self.model_dump_json(exclude={"native"}, exclude_defaults=True))


@dataclass(frozen=True)
class Prompt:
    instructions: str
    turns: Sequence[Turn]
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class Completion:
    turn: Turn
    used: dict[str, Decimal] | None  # None if the provider did not say
    truncated: bool = False


class Rejected(Fault):
    """The provider refused the request, so it cost nothing."""


class ContextOverflow(Rejected):
    pass


class NoToolCalling(Rejected):
    pass


class Chat(ABC):
    max_output_tokens = 4096

    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    async def ready(self) -> None:  # noqa: B027
        """Raise `UsageError` if the model cannot be used as it is configured."""

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        return Decimal(0)

    @abstractmethod
    async def complete(self, prompt: Prompt) -> Completion: ...

    def most_cost(self, prompt: Prompt) -> tuple[int, Decimal]:
        """Without the provider's tokenizer: a token for every byte, or for every two letters."""
        fixed = most_tokens(to_json([prompt.instructions, prompt.tools]).decode())
        tokens = fixed + sum(turn.most_tokens for turn in prompt.turns)
        money = self.price(tokens, self.max_output_tokens)
        return tokens + self.max_output_tokens, money or Decimal(0)
