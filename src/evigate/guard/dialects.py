"""Write requests and responses as each provider's API has them. `formats` reads their messages."""

from __future__ import annotations

import json
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from evigate.errors import UsageError
from evigate.guard.formats import read_messages
from evigate.guard.messages import Call, Message

Json = dict[str, Any]
Ids = Sequence[str | None]  # for each call of a response: its new id, or None to leave it out
# Of a request, only these go with a call to the judge. They say how the model is reached.
_REACHING = ("model", "extra_headers", "extra_query", "timeout", "store")


class Dialect(ABC):
    history = "messages"  # the key of the conversation in a request
    system = ""  # and of the instructions, if they stand apart
    usage = ("input_tokens", "output_tokens")
    unchecked: tuple[str, ...] = ()  # keys that would take text past the checks

    def items(self, request: Json) -> list[Any]:
        given = request[self.history]
        return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)

    def messages(self, request: Json) -> list[Message]:
        return read_messages(request.get(self.history), request.get(self.system))

    def tools(self, request: Json) -> tuple[list[str], list[str]]:
        """Give the names of the client's tools, and the kinds of those that the provider runs.

        Raises:
            UsageError: The request asks for what cannot be checked.
        """
        for key in (key for key in self.unchecked if request.get(key) not in (None, False)):
            raise UsageError(f"{key} would bypass the checks; remove it")
        if request.get("n") not in (None, 1):
            raise UsageError("only one choice can be checked; remove n")
        try:
            tools = [tool | tool.get("function", {}) for tool in request.get("tools") or ()]
            own = [tool for tool in tools if "input_schema" in tool or tool["type"] == "function"]
            return [t["name"] + "" for t in own], [t["type"] for t in tools if t not in own]
        except (KeyError, TypeError, AttributeError):
            raise UsageError("the tools are not as the API takes them; correct them") from None

    def message_in(self, response: Json, request: Json) -> Message:
        said = [part for part in read_messages(self.said(response)) if part.role == "assistant"]
        calls = [call for part in said for call in part.calls]
        text = "\n".join(filter(None, (part.text for part in said)))
        return Message(
            "assistant", text, calls, is_structured=self.wants_json(request) and not calls
        )

    def tokens(self, response: Json) -> tuple[int, int]:
        read, written = ((response.get("usage") or {}).get(key) or 0 for key in self.usage)
        return read, written

    def with_instructions(self, request: Json, more: str) -> Json:
        own = request.get(self.system) or ""
        both = (
            f"{own}\n\n{more}" if isinstance(own, str) else [*own, {"type": "text", "text": more}]
        )
        return request | {self.system: both}

    def for_judge(self, request: Json, instructions: str, message: str) -> Json:
        bare = {key: request[key] for key in _REACHING if key in request}
        asked = bare | {self.history: [{"role": "user", "content": message}]}
        return self.with_instructions(asked, instructions)

    def with_results(self, results: list[Json]) -> list[Json]:
        """Give the items that bring `results` to the model."""
        return results

    @abstractmethod
    def wants_json(self, request: Json) -> bool: ...

    @abstractmethod
    def said(self, response: Json) -> list[Json]:
        """Give the items that a response adds to the conversation."""

    @abstractmethod
    def blank(self, request: Json, calls: Sequence[Call]) -> Json:
        """Give a response that no model wrote."""

    @abstractmethod
    def saying(self, response: Json, text: str, ids: Ids) -> Json:
        """Give a response with only `text` for its words, and only the calls that have an id."""

    @abstractmethod
    def result(self, call_id: str, text: str) -> Json: ...


class ChatCompletions(Dialect):
    usage = ("prompt_tokens", "completion_tokens")
    unchecked = ("functions", "audio", "web_search_options")

    def wants_json(self, request: Json) -> bool:
        return _is_json(request.get("response_format"))

    def with_instructions(self, request: Json, more: str) -> Json:
        items = self.items(request)
        first = items[0] if items[0].get("role") in ("system", "developer") else None
        if first and isinstance(first["content"], str):  # some servers take only one
            return request | {
                "messages": [first | {"content": f"{first['content']}\n\n{more}"}, *items[1:]]
            }
        return request | {"messages": [{"role": "system", "content": more}, *items]}

    def said(self, response: Json) -> list[Json]:
        return [{"role": "assistant", "content": None} | response["choices"][0]["message"]]

    def blank(self, request: Json, calls: Sequence[Call]) -> Json:
        made = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _json(call)},
            }
            for call in calls
        ]
        return {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.get("model"),
            "choices": [{"index": 0, "message": {"role": "assistant", "tool_calls": made}}],
            "usage": dict.fromkeys((*self.usage, "total_tokens"), 0),
        }

    def saying(self, response: Json, text: str, ids: Ids) -> Json:
        choice, (own,) = response["choices"][0], self.said(response)
        calls = list(_renamed(own.get("tool_calls") or [], "function", "id", ids))
        drafts = ("tool_calls", "function_call", "refusal", "annotations", "audio")
        message = {key: value for key, value in own.items() if key not in drafts}
        message |= {"content": text or None, "tool_calls": calls} if calls else {"content": text}
        finish = (
            "tool_calls"
            if calls
            else "length"
            if choice.get("finish_reason") == "length"
            else "stop"
        )
        return response | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}

    def result(self, call_id: str, text: str) -> Json:
        return {"role": "tool", "tool_call_id": call_id, "content": text}


class Responses(Dialect):
    history, system = "input", "instructions"
    unchecked = ("previous_response_id", "conversation", "background", "prompt")

    def wants_json(self, request: Json) -> bool:
        return _is_json((request.get("text") or {}).get("format"))

    def said(self, response: Json) -> list[Json]:
        return list(response["output"])

    def blank(self, request: Json, calls: Sequence[Call]) -> Json:
        output = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": _json(call),
            }
            for call in calls
        ]
        about = {"id": f"resp_{secrets.token_hex(12)}", "object": "response", "status": "completed"}
        return about | {"model": request.get("model"), "output": output}

    def saying(self, response: Json, text: str, ids: Ids) -> Json:
        """A message is emptied and not dropped, since reasoning has to keep the item that follows it."""
        output = list(_renamed(response["output"], "function_call", "call_id", ids))
        if text and all(item["type"] != "message" for item in output):
            output.append({"type": "message", "role": "assistant", "status": "completed"})
        last = max(
            (at for at, item in enumerate(output) if item["type"] == "message"), default=None
        )
        for at, item in enumerate(output):
            words = {"type": "output_text", "text": text * (at == last), "annotations": []}
            output[at] = item | {"content": [words]} if item["type"] == "message" else item
        return response | {"output": output}

    def result(self, call_id: str, text: str) -> Json:
        return {"type": "function_call_output", "call_id": call_id, "output": text}


class Anthropic(Dialect):
    system, unchecked = "system", ("mcp_servers",)

    def wants_json(self, request: Json) -> bool:
        return _is_json((request.get("output_config") or {}).get("format"))

    def for_judge(self, request: Json, instructions: str, message: str) -> Json:
        return super().for_judge(request, instructions, message) | {"max_tokens": 4096}

    def said(self, response: Json) -> list[Json]:
        return [{"role": "assistant", "content": response["content"]}]

    def blank(self, request: Json, calls: Sequence[Call]) -> Json:
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": request.get("model"),
            "content": [
                {"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in calls
            ],
            "usage": dict.fromkeys(self.usage, 0),
        }

    def saying(self, response: Json, text: str, ids: Ids) -> Json:
        blocks = list(_renamed(response["content"], "tool_use", "id", ids))
        calls = [block for block in blocks if block["type"] == "tool_use"]
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        words = [{"type": "text", "text": text}] * bool(text)
        was_cut = response.get("stop_reason") == "max_tokens"
        stop = "tool_use" if calls else "max_tokens" if was_cut else "end_turn"
        return response | {"content": [*thinking, *words, *calls], "stop_reason": stop}

    def result(self, call_id: str, text: str) -> Json:
        return {"type": "tool_result", "tool_use_id": call_id, "content": text}

    def with_results(self, results: list[Json]) -> list[Json]:
        return [{"role": "user", "content": results}]


def _is_json(form: object) -> bool:
    return isinstance(form, dict) and str(form.get("type")).startswith("json")


def _json(call: Call) -> str:
    return json.dumps(call.args, ensure_ascii=False)


def _renamed(items: list[Json], kind: str, key: str, ids: Ids) -> Iterator[Json]:
    new_ids = iter(ids)
    for item in items:
        if item.get("type", kind) != kind:
            yield item
        elif new_id := next(new_ids, None):
            yield item | {key: new_id}
