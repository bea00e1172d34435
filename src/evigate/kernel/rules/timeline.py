"""A conversation's look-ups and writes, oldest first, as data that a rule can read."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import Action, Attempt, State
from evigate.kernel.rules.held import usable_evidence
from evigate.text.json_fields import MAX_DEPTH


class Call(NamedTuple):
    """One call of a source or an action. A write has `results` only if it was applied."""

    name: str
    args: dict[str, Any]
    results: list[Any]
    is_a_write: bool = False

    def records(self) -> Iterator[dict[str, Any]]:
        """Give each result that is an object, and then the objects inside it."""
        return objects_in(self.results)


def objects_in(node: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list) and depth < MAX_DEPTH:
        for inner in node.values() if isinstance(node, dict) else node:
            yield from objects_in(inner, depth + 1)


def in_order(state: State) -> Iterator[Attempt | Action]:
    """Give a run's attempts, and each write that was sent, in the order in which they began."""
    sent = [action for action in state.actions.values() if action.dispatched]
    sent.sort(key=lambda action: action.dispatched or state.at)
    for name, attempt in state.attempts.items():
        while sent and name not in sent[0].after:
            yield sent.pop(0)
        yield attempt
    yield from sent


def calls(state: State) -> list[Call]:
    """List the calls. A look-up that was made again counts only where it was last made."""
    usable, found = usable_evidence(state), list[Call]()
    for earlier in (held for held in usable if held.origin in ("read", "write")):
        is_a_write = earlier.origin == "write"
        results = _data_of(earlier) if earlier.receipt in (None, "verified_applied") else []
        call = Call(earlier.source, _arguments(earlier.arguments or ""), results, is_a_write)
        if found and not is_a_write and found[-1][:2] == call[:2]:
            found[-1].results.extend(results)
        else:
            found.append(call)
    for work in in_order(state):
        if isinstance(work, Action) and work.status != "failed":
            applied = work.receipt and work.status == "verified_applied" and work.receipt.detail
            results = _parsed(applied or "")
            found.append(Call(work.requested.action, work.requested.args, results, True))
        elif isinstance(work, Attempt) and work.outcome in (
            "admitted",
            "inadmissible",
            "no_result",
        ):
            started = work.started
            results = [
                data for held in usable if held.attempt == started.id for data in _data_of(held)
            ]
            call = Call(started.source, _arguments(started.query) | started.params, results)
            found = [*(other for other in found if other[:2] != call[:2]), call]
    return found


def _parsed(text: str) -> list[Any]:
    """Give the data that a text holds as JSON. Prose holds none."""
    try:
        return [json.loads(text)] if text.lstrip().startswith(("{", "[")) else []
    except (ValueError, RecursionError):
        return []


def _data_of(evidence: Evidence) -> list[Any]:
    return _parsed(evidence.passage.record or evidence.passage.text)


def _arguments(query: str) -> dict[str, Any]:
    """A guarded tool's query is its arguments, as JSON."""
    return next((data for data in _parsed(query) if isinstance(data, dict)), {"query": query})
