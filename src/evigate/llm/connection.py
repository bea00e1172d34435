"""One request through Pydantic AI, and what each way of failing means for the user."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Protocol, cast

from openai import OpenAIError
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from evigate.errors import Fault, UsageError, one_line, suggest
from evigate.llm import ollama
from evigate.llm.chat import (
    EXAMPLE,
    Completion,
    ContextOverflow,
    Declined,
    NoToolCalling,
    Prompt,
    Rejected,
    spending,
)
from evigate.llm.messages import from_response, parameters_of, to_messages
from evigate.support.redaction import redact

RETRIES = 2
_EXTRAS = ("anthropic", "google")
_OVERFLOW = re.compile(r"context[ _](?:length|window|size)|too (?:long|many tokens)", re.I)
_NO_TOOLS = re.compile(r"(?:support|enable).{0,40}tool|tool.{0,60}(?:support|requires)", re.I)
_OTHER_API = re.compile(r"/v1/responses|responses API|OpenAIResponsesModel", re.I)


class Chosen(Protocol):
    """The model that the user chose, with its settings and the `section` that holds them."""

    model: Any
    name: str
    settings: Mapping[str, Any]
    section: str
    max_output_tokens: int
    own_price: Any

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None: ...


class Connection:
    def __init__(self, chat: Chosen) -> None:
        self.chat, self.name = chat, chat.name
        self.model: Model = _named(chat.model) if isinstance(chat.model, str) else chat.model
        self.settings = self._settings()

    def _settings(self) -> ModelSettings:
        given, known = dict(self.chat.settings), ModelSettings.__annotations__
        for key in given:
            if key not in known and key.partition("_")[0] not in ("openai", self.model.system):
                raise UsageError(f"{self.chat.section}.{key} is no setting; {suggest(key, known)}")
        if headers := given.get("extra_headers"):
            given["extra_headers"] = {name: _expanded(text) for name, text in headers.items()}
        defaults: dict[str, Any] = {}
        if self.model.system == "google":  # the other clients retry by themselves
            defaults["max_retries"] = RETRIES
        if self.model.system != "openai" or "api.openai.com" in (self.model.base_url or ""):
            defaults["cache"] = True  # a server that imitates OpenAI may refuse the option
        limit = {"max_tokens": self.chat.max_output_tokens}
        return cast(ModelSettings, defaults | dict(self.model.settings or {}) | given | limit)

    async def complete(self, prompt: Prompt) -> Completion:
        try:
            async with self.model:
                response = await model_request(
                    self.model,
                    to_messages(prompt),
                    model_settings=self.settings,
                    model_request_parameters=parameters_of(prompt),
                    instrument=False,
                )
        except Exception as error:
            raise self._fault(error, prompt) from error
        read, written = response.usage.input_tokens, response.usage.output_tokens
        money = None if self.chat.own_price else response.usage.cost
        used = spending(read, written, money or self.chat.price(read, written)) if read else None
        if ollama.serves(self.model):
            await ollama.check_context(self.model, prompt, read, written)
        if response.finish_reason == "content_filter":
            raise Declined(self._declined(_reason_given(response)), used)
        return Completion(from_response(response), used, response.finish_reason == "length")

    def _declined(self, reason: str) -> str:
        return (
            f"{self.name} declined the request, or its content filter did ({reason}); "
            "reword the question, or use another model"
        )

    def _fault(self, error: Exception, prompt: Prompt) -> Fault:
        """The provider's client has already retried whatever could pass."""
        status, body = getattr(error, "status_code", 0), getattr(error, "body", None)
        inner = body.get("error", body) if isinstance(body, dict) else body
        said = redact(
            str(inner.get("message", inner) if isinstance(inner, dict) else inner or error)
        )
        detail = one_line(said, 160)
        if isinstance(error, exceptions.ContentFilterError) or "content_filter" in str(body):
            return Declined(self._declined(detail), None)
        if isinstance(error, exceptions.ModelContextWindowExceededError) or _OVERFLOW.search(
            detail
        ):
            return ContextOverflow(
                f"the run does not fit the context of {self.name} ({detail}); "
                "give the server a larger context and resume, or lower budget.top_k"
            )
        if _OTHER_API.search(said) and isinstance(self.model, OpenAIChatModel):
            return Rejected(
                f"{self.name} takes tools only through the Responses API; name it "
                f"openai-responses:{self.model.model_name}, and ask again"
            )
        if status >= 400 and prompt.tools and _NO_TOOLS.search(detail):
            return NoToolCalling(f"{self.name} cannot call tools ({detail})")
        if status >= 400:
            return Rejected(
                f"{self.name} answered HTTP {status} ({detail}); {self._step(error, status)}"
            )
        if isinstance(error, exceptions.UserError):
            return Rejected(
                f"{self.name} cannot be used so ({detail}); correct {self.chat.section}"
            )
        return Fault(f"no usable reply from {self.name} ({detail}); check the server, then resume")

    def _step(self, error: Exception, status: int) -> str:
        if isinstance(error, exceptions.ModelQuotaExceededError):
            return "add credit or raise the quota, then resume"
        if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
            return "check the API key, then resume"
        if status == 404:
            return "check the model's name and the server's address"
        if status in (408, 409, 429) or status >= 500:
            return "wait, or check the provider, then resume"
        return f"the same request would fail again, so check the model and {self.chat.section}"


def _reason_given(response: ModelResponse) -> str:
    details = response.provider_details or {}
    reasons = (details.get(key) for key in ("refusal", "block_reason", "finish_reason"))
    return one_line(redact(str(next(filter(None, reasons), "no reason given"))), 100)


def _expanded(header: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if not os.environ.get(variable[1]):
            raise UsageError(f"a header needs the environment variable {variable[1]}; set it")
        return os.environ[variable[1]]

    return re.sub(r"\$\{(\w+)\}", value, header)


def _named(model: str) -> Model:
    provider, _, name = model.partition(":")
    imitates_openai = provider in ("openai", "openai-chat") and os.environ.get("OPENAI_BASE_URL")
    try:
        if provider == "ollama" or imitates_openai:
            return _compatible(provider, name)
        return infer_model(model)
    except ImportError:
        extra = f'".[{provider}]"' if provider in _EXTRAS else f'"pydantic-ai-slim[{provider}]"'
        raise UsageError(f"{provider} needs a package; run: pip install {extra}") from None
    except (exceptions.UserError, OpenAIError) as error:
        key = re.search(r"\b\w+_(?:KEY|TOKEN|URL)\b", str(error))
        step = f"set {key[0]}" if key else f"write it like {EXAMPLE} or ollama:qwen3"
        problem = "has no key" if key else f"is not usable ({one_line(error, 100)})"
        raise UsageError(f"model {model} {problem}; {step}") from None


def _compatible(provider: str, name: str) -> Model:
    """Most servers that imitate OpenAI have only chat completions, in their older form."""
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(re.match(r"gpt-[5-9]|o\d", name)),
        openai_supports_strict_tool_definition=False,
    )
    if provider != "ollama":
        return OpenAIChatModel(name, provider=OpenAIProvider(), profile=profile)
    address = os.environ.get("OLLAMA_BASE_URL", f"http://localhost:{ollama.PORT}/v1")
    return OpenAIChatModel(name, provider=OllamaProvider(base_url=address), profile=profile)
