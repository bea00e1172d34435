"""Any model that Pydantic AI can reach. That library is imported on first use: it is slow to load."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Amount
from evigate.llm.chat import Chat, Completion, Prompt
from evigate.support.threads import in_thread

if TYPE_CHECKING:
    from evigate.llm.connection import Connection

# The library's modules import each other in circles, which two threads cannot do at once.
_importing = threading.Lock()


class Price(Record):
    """For a million tokens."""

    input: Amount
    output: Amount

    def of(self, input_tokens: int, output_tokens: int) -> Decimal:
        return (self.input * input_tokens + self.output * output_tokens) / 10**6


class ProviderChat(Chat):
    """`settings` are Pydantic AI's. Their `max_tokens` takes the place of `max_output_tokens`."""

    def __init__(
        self,
        model: Any,
        max_output_tokens: int,
        price: Price | None,
        settings: Mapping[str, Any] = {},
        section: str = "agent.model_settings",
    ) -> None:
        self.model, self.own_price, self.settings, self.section = model, price, settings, section
        self.max_output_tokens = settings.get("max_tokens", max_output_tokens)
        self.name = model if isinstance(model, str) else f"{model.system}:{model.model_name}"
        keeps_long = any("cache" in key for key in settings)
        self.cache_premium = 1.0 if price else 2.5 if keeps_long else 1.25
        self._checked = False

    def identity(self) -> dict[str, Any]:
        price = self.own_price and self.own_price.model_dump(mode="json")
        own = {"name": self.name, "max_output_tokens": self.max_output_tokens, "price": price}
        # Headers are keys and routing. The rest may hold a secret too, so only its hash is kept.
        if settings := {k: v for k, v in self.settings.items() if k != "extra_headers"}:
            written = json.dumps(settings, sort_keys=True, default=str).encode()
            own["settings"] = hashlib.sha256(written).hexdigest()[:16]
        return own

    async def ready(self) -> None:
        if not self._checked:
            async with (await in_thread(self._connect)).model:
                self._checked = True

    def _connect(self) -> Connection:
        """A new client each time, since a client belongs to one event loop."""
        with _importing:
            from evigate.llm.connection import Connection

            return Connection(self)

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        if self.own_price:
            return self.own_price.of(input_tokens, output_tokens)
        from genai_prices import Usage, calc_price

        provider, _, name = self.name.partition(":")
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            company = provider.removesuffix("-chat").removesuffix("-responses")
            return calc_price(usage, name, provider_id=company).total_price
        except LookupError:
            return Decimal(0) if provider == "ollama" and not name.endswith("cloud") else None

    async def complete(self, prompt: Prompt) -> Completion:
        return await (await in_thread(self._connect)).complete(prompt)
