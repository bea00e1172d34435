"""A configuration: the kernel's policy, and the sources and models that serve it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import rfc8785
from pydantic import AfterValidator, Discriminator, Field, Tag, ValidationInfo, model_validator

from evigate.actions import ActionConfig
from evigate.decisions.decision import Decision
from evigate.decisions.settings import CANDIDATES, DecisionConfig, Name
from evigate.errors import UsageError, one_line, suggest
from evigate.guard_table import GuardTable, with_tools_gathered
from evigate.inference.models import Models
from evigate.judges.base import Judge
from evigate.judges.borrowed import BorrowedJudge
from evigate.judges.cascade import Cascade
from evigate.judges.llm.judge import LlmJudge
from evigate.judges.local.fitted import AnswerWeights
from evigate.judges.own import OwnJudge
from evigate.judges.quote import QuoteJudge
from evigate.judges.wording import rung
from evigate.kernel.commands import COMMANDS
from evigate.kernel.record.base import USER, Record
from evigate.kernel.record.policy import KINDS, Policy, Positive
from evigate.kernel.rules import business, safety
from evigate.kernel.rules.expressions import names_in
from evigate.kernel.validation import validated
from evigate.llm import prompts
from evigate.llm.chat import EXAMPLE, Chat
from evigate.llm.provider import Price, ProviderChat
from evigate.retention import Retention
from evigate.sources.base import ConfigPath, Inference, Seconds
from evigate.sources.custom import CustomConfig
from evigate.sources.documents.source import DocumentsConfig
from evigate.sources.encoding import decode
from evigate.sources.functions import Function
from evigate.sources.logs.source import LogsConfig
from evigate.sources.mcp_client import McpConfig
from evigate.sources.metrics.source import MetricsConfig
from evigate.sources.python import PythonConfig
from evigate.sources.sql import SqlConfig
from evigate.webhook import Webhook

DEFAULT_FILE = "evigate.toml"
AGENTS_OWN = "agent"  # the judge that a guard borrows from its agent
MAX_FILE_BYTES = 1_000_000
WIDE_TOP_K = 12
SOURCE_TYPES = ("documents", "logs", "metrics", "sql", "mcp", "python")

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def _source_type(value: Any) -> str:
    kind = value.get("type") if isinstance(value, Mapping) else getattr(value, "type", "")
    is_custom = isinstance(kind, type | Function) or ":" in str(kind)
    return "<custom>" if is_custom else f"<{kind}>"


AnySource = Annotated[
    Annotated[DocumentsConfig, Tag("<documents>")]
    | Annotated[LogsConfig, Tag("<logs>")]
    | Annotated[MetricsConfig, Tag("<metrics>")]
    | Annotated[SqlConfig, Tag("<sql>")]
    | Annotated[McpConfig, Tag("<mcp>")]
    | Annotated[PythonConfig, Tag("<python>")]
    | Annotated[CustomConfig, Tag("<custom>")],
    Discriminator(
        _source_type,
        custom_error_type="value_error",
        custom_error_context={
            "error": f"its type is missing or unknown; use one of: {', '.join(SOURCE_TYPES)}, or module:Class"
        },
    ),
]


def _own_judge(choice: Any, info: ValidationInfo) -> Any:
    if callable(choice) or (isinstance(choice, str) and all(choice.partition(":"))):
        named = Function(choice, Path(info.context or ".").absolute())
        return named if named.is_own and not hasattr(choice, "model_name") else choice
    return choice


def _checked_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The two that evigate reads itself. Pydantic AI's names are checked once it is loaded."""
    limit, headers = settings.get("max_tokens", 1), settings.get("extra_headers", {})
    if type(limit) is not int or limit < 1:
        raise ValueError(f"max_tokens is {limit!r}; give a whole number above 0")
    if not (isinstance(headers, dict) and all(isinstance(x, str) for x in headers.values())):
        raise ValueError('extra_headers is no table of texts; write it like { X-Team = "ops" }')
    return settings


Settings = Annotated[dict[str, Any], AfterValidator(_checked_settings)]


class AgentConfig(Record):
    model: Any = "local"
    judge: Annotated[Any, AfterValidator(_own_judge)] = "local"
    support: Literal["strict", "balanced"] | None = None  # strict in runs, balanced in `check`
    max_risk: Annotated[float, Field(ge=0.02, le=0.5)] = 0.1
    tuned: ConfigPath | None = None  # what `evigate tune` wrote
    judge_timeout: Seconds = 120
    model_timeout: Seconds = 300
    max_output_tokens: Positive = 4096
    price: Price | None = None
    judge_price: Price | None = None  # default: `price`
    model_settings: Settings = {}
    judge_settings: Settings = {}

    @model_validator(mode="before")
    @classmethod
    def _cascade_for_a_named_model(cls, given: Any) -> Any:
        model = given.get("model") if isinstance(given, dict) else None
        return {"judge": "cascade"} | given if isinstance(model, str) and ":" in model else given

    def tuned_weights(self) -> AnswerWeights | None:
        if self.tuned is None:
            return None
        try:
            stored = json.loads(self.tuned.read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(
                f"cannot read agent.tuned, {self.tuned} ({one_line(error, 80)}); run `evigate tune`"
            ) from None
        weights = validated(AnswerWeights, stored, str(self.tuned))
        if problem := weights.problem(self.max_risk):
            raise UsageError(f"{self.tuned} {problem}; run `evigate tune` again")
        return weights

    def chat(self, role: Literal["model", "judge"]) -> Chat:
        choice = self.model if role == "model" or self.judge == "cascade" else self.judge
        if isinstance(choice, Chat):
            return choice
        if (isinstance(choice, str) and all(choice.partition(":"))) or hasattr(
            choice, "model_name"
        ):
            price = self.price if role == "model" else self.judge_price or self.price
            section = f"{role}_settings"
            return ProviderChat(
                choice, self.max_output_tokens, price, getattr(self, section), f"agent.{section}"
            )
        known = "local" if role == "model" else "local, cascade, quote"
        raise UsageError(f"{role} is {choice!r}; use {known}, or a name like {EXAMPLE}")


class Shadow(Record):
    config: ConfigPath
    metric: Literal["outcome_changed", "newly_answered", "newly_declined"]
    stop_above: Annotated[float, Field(ge=0, le=1)]
    until: date
    min_runs: Positive = 20
    timeout: Seconds = 60


class Config(Policy):
    """What may be searched, counted as evidence and done. Make one with `load` or `from_dict`."""

    agent: AgentConfig = Field(default_factory=AgentConfig)
    decisions: dict[Name, DecisionConfig] = {}
    # These five say where it may run and what watches it, so they are not in its id.
    spans: Literal["off", "on", "with_content"] = "off"
    require_qualified: bool = False
    shadows: dict[str, Shadow] = {}
    webhook: Webhook | None = None
    retention: Retention = Field(default_factory=Retention)
    guard: GuardTable | None = None  # a guard adds its tools to the sources and actions
    models: Models = Field(default_factory=Models)
    sources: dict[str, AnySource] = {}  # type: ignore[assignment]
    actions: dict[str, ActionConfig] = {}  # type: ignore[assignment]

    @classmethod
    def load(cls, path: str | os.PathLike[str] = DEFAULT_FILE) -> Config:
        """Read the TOML file at `path`. Paths in it are relative to the file.

        Raises:
            UsageError: It cannot be read, or a key is unknown or not valid.
        """
        file = Path(path)
        try:
            if file.stat().st_size > MAX_FILE_BYTES:
                raise UsageError(f"{file} is over 1 MB, so it is no configuration; check the path")
            data = tomllib.loads(decode(file.read_bytes()))
        except OSError as error:
            raise UsageError(
                f"cannot read {file}: {error.strerror}; `evigate init` makes one"
            ) from None
        except (ValueError, RecursionError) as error:
            hint = "put paths in 'single quotes'" if "\\" in str(error) else "correct it"
            raise UsageError(f"{file} is not valid TOML: {one_line(error)}; {hint}") from None
        return validated(cls, data, str(file), file.parent)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Config:
        """From `data` with the same keys as the file. A `function` may be the function itself.

        Raises:
            UsageError: A key is unknown or not valid.
        """
        return validated(cls, dict(data), "configuration")

    def extended(
        self, *, docs: Paths = (), logs: Paths = (), metrics: Paths = (), **agent: Any
    ) -> Config:
        """A copy with more sources, or other keys under `[agent]`.

        Args:
            docs: Files or folders of documents.
            logs: Log files, or folders of them.
            metrics: Tables of metrics, or the URL of a Prometheus server.
            **agent: Keys of `[agent]`. None leaves one as it is, and False takes it away.

        Raises:
            UsageError: A key is unknown or not valid.
        """
        sources: dict[str, Any] = dict(self.sources)
        for stem, paths in {"docs": docs, "logs": logs, "metrics": metrics}.items():
            for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
                place = "url" if stem == "metrics" and "://" in str(path) else "path"
                kind = "documents" if stem == "docs" else stem
                sources[_free_name(stem, sources)] = {"type": kind, place: path}
        budget = self.budget.model_dump(exclude_unset=True)
        if len(sources) > len(self.sources):  # unless limits were set, each source gets searched
            each = {"attempts_per_gap": max(3, len(sources)), "attempts": max(6, 2 * len(sources))}
            budget = each | budget
        chosen = {key: getattr(self.agent, key) for key in self.agent.model_fields_set} | {
            key: None if value is False else value
            for key, value in agent.items()
            if value is not None
        }
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return self.from_dict(kept | {"sources": sources, "budget": budget, "agent": chosen})

    @cached_property
    def policy(self) -> Policy:
        shared = {name: getattr(self, name) for name in Policy.model_fields}
        shared["sources"] = {name: each.policy() for name, each in self.sources.items()}
        shared["actions"] = {name: each.policy() for name, each in self.actions.items()}
        if self._reads_widely and "top_k" not in self.budget.model_fields_set:
            shared["budget"] = self.budget.model_copy(update={"top_k": WIDE_TOP_K})
        return Policy(**shared)

    @property
    def inference(self) -> Inference:
        """Only the judge that needs no model downloads none for search."""
        return Inference(self.models, self.agent.judge != "quote", self._reads_widely)

    @property
    def _reads_widely(self) -> bool:
        """Whether code plans, and a language model picks the answer in one call."""
        return self.planner is None and isinstance(self.judge, LlmJudge)

    @cached_property
    def judge(self) -> Judge:
        choice = self.agent.judge
        if isinstance(choice, Judge):
            return choice
        if choice == "quote":
            return QuoteJudge()
        if choice == AGENTS_OWN:
            return BorrowedJudge(self._local_judge(), self.agent.judge_price or self.agent.price)
        if choice == "cascade":
            if self.planner is None:
                raise UsageError('judge = "cascade" appeals to the planner; set agent.model too')
            return Cascade(self._local_judge(), LlmJudge(self.agent.chat("judge")))
        if isinstance(choice, Function):
            rule = choice.load()
            return OwnJudge(
                rule() if isinstance(rule, type) else rule, choice.identity(), self._local_judge()
            )
        return self._local_judge() if choice == "local" else LlmJudge(self.agent.chat("judge"))

    def _local_judge(self) -> Judge:
        from evigate.judges.local.judge import LocalJudge

        strict, tuned = self.agent.support != "balanced", self.agent.tuned_weights()
        return LocalJudge(self.models, self.agent.max_risk, strict=strict, tuned=tuned)

    @cached_property
    def planner(self) -> Chat | None:
        """The planner's language model, if it has one."""
        return None if self.agent.model == "local" else self.agent.chat("model")

    @cached_property
    def deciders(self) -> dict[Name, Decision]:
        return {name: self.decisions.get(name, DecisionConfig()).build(name) for name in CANDIDATES}

    @cached_property
    def record(self) -> dict[str, Any]:
        """All that can change behaviour, and no path or secret. Every run stores this."""
        return {
            "policy": self.policy.model_dump(mode="json", exclude_none=True),
            "sources": {name: source.identity() for name, source in self.sources.items()},
            "actions": {name: action.identity() for name, action in self.actions.items()},
            "decisions": {name: self.deciders[name].identity() for name in self.decisions},
            "planner": self._planner_identity(),
            "judge": self.judge.identity()
            | {"timeout": self.agent.judge_timeout, "wording": rung.identity()},
            "commands": _digest([_described(command) for command in COMMANDS.values()]),
        }

    def _planner_identity(self) -> dict[str, Any]:
        if self.planner is None:
            return {"name": "local", "revision": 2}
        timeout = self.agent.model_timeout
        return self.planner.identity() | {"prompts": _digest(prompts.ALL), "timeout": timeout}

    @cached_property
    def id(self) -> str:
        """A hash of all that can change behaviour. Every run records it."""
        return _digest(self.record)

    @model_validator(mode="before")
    @classmethod
    def _with_guards_tools(cls, given: Any) -> Any:
        return with_tools_gathered(given)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for problem in (*_naming_problems(self), *_kind_problems(self), *_rule_problems(self)):
            raise ValueError(problem)
        return self


def _digest(value: Any) -> str:
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()[:16]


def _described(command: type[Record]) -> list[str | None]:
    """What a model is told, in a form that does not depend on the version of Python or pydantic."""
    fields = (f"{name}: {field.description}" for name, field in command.model_fields.items())
    return [" ".join((command.__doc__ or "").split()), *fields]


def _free_name(stem: str, taken: Mapping[str, object]) -> str:
    names = (stem if number == 1 else f"{stem}{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _naming_problems(config: Config) -> Iterator[str]:
    for name in (
        *config.sources,
        *config.actions,
        *config.facts,
        *config.required_gaps,
        *config.rules,
    ):
        is_a_tool = name in config.sources or name in config.actions  # MCP allows it more
        form = r"[\w./-]{1,128}" if is_a_tool else r"[\w-]{1,64}"
        if name in (USER, safety.MESSAGE) or not re.fullmatch(form, name):
            yield f"the name {name!r} is reserved, or not letters, digits, _ and -; choose another"
    for name in config.facts.keys() & config.required_gaps.keys():
        yield f"{name!r} is both a fact and a required gap; rename one"
    for name, source in config.sources.items():
        if source.excerpts == "references" and not (
            source.type == "documents" or getattr(source, "fetch", isinstance(source, CustomConfig))
        ):
            yield f"sources.{name} could not fetch its excerpts again; store them, or give it fetch"
        if source.min_grade is not None and source.min_grade not in config.grades:
            yield f"sources.{name}.min_grade is not in grades; {suggest(source.min_grade, config.grades)}"


def _kind_problems(config: Config) -> Iterator[str]:
    channels = {channel for kind in config.kinds.values() for channel in kind.channels}
    channels |= {channel for _, standard in KINDS.values() for channel in standard}
    for name, kind in config.kinds.items():
        if name in KINDS and kind.about != KINDS[name][0]:
            yield f"kinds.{name}.about cannot be changed; remove it, or add a kind of your own"
        if name not in KINDS and kind.about is None:
            yield f"kinds.{name}.about is missing; use general, user or system"
        if kind.about == "user" and "knowledge" in kind.channels:
            yield f"kinds.{name}: general knowledge cannot serve a fact about the user; remove it"
    used = {f"sources.{name}.channel": each.channel for name, each in config.sources.items()}
    used |= {f"budget.attempts_per_channel.{c}": c for c in config.budget.attempts_per_channel}
    for where, channel in used.items():
        if channel not in channels:
            yield f"{where}: no kind of gap has the channel {channel!r}; {suggest(channel, channels)}"
    for name, gap in config.required_gaps.items():
        if gap.kind not in config.kinds:
            yield f"required_gaps.{name}.kind is {gap.kind!r}; {suggest(gap.kind, config.kinds)}"


def _rule_problems(config: Config) -> Iterator[str]:
    yield from business.problems(config)
    for name in config.tools_with_records & config.sources.keys():
        if config.sources[name].excerpts == "references":
            yield f"a rule reads the records of sources.{name}; store its excerpts"
    for name, source in config.sources.items():
        for code, expression in (source.gates or {}).items():
            try:
                names_in(expression)
            except ValueError:
                yield f"sources.{name}.gates.{code} is not valid CEL; write it like 'grade != \"D\"'"
    for name, rule in config.rules.items():
        try:
            named = names_in(rule.when)
        except ValueError as error:
            problem = one_line(str(error).partition("\n")[0], 160)
            yield f"rules.{name}.when is not valid CEL ({problem}); write it like 'a && b > 3'"
            continue
        for fact in {*named, *rule.facts} - {*config.typed_facts, safety.MESSAGE}:
            yield f"rules.{name} needs [facts.{fact}], which is not there; {suggest(fact, config.facts)}"
