"""What tells two recorded configurations apart, and whether their owner or an upgrade did it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from evigate.inference.models import Models
from evigate.kernel.decide import KERNEL_VERSION
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State

# These change with the version of evigate, and no owner sets them.
_BUILT_IN = frozenset(
    {"commands", "judge.revision", "judge.fitted", "judge.prompts", "judge.wording", "judge.appeal"}
    | {"planner.revision", "planner.prompts"}
)
_USUAL_MODELS = Models().identity()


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
    # A job that was added or dropped, or whose default is another model now, is none of the owner's doing.
    before, now = (record["judge"].get("models", {}) for record in (old, new))
    jobs = (before.keys() ^ now.keys()) | {job for job in now if now[job] == _USUAL_MODELS.get(job)}
    ours = _BUILT_IN | {f"judge.models.{job}" for job in jobs}
    return [path for path in paths if path not in ours]


def _paths(old: Any, new: Any, path: str) -> list[str]:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return [] if old == new else [path.strip(".")]
    keys = sorted(old.keys() | new.keys())
    return [found for key in keys for found in _paths(old.get(key), new.get(key), f"{path}.{key}")]
