"""What tells two recorded configurations apart, and whether their owner or an upgrade did it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from evigate.judges.wording import rung
from evigate.kernel.decide import KERNEL_VERSION
from evigate.kernel.record.events import MessageScreened
from evigate.kernel.record.judgement import Judgement, Label, Query
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.replies import recorded_policy
from evigate.ledger.history import History

# These change with the version of evigate, and no owner sets them.
_BUILT_IN = frozenset(
    {"commands", "judge.revision", "judge.fitted", "judge.prompts", "judge.wording", "judge.appeal"}
    | {"planner.revision", "planner.prompts"}
)


def is_earlier(state: State) -> bool:
    """Whether the run began under an earlier version of the kernel's rules."""
    return int(state.started.kernel) < int(KERNEL_VERSION)


def is_later(state: State) -> bool:
    return int(state.kernel) > int(KERNEL_VERSION)


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The dotted path of each value that differs."""
    return [path.removeprefix("policy.") for path in _paths(old, new, "")]


def changed_by_owner(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Between an earlier version's record and this one's. A newer key counts as its default."""
    policy = Policy.model_validate(old["policy"]).model_dump(mode="json", exclude_none=True)
    paths = changed_settings({**old, "policy": policy}, new)
    newer_jobs = new["judge"].get("models", {}).keys() - old["judge"].get("models", {}).keys()
    ours = _BUILT_IN | {f"judge.models.{job}" for job in newer_jobs}
    return [path for path in paths if path not in ours]


def readings_of_wording(history: History, queries: Sequence[Query]) -> dict[str, Judgement]:
    """The first release read wording by code, and recorded no judgement. Today's code reads it."""
    found = _recorded_facts(history, queries) | _recorded_support(history, queries)
    for query in (query for query in queries if query.op in rung.OPS):
        ruling = rung.recognise(query) or rung.last_resort(query)
        if ruling.value or query.meaning in ("names_time", "approves"):
            found[query.key] = ruling
    return found


def _recorded_support(history: History, queries: Sequence[Query]) -> dict[str, Judgement]:
    """It asked whether evidence supports a claim without giving the question or the other claims."""
    recorded = history.state.judgements
    as_asked = {
        query.key: Query(op=query.op, statement=query.statement, excerpts=query.excerpts).key
        for query in queries
        if query.op == "supports" and not query.checked
    }
    return {key: recorded[then] for key, then in as_asked.items() if then in recorded}


def _recorded_facts(history: History, queries: Sequence[Query]) -> dict[str, Judgement]:
    screened = {
        history.state.evidence[entry.event.message].passage.text: entry.event
        for entry in history.entries
        if isinstance(entry.event, MessageScreened)
    }
    facts, found = recorded_policy(history.state).facts, {}
    for query in (query for query in queries if query.op == "reads"):
        name = next((name for name, fact in facts.items() if fact == query.fact), None)
        if name and (event := screened.get(query.excerpts[0].text)):
            silence: Label = "partial" if name in event.unread else "irrelevant"
            value = event.facts.get(name)
            found[query.key] = Judgement(label="supports" if value else silence, value=value)
    return found


def _paths(old: Any, new: Any, path: str) -> list[str]:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return [] if old == new else [path.strip(".")]
    keys = sorted(old.keys() | new.keys())
    return [found for key in keys for found in _paths(old.get(key), new.get(key), f"{path}.{key}")]
