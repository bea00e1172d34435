"""Ollama drops the start of a prompt that does not fit, and reports no error.

Its OpenAI route takes no context length, so the most that a client can do is to notice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx2

from evigate.llm.chat import ContextOverflow, Prompt

if TYPE_CHECKING:
    from pydantic_ai.models import Model

PORT = 11434
DEFAULT_CONTEXT = 4096
ENOUGH = 16384  # for a run of several searches
BYTES_IN_TOKEN = 3.5  # English has more, and Chinese about as many


def serves(model: Model) -> bool:
    return model.system == "ollama" or urlsplit(model.base_url or "").port == PORT


async def check_context(model: Model, prompt: Prompt, read: int, written: int) -> None:
    """After a reply, since only a loaded model has a context. `read` is what Ollama counted."""
    counted, fixed, rest = prompt.parts()
    likely = round((counted or len(fixed.encode()) / BYTES_IN_TOKEN) + rest / BYTES_IN_TOKEN)
    context = await _context_of(model) or (DEFAULT_CONTEXT if read <= DEFAULT_CONTEXT else None)
    # A small cut cannot be told from an estimate that is too high, and it may be the question.
    if context and read <= context <= max(likely, read + written):
        raise ContextOverflow(
            f"Ollama gives {model.model_name} a context of {context:,} tokens, and cut a prompt of "
            f"about {max(likely, read):,}; restart it with "
            f"OLLAMA_CONTEXT_LENGTH={max(ENOUGH, 2 * context)} ollama serve, then resume"
        )


async def _context_of(model: Model) -> int | None:
    """None behind a proxy that passes on only the OpenAI route, and for older versions."""
    root = (model.base_url or "").rstrip("/").removesuffix("/v1")
    names = (model.model_name, f"{model.model_name}:latest")
    try:
        async with httpx2.AsyncClient(timeout=5) as client:
            loaded = (await client.get(f"{root}/api/ps")).json()["models"]
        return next((int(x["context_length"]) for x in loaded if x["name"] in names), None)
    except (httpx2.HTTPError, ValueError, KeyError, TypeError):
        return None
