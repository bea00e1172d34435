"""Any model that Pydantic AI can reach. That library is imported on first use: it is slow to load."""

from __future__ import annotations

import os
import re
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from evigate.errors import Fault, UsageError, one_line
from evigate.kernel.record.base import Record
from evigate.kernel.record.policy import Amount
from evigate.llm.chat import Chat, Completion, ContextOverflow, NoToolCalling, Prompt, Rejected
from evigate.support.redaction import redact
from evigate.support.threads import in_thread

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_EXTRAS = ("anthropic", "google")
_OVERFLOW = re.compile(r"context[ _](?:length|window|size)|too (?:long|many tokens)", re.I)
_NO_TOOLS = re.compile(r"(?:support|enable).{0,40}tool|tool.{0,60}(?:support|requires)", re.I)


class Price(Record):
    """For a million tokens."""

    input: Amount
    output: Amount

    def of(self, input_tokens: int, output_tokens: int) -> Decimal:
        return (self.input * input_tokens + self.output * output_tokens) / 10**6


class ProviderChat(Chat):
    def __init__(self, model: str | Model, max_output_tokens: int, price: Price | None) -> None:
        self.model, self.max_output_tokens, self._price = model, max_output_tokens, price
        self.name = model if isinstance(model, str) else f"{model.system}:{model.model_name}"
        self._checked = False

    def identity(self) -> dict[str, Any]:
        price = self._price and self._price.model_dump(mode="json")
        return {"name": self.name, "max_output_tokens": self.max_output_tokens, "price": price}

    async def ready(self) -> None:
        if not self._checked:
            async with await in_thread(self._connect):
                self._checked = True

    def _connect(self) -> Model:
        """A new client each time, since a client belongs to one event loop."""
        from pydantic_ai.exceptions import UserError
        from pydantic_ai.models import infer_model

        if not isinstance(self.model, str):
            return self.model
        provider, _, name = self.model.partition(":")
        try:
            if provider == "ollama" or (provider == "openai" and os.environ.get("OPENAI_BASE_URL")):
                return _compatible(provider, name)
            return infer_model(self.model)
        except ImportError:
            extra = f'".[{provider}]"' if provider in _EXTRAS else f'"pydantic-ai-slim[{provider}]"'
            raise UsageError(f"{provider} needs a package; run: pip install {extra}") from None
        except UserError as error:
            key = re.search(r"\w+_(?:KEY|TOKEN|URL)\b", str(error))
            step = f"set {key[0]}" if key else "write it like openai:gpt-5 or ollama:qwen3"
            problem = "has no key" if key else f"is not usable ({one_line(error, 100)})"
            raise UsageError(f"model {self.name} {problem}; {step}") from None

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        if self._price:
            return self._price.of(input_tokens, output_tokens)
        from genai_prices import Usage, calc_price

        provider, _, name = self.name.partition(":")
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            return calc_price(usage, name, provider_id=provider).total_price
        except LookupError:
            return None

    async def complete(self, prompt: Prompt) -> Completion:
        from pydantic_ai.direct import model_request

        from evigate.llm.messages import from_response, parameters_of, to_messages

        try:
            async with await in_thread(self._connect) as model:
                response = await model_request(
                    model,
                    to_messages(prompt),
                    model_settings={"max_tokens": self.max_output_tokens},
                    model_request_parameters=parameters_of(prompt),
                    instrument=False,
                )
        except Exception as error:
            raise self._fault(error, prompt) from error
        read, written = response.usage.input_tokens, response.usage.output_tokens
        money = response.usage.cost if self._price is None else None
        used = {"tokens": Decimal(read + written), "money": money or self.price(read, written)}
        return Completion(
            from_response(response),
            {name: amount or Decimal(0) for name, amount in used.items()} if read else None,
            truncated=response.finish_reason == "length",
        )

    def _fault(self, error: Exception, prompt: Prompt) -> Fault:
        """The provider's client has already retried whatever could pass."""
        from pydantic_ai.exceptions import ModelContextWindowExceededError

        status, body = getattr(error, "status_code", 0), getattr(error, "body", None)
        said = body.get("message", body) if isinstance(body, dict) else body or error
        detail = one_line(redact(str(said)), 160)
        if isinstance(error, ModelContextWindowExceededError) or _OVERFLOW.search(detail):
            return ContextOverflow(
                f"the run does not fit the context of {self.name} ({detail}); "
                "give the server a larger context and resume, or lower budget.top_k"
            )
        if status >= 400 and prompt.tools and _NO_TOOLS.search(detail):
            return NoToolCalling(f"{self.name} cannot call tools ({detail})")
        steps = {401: "check the API key", 403: "check the API key", 404: "check the model's name"}
        if status >= 400:
            step = steps.get(status, "wait, or check the provider")
            return Rejected(f"{self.name} answered HTTP {status} ({detail}); {step}, then resume")
        return Fault(f"no usable reply from {self.name} ({detail}); check the server, then resume")


def _compatible(provider: str, name: str) -> Model:
    """Most servers that imitate OpenAI have only chat completions, in their older form."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(re.match(r"gpt-5|o\d", name)),
        openai_supports_strict_tool_definition=False,
    )
    if provider == "openai":
        return OpenAIChatModel(name, provider=OpenAIProvider(), profile=profile)
    address = os.environ.get("OLLAMA_BASE_URL", "http://localhost:11434/v1")
    return OpenAIChatModel(name, provider=OllamaProvider(base_url=address), profile=profile)
