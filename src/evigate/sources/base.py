"""What every type of source has in common."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field, ValidationInfo

from evigate.errors import EvigateError, UsageError
from evigate.inference.models import Models
from evigate.kernel.record.evidence import Findings, Passage
from evigate.kernel.record.groups import may_read
from evigate.kernel.record.policy import Parameter, SourcePolicy, SourceRules
from evigate.sources.status import standard_status
from evigate.text.script import Language, normalise


class SourceError(EvigateError):
    """Raise this from a source to say how it failed.

    Args:
        message: For the trace. Keys and passwords are removed from it.
        cause: A stable word for the kind of failure.
        transient: It may be retried, if the source's `retries` allows.
    """

    def __init__(self, message: str, *, cause: str = "exception", transient: bool = False) -> None:
        super().__init__(message)
        self.cause, self.transient = cause, transient


@dataclass(frozen=True)
class Request:
    query: str
    top_k: int
    params: dict[str, Any]
    as_of: str
    subject: str | None
    language: Language
    zone: tzinfo
    now: datetime
    admits: Callable[[Passage], bool]  # so that rejected hits need not crowd out the rest
    groups: Sequence[str] = ()  # of whoever asks

    def may_read(self, passage: Passage) -> bool:
        return may_read(passage.restricted_to, self.groups)


@dataclass(frozen=True)
class Inference:
    """The local models that a source may use, and who will read what it finds."""

    models: Models
    may_download: bool = True
    reads_widely: bool = False  # a language model picks the answer, and can read much more


class Missing(UsageError):
    """A source's files are not there."""


class Source(ABC):
    async def ready(self, query: str, *, patient: bool = False) -> None:  # noqa: B027
        """Do slow set-up before anything is charged or timed. If `patient`, do all of it."""

    @abstractmethod
    async def search(self, request: Request) -> Findings: ...

    async def probe(self, request: Request) -> str:
        """Read once, to show that it can be reached. Says what was found, or raises."""
        found = await self.search(request)
        unread = [f"{each.document} was not read: {each.reason}" for each in found.unread[:1]]
        if found.cause == "empty_corpus":
            raise SourceError("it holds nothing that can be read; check its path")
        return ", but ".join(["it answers", *unread])

    async def around(self, passage: Passage, request: Request) -> Findings:
        """What stands before and after `passage` in its document."""
        raise SourceError("this source gives no more of a document; search it", cause="unsupported")

    async def fetch(self, passage: Passage) -> list[Passage]:
        """The passages of that document now, or of that version if the source keeps versions."""
        return []


def _beside_configuration(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".").absolute() / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_configuration)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


def _url(given: str) -> str:
    if not re.match(r"https?://[^/\s]", given):
        raise ValueError("it is no address; write it like http://localhost:9090")
    return given


Url = Annotated[str, AfterValidator(_url)]


def secret(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        raise UsageError(f"the environment variable {variable} is not set; set it")
    return value


class SourceConfig(SourceRules):
    """A `[sources.NAME]` table: the policy that the kernel reads, and how to reach the source."""

    # Where something lies, or the key to it, is no part of a configuration's identity.
    locations: ClassVar[frozenset[str]] = frozenset()
    usage: ClassVar[str] = ""  # what a model is told of every source of this type
    own_params: ClassVar[dict[str, Parameter]] = {}

    timeout: Seconds = 30
    retries: Annotated[int, Field(ge=0, le=10)] = 0

    @abstractmethod
    def open(self, inference: Inference) -> Source:
        """Check what can be checked at once, and give the source."""

    def policy(self) -> SourcePolicy:
        shared = {name: getattr(self, name) for name in SourceRules.model_fields}
        shared["description"] = f"{self.description} {self.usage}".strip()
        if self.statuses:  # 已发布 also admits a document that says "published"
            others = {standard_status(x) for x in self.statuses} - set(
                map(normalise, self.statuses)
            )
            shared["statuses"] = [*self.statuses, *sorted(others)]
        return SourcePolicy(**shared | {"params": self.params | self.own_params})

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={*SourcePolicy.model_fields, *self.locations})


class Gone(Source):
    """Stands in for a source whose files went missing while a run was open."""

    def __init__(self, why: Missing) -> None:
        self.why = why

    async def search(self, request: Request) -> Findings:
        raise SourceError("its files are gone")
