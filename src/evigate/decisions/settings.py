"""The `[decisions.NAME]` tables: the three closed decisions that the agent itself makes."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import model_validator

from evigate.decisions.backends import Llm, ZeroShot
from evigate.decisions.decision import Decision
from evigate.decisions.losses import Losses
from evigate.errors import UsageError
from evigate.judges.wording import requests
from evigate.kernel.record.base import Record
from evigate.sources.base import ConfigPath, Seconds
from evigate.sources.functions import FunctionRef

Name = Literal["route", "follow_up", "intent"]
CANDIDATES: dict[Name, dict[str, str]] = {
    "route": {
        "research": "a question to be answered",
        "action": "a request to do something",
        "greeting": "only a greeting or thanks",
    },
    "follow_up": {"follow_up": "the earlier topic", "new": "a new topic"},
    "intent": {
        "requested": "the user asking for this action now",
        "not_requested": "the user not wanting this action",
    },
}


class DecisionConfig(Record):
    file: ConfigPath | None = None
    function: FunctionRef | None = None
    model: Any = None  # a language model, or "zero-shot"
    stronger: Any = None  # a language model
    losses: dict[str, Losses] = {}
    timeout: Seconds = 30

    @model_validator(mode="after")
    def _has_one_backend(self) -> Self:
        if sum(each is not None for each in (self.file, self.function, self.model)) > 1:
            raise ValueError("it has several back ends; give one of file, function and model")
        return self

    def build(self, name: Name) -> Decision:
        candidates = CANDIDATES[name]
        stronger = Decision(Llm(self.stronger), candidates) if self.stronger else None
        options: dict[str, Any] = {
            "losses": self.losses,
            "stronger": stronger,
            "timeout": self.timeout,
        }
        backend: Any = self.function.load() if self.function else getattr(requests, name)
        if self.model:
            backend = ZeroShot() if self.model == "zero-shot" else Llm(self.model)
        decision = (
            Decision.load(self.file, **options)
            if self.file
            else Decision(backend, candidates, **options)
        )
        if odd := (decision.candidates.keys() ^ candidates.keys()) | (
            self.losses.keys() - candidates.keys()
        ):
            raise UsageError(
                f"decisions.{name}: {min(odd)!r} does not fit; its labels are {', '.join(candidates)}"
            )
        return decision
