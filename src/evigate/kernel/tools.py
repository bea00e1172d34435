"""The commands, described as tools for whoever may call them."""

from __future__ import annotations

import functools
import json
from typing import Any, NamedTuple

from pydantic import BaseModel

from evigate.kernel.commands import COMMANDS
from evigate.kernel.record.base import Actor
from evigate.kernel.record.policy import Policy

LEAST_FOR_EXPERTS = 7  # searches in a run. With fewer, an expert has none to spare
_NOISE = ("$defs", "title", "minLength", "maxLength", "pattern", "maxItems", "minimum", "maximum")


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


def tools_for(actor: Actor, policy: Policy) -> list[Tool]:
    tools = []
    for name, command in COMMANDS.items():
        if actor in command.callers and (name != "act" or policy.actions):
            parameters = plain_schema(command)
            del parameters["properties"]["request_id"], parameters["description"]
            for own in ("expert", "purpose", "symptoms"):
                parameters["properties"].pop(own, None)
            if (name, actor) == ("open_gap", "model"):
                parameters["required"] = [*parameters["required"], "rationale"]
            if name == "acquire" and not any(
                source.params or source.named_queries for source in policy.sources.values()
            ):
                del parameters["properties"]["params"]
            if name == "check":  # `conclude` has explained each field
                for field in parameters["properties"]["claims"]["items"]["properties"].values():
                    field.pop("description", None)
            description = " ".join((command.__doc__ or "").split())
            if name == "act":
                parameters["properties"]["action"]["enum"] = list(policy.actions)
                description += f"\nTimes are in {policy.timezone}. The actions: {_actions(policy)}"
            tools.append(Tool(name, description, parameters))
    return tools


def planners_tools(policy: Policy) -> list[Tool]:
    """List the model's tools that this policy gives a use for. Each costs tokens in every call."""
    budget = policy.budget
    can_search = bool(policy.sources and budget.attempts)
    can_spare_searches = can_search and budget.attempts >= LEAST_FOR_EXPERTS
    is_useful = {
        "acquire": can_search,
        "read": can_search,
        "delegate": can_spare_searches,
        "note": can_spare_searches,
        "ask_user": budget.user_questions > 0,
    }
    return [tool for tool in tools_for("model", policy) if is_useful.get(tool.name, True)]


def _actions(policy: Policy) -> str:
    told = {"description", "params"}
    each = {
        n: rules.model_dump(include=told, exclude_defaults=True)
        for n, rules in policy.actions.items()
    }
    return json.dumps(each, ensure_ascii=False)


def plain_schema(form: type[BaseModel]) -> dict[str, Any]:
    schema = _schema_of(form)
    return _simplified(schema, schema.get("$defs", {}))


@functools.cache
def _schema_of(form: type[BaseModel]) -> dict[str, Any]:
    return form.model_json_schema()


def _is_noise(key: str, value: Any) -> bool:
    return key in _NOISE or value is None or (key == "default" and value in ("", [], {}))


def _simplified(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """No references and no unions with null: many servers and small models stumble over them."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    options = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(options) == 1:
        own = {key: value for key, value in schema.items() if key != "anyOf"}
        schema = _simplified(options[0], definitions) | own
    elif options:
        schema = schema | {"anyOf": [_simplified(each, definitions) for each in options]}
    if patterned := schema.get("patternProperties"):
        schema = schema | {
            "additionalProperties": next(iter(patterned.values())),
            "patternProperties": None,
        }
    plain = {key: value for key, value in schema.items() if not _is_noise(key, value)}
    for key in ("items", "additionalProperties"):
        if isinstance(plain.get(key), dict):
            plain[key] = _simplified(plain[key], definitions)
    if "properties" in plain:
        plain["properties"] = {
            name: _simplified(each, definitions) for name, each in plain["properties"].items()
        }
    return plain
