"""Read messages as OpenAI (chat completions and responses) and Anthropic write them.

The three formats do not collide, so nobody has to say which one a list is in.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from evigate.errors import UsageError, one_line
from evigate.guard.messages import Call, Message, Returned

_ROLES: dict[object, Any] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant",
}  # fmt: skip
_TEXT_BLOCKS = ("text", "input_text", "output_text")


def plain(value: Any) -> Any:
    """Give JSON values in place of an SDK's objects, however deep they stand."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def read_messages(given: Any, system: Any = None) -> list[Message]:
    """Read a list of messages, after the `system` text that some formats keep apart.

    Raises:
        UsageError: One of them is in none of the formats.
    """
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if not isinstance(items, list):
        raise UsageError(
            "the messages are missing, or are no list; give them as the API takes them"
        )
    messages = [Message("system", text_of(system))] if system else []
    for place, item in enumerate(items):
        try:
            found = [replace(message, place=place) for message in _messages_in(item)]
        except (KeyError, TypeError, AttributeError):
            raise UsageError(
                f"message {place} is not in OpenAI's or Anthropic's format "
                f"({one_line(item, 80)}); correct it"
            ) from None
        # The responses format has an item for each call, where the others have one message for all.
        follows_its_text = messages and messages[-1].role == "assistant"
        if item.get("type") == "function_call" and follows_its_text:
            messages[-1] = replace(messages[-1], calls=[*messages[-1].calls, *found[0].calls])
        else:
            messages += found
    return messages


def text_of(content: Any) -> str:
    """Give the text of a content, which is a string or a list of blocks."""
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(_texts_in(content))


def _texts_in(blocks: list[Any]) -> Iterator[str]:
    if not isinstance(blocks, list):
        raise TypeError
    for block in blocks:
        if isinstance(block, str):
            yield block
        elif block.get("type", "text") in _TEXT_BLOCKS:
            yield block["text"] + ""
        elif block["type"] == "refusal":
            yield block["refusal"] + ""


def _messages_in(item: dict[str, Any]) -> list[Message]:
    kind, role = item.get("type"), item.get("role")
    if kind == "function_call":
        return [
            Message("assistant", calls=[_call(item["call_id"], item["name"], item["arguments"])])
        ]
    if kind == "function_call_output":
        return [_result(item["call_id"], item["output"])]
    if role is None and isinstance(kind, str) and kind != "message":
        return []  # reasoning, and other items that are for the provider
    if role in ("tool", "function"):
        call_id = item["tool_call_id" if role == "tool" else "name"]
        return [_result(call_id, item["content"], is_error=bool(item.get("is_error")))]
    calls = list(_calls_in(item))
    content = (item.get("content") if calls or item.get("refusal") else item["content"]) or ""
    blocks = content if isinstance(content, list) else []
    results = [
        _result(block["tool_use_id"], block.get("content"), is_error=bool(block.get("is_error")))
        for block in blocks
        if isinstance(block, dict) and block.get("type") == "tool_result"
    ]
    text = text_of(content) or text_of(item.get("refusal"))
    return results if results and not text else [*results, Message(_ROLES[role], text, calls)]


def _calls_in(item: dict[str, Any]) -> Iterator[Call]:
    for call in item.get("tool_calls") or ():
        yield _call(call["id"], call["function"]["name"], call["function"].get("arguments"))
    if older := item.get("function_call"):
        yield _call(older["name"], older["name"], older.get("arguments"))
    for block in item["content"] if isinstance(item.get("content"), list) else ():
        if isinstance(block, dict) and block.get("type") == "tool_use":
            yield _call(block["id"], block["name"], block.get("input"))


def _call(call_id: object, name: str, arguments: object) -> Call:
    return Call.of(str(call_id), name + "", arguments)


def _result(call_id: object, content: Any, *, is_error: bool = False) -> Message:
    """A block of text is given as that text. Logs often hold a result as data, and that stays data."""
    first = next(itertools.chain(content, [None])) if isinstance(content, list) else None
    is_one_text = (
        isinstance(first, dict) and first.get("type") in _TEXT_BLOCKS and len(content) == 1
    )
    shown = text_of(content) if is_one_text or content is None else content
    return Message.result(str(call_id), Returned(content, shown, is_error=is_error))
