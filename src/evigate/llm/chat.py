"""One request to a language model, in terms that do not depend on any provider or library."""

from __future__ import annotations

import math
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
FRAMING = 600  # tokens that a provider adds to a request, mostly to explain tools
TURN_FRAMING = 16


def most_tokens(text: str) -> int:
    """For text in ordinary words: a token for every two letters, and one for any other byte."""
    every = text.encode(errors="replace")
    return (len(every) + len(every.translate(None, _CHEAP)) + 1) // 2


# Half of a surrogate pair can come out of a model, and cannot be stored.
Written = Annotated[str, BeforeValidator(lambda text: text.encode(errors="replace").decode())]

EXAMPLE = "openai:gpt-6.1-terra"  # a model's name, for messages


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
    context: int = 0  # of a reply: the tokens that the provider counted, up to and including it

    @cached_property
    def size(self) -> int:
        """In bytes. No tokenizer makes more tokens than that."""
        return len(self.model_dump_json(exclude_defaults=True).encode()) + TURN_FRAMING


@dataclass(frozen=True)
class Prompt:
    instructions: str
    turns: Sequence[Turn]
    tools: Sequence[Tool] = ()

    def parts(self) -> tuple[int, str, int]:
        """Tokens that the provider has counted before, our own fixed text, and the other bytes."""
        counted = max((at + 1 for at, turn in enumerate(self.turns) if turn.context), default=0)
        rest = sum(turn.size for turn in self.turns[counted:])
        fixed = to_json([self.instructions, self.tools]).decode()
        return (self.turns[counted - 1].context if counted else 0), fixed, rest


@dataclass(frozen=True)
class Completion:
    turn: Turn
    used: dict[str, Decimal] | None  # None if the provider did not say
    truncated: bool = False


class Unusable(Fault):
    """A call that gave nothing to act on, and of which the cost is known."""

    cause = "judge_error"

    def __init__(self, message: str, used: dict[str, Decimal] | None) -> None:
        super().__init__(message)
        self.used = used


class Rejected(Unusable):
    """The provider refused the request, so it cost nothing."""

    def __init__(self, message: str) -> None:
        super().__init__(message, {"tokens": Decimal(0), "money": Decimal(0)})


class ContextOverflow(Rejected):
    pass


class NoToolCalling(Rejected):
    pass


class Declined(Unusable):
    """The model refused, or a content filter stopped it. Asking again would do no good."""

    cause = "judge_declined"


class CutOff(Unusable):
    cause = "judge_cut_off"


class Chat(ABC):
    max_output_tokens = 4096
    cache_premium = 1.0  # what writing to the provider's cache can add to the price of input

    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    @property
    def label(self) -> str:
        return str(self.identity().get("name", type(self).__name__))

    async def ready(self) -> None:  # noqa: B027
        """Raise `UsageError` if the model cannot be used as it is configured."""

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        return Decimal(0)

    @abstractmethod
    async def complete(self, prompt: Prompt) -> Completion: ...

    def most_cost(self, prompt: Prompt) -> tuple[int, Decimal]:
        """An upper bound in tokens and money, without the provider's tokenizer."""
        counted, fixed, rest = prompt.parts()
        tokens = max(counted, most_tokens(fixed) + FRAMING) + rest
        money = self.price(math.ceil(tokens * self.cache_premium), self.max_output_tokens)
        return tokens + self.max_output_tokens, money or Decimal(0)


def spending(read: int, written: int, money: Decimal | None) -> dict[str, Decimal]:
    """What a call is charged. Tokens with no known price are counted, and never taken as free."""
    counts = {"tokens": read + written, "input_tokens": read, "output_tokens": written}
    counts |= {"unpriced_tokens": read + written} if money is None else {}
    return {name: Decimal(n) for name, n in counts.items()} | {"money": money or Decimal(0)}
