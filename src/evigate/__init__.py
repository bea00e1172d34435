"""The model proposes; the runtime decides what may be searched, counted as evidence and said.

Only the names in `__all__` are public. They are imported on first use, to keep start-up quick.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evigate.actions import ActionFailed
    from evigate.agent.agent import Agent
    from evigate.agent.check import Check, check, check_sync
    from evigate.audit.trace import Trace
    from evigate.config import Config
    from evigate.errors import DamagedRecord, EvigateError, Fault, UsageError
    from evigate.guard.sdk import Guard
    from evigate.kernel.commands import Claim
    from evigate.kernel.record.evidence import Passage
    from evigate.kernel.record.judgement import Judgement, Query
    from evigate.kernel.record.result import Result
    from evigate.runtime.run import Refused, Run
    from evigate.runtime.runtime import Runtime
    from evigate.sources.base import SourceError
    from evigate.webhook import Waiting

__version__ = "0.2.0"
__all__ = [
    "ActionFailed",
    "Agent",
    "Check",
    "Claim",
    "Config",
    "DamagedRecord",
    "EvigateError",
    "Fault",
    "Guard",
    "Judgement",
    "Passage",
    "Query",
    "Refused",
    "Result",
    "Run",
    "Runtime",
    "SourceError",
    "Trace",
    "UsageError",
    "Waiting",
    "check",
    "check_sync",
]

_HOMES = {
    "actions": ["ActionFailed"],
    "agent.agent": ["Agent"],
    "agent.check": ["Check", "check", "check_sync"],
    "audit.trace": ["Trace"],
    "config": ["Config"],
    "errors": ["DamagedRecord", "EvigateError", "Fault", "UsageError"],
    "guard.sdk": ["Guard"],
    "kernel.commands": ["Claim"],
    "kernel.record.evidence": ["Passage"],
    "kernel.record.judgement": ["Judgement", "Query"],
    "kernel.record.result": ["Result"],
    "runtime.run": ["Refused", "Run"],
    "runtime.runtime": ["Runtime"],
    "sources.base": ["SourceError"],
    "webhook": ["Waiting"],
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"evigate.{module}"), name)
    raise AttributeError(f"module 'evigate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
