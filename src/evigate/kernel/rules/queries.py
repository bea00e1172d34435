"""A query's envelope. Its meaning is the caller's; its size, parameters and privacy are not."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from evigate.errors import one_line, suggest
from evigate.kernel.record.events import AttemptStarted
from evigate.kernel.record.policy import Parameter, Policy
from evigate.kernel.record.state import State
from evigate.text.identifiers import personal_data, without_personal_data
from evigate.text.json_fields import fields_of, words_of
from evigate.text.script import mentions, normalise

_IDENTIFYING = frozenset(
    {"email", "mail", "phone", "mobile", "msisdn", "card", "id", "number", "account"}
)
_TYPES = {
    "string": (str,), "datetime": (str,), "integer": (int,), "number": (int, float),
    "boolean": (bool,), "array": (list,),
}  # fmt: skip


def query_objection(
    state: State, policy: Policy, attempt: AttemptStarted
) -> tuple[str, str] | None:
    source, longest = policy.sources[attempt.source], policy.budget.query_characters
    texts = [attempt.query, *map(str, attempt.params.values())]
    if not attempt.query.strip():
        return "empty_query", "the query is empty; say what to look for"
    if max(map(len, texts)) > longest:
        return "query_too_long", f"a query or parameter has at most {longest} characters"
    declared = source.params
    if named := source.named_queries:
        if not (name := query_named(named, attempt.query)):
            return "unknown_query", f"the query must be a name; {suggest(attempt.query, named)}"
        declared = named[name].params
    if problem := parameter_objection(declared, attempt.params):
        return "invalid_params", problem
    if state.started.guarded:
        texts = [_free_arguments(attempt.query, list(marked_words(state, policy)))]
    if not source.cleared_for_sensitive and (kind := sensitive_in(state, policy, " ".join(texts))):
        return "sensitive_data", f"{attempt.source} is not cleared for this {kind}; leave it out"
    return None


def _free_arguments(arguments: str, marked: list[str]) -> str:
    """Leave out what a tool has a parameter for: `find_customer(email=…)` is meant to get an address."""
    return (
        " ".join(
            str(field.value)
            for field in fields_of(arguments)
            if _IDENTIFYING.isdisjoint(words_of("".join(field.keys[-1:])))
            or any(mentions(str(field.value), word) for word in marked)
        )
        if fields_of(arguments)
        else arguments
    )


def query_named(names: Collection[str], query: str) -> str | None:
    """Where there is only one, any words mean that one."""
    return query if query in names else next(iter(names)) if len(names) == 1 else None


def parameter_objection(declared: Mapping[str, Parameter], given: Mapping[str, Any]) -> str | None:
    for name, value in given.items():
        if name not in declared:
            return f"there is no parameter {one_line(name, 40)!r}; {suggest(name, declared)}"
        parameter, seen = declared[name], one_line(repr(value), 40)
        if parameter.type != "any" and type(value) not in _TYPES[parameter.type]:
            return f"{name} is {seen}; it must be of type {parameter.type}"
        if parameter.choices and str(value) not in parameter.choices:
            return f"{name} is {seen}; {suggest(str(value), parameter.choices)}"
    absent = [name for name, each in declared.items() if each.required and name not in given]
    return f"{', '.join(absent)} must be given" if absent else None


def sensitive_in(state: State, policy: Policy, text: str) -> str | None:
    if any(mentions(text, marked) for marked in marked_words(state, policy)):
        return "sensitive fact"
    return personal_data(text)


def marked_words(state: State, policy: Policy) -> Iterator[str]:
    yield from state.started.sensitive
    for name, value in state.facts.items():
        if (fact := policy.facts.get(name)) and fact.sensitive and value != "false":
            yield from fact.keywords if fact.type == "boolean" else [value]


def without_sensitive(state: State, policy: Policy, text: str) -> str:
    """For a planner that searches with the user's own words."""
    if not sensitive_in(state, policy, text):
        return text
    text = without_personal_data(text)
    for marked in marked_words(state, policy):
        text = text.replace(normalise(marked), " ")
    return " ".join(text.split())
