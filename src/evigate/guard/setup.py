"""What a guard was given: its arguments, over the `[guard]` table, over the defaults."""

from __future__ import annotations

import copy
import functools
import inspect
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from evigate.config import AGENTS_OWN, DEFAULT_FILE, Config
from evigate.errors import UsageError, suggest
from evigate.guard import execution
from evigate.guard.results import Shape
from evigate.guard_table import GuardTable, Mode, as_tables
from evigate.judges.borrowed import AgentsModel, BorrowedJudge
from evigate.kernel.commands import MAX_MESSAGE_CHARACTERS
from evigate.kernel.record.policy import Replies, SourceRules
from evigate.kernel.record.result import Result
from evigate.kernel.record.state import State
from evigate.kernel.tools import Tool, tools_for
from evigate.kernel.validation import validated
from evigate.runtime.runtime import Runtime
from evigate.webhook import Waiting

Configuration = Config | Mapping[str, Any] | str | os.PathLike[str] | None
Declared = Sequence[str] | Mapping[str, Mapping[str, Any]]

ASK_USER = "ask_user"
# Room for an ordinary agent's turn. The owner's own settings come first.
BUDGET = {
    "attempts": 30, "actions": 10, "top_k": 1000, "tokens": 2_000_000, "judge_calls": 3000,
    "query_characters": MAX_MESSAGE_CHARACTERS,
}  # fmt: skip
TIMEOUT = 120
# A guard sets these itself, so that a run paused under an earlier version differs in them.
_OWN_SETTINGS = re.compile(
    r"(?:sources|actions)\.[^.]+\.(?:function|timeout|volatile|cleared_for_sensitive)|budget\..*"
    r"|judge\.name"
)


class Options(TypedDict, total=False):
    """What `Guard`, `guard` and `governed_tools` take.

    Attributes:
        config: A `Config`, its path, or its keys. Its `[guard]` table gives what is left out here.
        store: The ledger, as for `Runtime`.
        subject: Gives the id of the user who is being served, or None for a guest. It may take the
            framework's context: a `RunContext`, LangChain's `Runtime`, or a `RunContextWrapper`.
        groups: Likewise gives that user's groups. A hit with `restricted_to` reaches only those groups.
        on_result: Is given each turn's `Result`.
        on_waiting: Is told of each thing that begins to wait for a person.
        utilities: The tools that neither read the world nor change it.
        instructions: The agent's own instructions count as "evidence", unless this is None.
        unverified: What becomes of a sentence that passes code's checks and that no judge is sure of.
        repairs: How often the agent may rewrite a reply that failed. Default: 1.
        fallback: What the user is told in place of a reply that cannot stand: a text, or one for
            each of "en" and "zh".
    """

    config: Configuration
    store: str | os.PathLike[str] | None
    subject: Callable[..., str | int | None]
    groups: Callable[..., Sequence[str]]
    on_result: Callable[[Result], None]
    on_waiting: Callable[[Waiting], None]
    utilities: Sequence[str]
    instructions: Literal["evidence"] | None
    unverified: Literal["withhold", "deliver"]
    repairs: int
    fallback: str | Mapping[str, str]


class Setup:
    """With `managed`, the agent gets the run's commands. Otherwise its own tools are governed."""

    def __init__(
        self,
        sources: Declared = (),
        actions: Declared = (),
        mode: Mode | None = None,
        *,
        managed: bool = False,
        **options: Unpack[Options],
    ) -> None:
        _check_options(mode, options)
        utilities = options.get("utilities", ())
        config = _loaded(options.get("config"), may_look=not (sources or actions or utilities))
        table = GuardTable() if managed or not config.guard else config.guard
        reads, writes = _merged(table.sources, sources), _merged(table.actions, actions)
        self.managed, self.options, self.mode = managed, options, mode or table.mode
        self.shapes = {name: _shape_of(keys) for name, keys in reads.items()}
        self.actions, self.utilities = set(writes), {*table.utilities, *as_tables(utilities)}
        for name in sorted(reads.keys() & writes.keys()):
            raise UsageError(f"the tool {name!r} is both a source and an action; choose one")
        for name in sorted(self.utilities & self.declared):
            raise UsageError(f"the tool {name!r} is a utility and a source or action; choose one")
        given = table.model_dump(exclude_none=True) | dict(options)
        self.trusts_instructions = bool(given.get("instructions", not managed))
        replies = {name: given[name] for name in Replies.model_fields if name in given}
        self.config = _configured(config, reads, writes, replies, table, borrows=not managed)
        offered = tools_for("model", self.config.policy)
        self.commands: list[Tool] = [
            tool
            for tool in offered
            if tool.name == ASK_USER or (managed and tool.name != "delegate")
        ]
        self._runtime: Runtime | None = None
        self._opening = threading.Lock()

    @property
    def declared(self) -> set[str]:
        return {*self.shapes, *self.actions}

    def open(self) -> Runtime:
        """Give the runtime. Its ledger is opened the first time that this succeeds."""
        with self._opening:
            if self._runtime is None:
                store, on_waiting = self.options.get("store"), self.options.get("on_waiting")
                self._runtime = Runtime(self.config, store=store, on_waiting=on_waiting)
                self._runtime.engine.set_by_door = _OWN_SETTINGS if self.declared else None
            return self._runtime

    def apart(self) -> Setup:
        """Give the same settings with a runtime of their own."""
        twin = copy.copy(self)
        vars(twin).update(_runtime=None, _opening=threading.Lock())
        return twin

    def check_tools(self, names: Iterable[str], hosted: Iterable[object] = ()) -> None:
        """Raise `UsageError` for a tool that would go unchecked."""
        for tool in hosted:
            raise UsageError(
                f"the provider runs {tool} itself, so it cannot be governed; remove it"
            )
        known = self.declared | self.utilities | {tool.name for tool in self.commands}
        for name in sorted(set(names) - known):
            raise UsageError(
                f"the tool {name!r} is not declared; list it under sources, actions or utilities"
            )

    def subject(self, context: Callable[[], object]) -> Any:
        """Ask the operator's function who is being served. `context` gives it the framework's."""
        return _answer_of(self.options.get("subject"), context)

    def groups(self, context: Callable[[], object]) -> Sequence[str]:
        return _answer_of(self.options.get("groups"), context) or ()

    def lend(self, run_id: str, model: AgentsModel | None) -> None:
        """Say which model the agent uses in this run. None stands for a test or function model."""
        if isinstance(judge := self.config.judge, BorrowedJudge):
            judge.lend(run_id, model)

    def report(self, result: Result) -> None:
        """Tell whoever should hear that a turn has ended."""
        if isinstance(judge := self.config.judge, BorrowedJudge):
            judge.release(result.run_id)
        if outer := execution.executing.get(None):
            outer.nested.append(result)
        if on_result := self.options.get("on_result"):
            on_result(result)


def config_for(state: State, config: Config) -> Config:
    """Give a configuration as it would have been for a run: for a guarded one, with the agent's tools."""
    return Setup(config=config).config if state.started.guarded and config.guard else config


def _answer_of(given: Callable[..., Any] | None, context: Callable[[], object]) -> Any:
    if given is None:
        return None
    is_plain = inspect.isfunction(given) or inspect.ismethod(given)
    parameters = inspect.signature(given).parameters.values() if is_plain else ()
    takes_context = any(parameter.default is parameter.empty for parameter in parameters)
    return given(context()) if takes_context else given()


def _check_options(mode: str | None, options: Mapping[str, Any]) -> None:
    for name in sorted(options.keys() - Options.__annotations__.keys()):
        raise UsageError(
            f"guard has no argument {name!r}; {suggest(name, Options.__annotations__)}"
        )
    if mode not in (None, "block", "audit"):
        raise UsageError(f'mode is {mode!r}; use "block" or "audit"')
    if options.get("instructions") not in (None, "evidence"):
        raise UsageError(
            'instructions can only be "evidence" or None; give the text to the agent itself'
        )


def _loaded(config: Configuration, *, may_look: bool) -> Config:
    """A guard that is told nothing takes the file in the working folder, if that has a `[guard]`."""
    if config is None and may_look and Path(DEFAULT_FILE).exists():
        found = Config.load(DEFAULT_FILE)
        config = found if found.guard else None
    if isinstance(config, Mapping | None):
        return Config.from_dict(config or {})
    return config if isinstance(config, Config) else Config.load(config)


def _merged(table: Mapping[str, dict[str, Any]], given: Declared) -> dict[str, dict[str, Any]]:
    own = as_tables(given)
    return {name: table.get(name, {}) | dict(own.get(name, {})) for name in (*table, *own)}


def _shape_of(keys: dict[str, Any]) -> Shape:
    if keys.keys().isdisjoint({"channel", "fact_type"}):
        return Shape("either", "statuses" in keys)
    is_general = SourceRules.model_construct(**keys).facts == "general"
    return Shape("documents" if is_general else "records", "statuses" in keys)


def _source_table(keys: dict[str, Any]) -> dict[str, Any]:
    """A tool that may hold records is live, and one that holds the user's may be sent their data."""
    shape, facts = _shape_of(keys), SourceRules.model_construct(**keys).facts
    function = functools.partial(execution.read, shape)
    usual = {"volatile": shape.holds != "documents", "cleared_for_sensitive": facts == "user"}
    return {"type": "python", "function": function, "timeout": TIMEOUT} | usual | keys


def _configured(
    config: Config,
    reads: dict[str, dict[str, Any]],
    writes: dict[str, dict[str, Any]],
    replies: dict[str, Any],
    table: GuardTable,
    *,
    borrows: bool,
) -> Config:
    """Add an agent's tools to its owner's configuration, and a guard's defaults where that is silent."""
    budget = config.budget.model_dump(exclude_unset=True)
    if reads or writes:  # its one gap may use all of the budget
        budget = BUDGET | budget
        per_gap = ("attempts_per_gap", "attempts_per_minor_gap")
        budget = dict.fromkeys(per_gap, budget["attempts"]) | budget
    usual = {"function": execution.write, "timeout": TIMEOUT}
    more: dict[str, Any] = {
        "sources": config.sources | {name: _source_table(keys) for name, keys in reads.items()},
        "actions": config.actions | {name: usual | keys for name, keys in writes.items()},
        "budget": budget,
        "replies": dict(config.replies) | replies,
        "guard": None,
    }
    if borrows and "judge" not in config.agent.model_fields_set:
        more["agent"] = config.agent.model_copy(update={"judge": AGENTS_OWN})
    kept = {name: getattr(config, name) for name in Config.model_fields}
    return validated(Config, kept | more, "configuration", table.folder)
