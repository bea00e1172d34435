"""What a tool returned, out of the wrappings that frameworks put around it."""

from __future__ import annotations

import ast
import dataclasses
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

MAX_WRAPPINGS = 5
MAX_LITERAL = 1_000_000  # characters


def decoded(reply: Any) -> Any:
    """Some frameworks have turned a tool's result into JSON text by now, and others into its `str`."""
    if isinstance(reply, str) and reply.lstrip().startswith(("[", "{", "null")):
        with suppress(ValueError, RecursionError):
            return json.loads(reply)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if len(reply) <= MAX_LITERAL and re.match(r"\s*\[?\{'", reply):
                return ast.literal_eval(reply.strip())
    return reply.model_dump(mode="json") if hasattr(reply, "model_dump") else reply


def as_record(fields: Mapping[Any, Any]) -> str:
    """Write data as JSON. A decimal stays a number, so that a rule can compare it."""
    return json.dumps(as_data(fields), ensure_ascii=False)


def as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        value = value.model_dump(by_alias=True)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return {str(key): as_data(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(inner) for inner in value]
    if isinstance(value, Decimal):
        return float(value)
    return to_jsonable_python(value, fallback=str, bytes_mode="hex")


def content_of(reply: Any) -> Any:
    """Decode a result, and take it out of any blocks of text. MCP's error flag becomes an `error`."""
    for _ in range(MAX_WRAPPINGS):
        reply = decoded(reply)
        blocks = [decoded(block) for block in reply] if isinstance(reply, list | tuple) else [reply]
        if blocks and all(map(is_a_block_of_text, blocks)):
            reply = "\n".join(block["text"] for block in blocks)
        elif isinstance(reply, Mapping) and _is_an_mcp_result(reply):
            inner = (
                reply.get("structuredContent")
                or reply.get("structured_content")
                or reply["content"]
            )
            is_an_error = reply.get("isError") or reply.get("is_error")
            reply = {"error": content_of(reply["content"]) or True} if is_an_error else inner
        else:
            break
    return reply


def is_a_block_of_text(block: Any) -> bool:
    return (
        isinstance(block, Mapping)
        and block.get("type") in ("text", "input_text", "output_text")
        and isinstance(block.get("text"), str)
    )


def _is_an_mcp_result(reply: Mapping[str, Any]) -> bool:
    content = reply.get("content")
    return isinstance(content, list) and (
        "isError" in reply or "is_error" in reply or any(map(is_a_block_of_text, content))
    )
