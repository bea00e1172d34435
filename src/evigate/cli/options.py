"""Options that several commands share, and what they build."""

from __future__ import annotations

import getpass
import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evigate.errors import UsageError

if TYPE_CHECKING:
    from evigate.config import Config
    from evigate.ledger.history import History
    from evigate.ledger.store import RunSummary, Store

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or `last`.")]
StoreOption = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="The ledger, or its URL. Default: $EVIGATE_STORE or .evigate/runs.db."
    ),
]
ConfigOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Default: evigate.toml, if there is one.")
]


def in_a_folder(file: Path | None) -> Path | None:
    """Checked at once, so that no long work is lost to a mistyped path."""
    if file and not file.parent.is_dir():
        raise UsageError(f"there is no folder {file.parent}; make it, or choose another file")
    return file


HtmlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", callback=in_a_folder, help="Write it as one page.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DocsOption = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="A folder or file to search. Repeatable.")
]
LogsOption = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="A log file, or a folder of them.")
]
MetricsOption = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Tables of series, or Prometheus's URL.")
]
JudgeOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="local, cascade (local, then the planner's model), quote, or a language model.",
    ),
]
MaxRiskOption = Annotated[
    float | None,
    typer.Option(
        min=0.02, max=0.5, metavar="SHARE",
        help="The share of wrong answers that the local judge aims to stay under. Default: 0.1.",
    ),
]  # fmt: skip
ModelOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="local (default), or one like openai:gpt-6.1-terra."),
]
ConversationOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Runs with the same id share what the user said.")
]
GroupOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="A group of whoever asks, for restricted documents. Repeatable."
    ),
]
AsOfOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="The date or period asked about. Default: today.")
]
SubjectOption = Annotated[
    str | None,
    typer.Option(metavar="ID", help="The user's id, for sources that hold their records."),
]

SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-01 or 7d.")]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME")]
ConfigIdOption = Annotated[str | None, typer.Option(metavar="ID", help="Only runs under this one.")]
OutcomeOption = Annotated[
    Literal["AUTO", "ALLOW_DEGRADED", "ABSTAIN", "ESCALATE", "BLOCK"] | None,
    typer.Option(case_sensitive=False),
]

Origin = dict[str, Any]


def origin_of(config: Path | None, earlier: Origin | None = None, **flags: Any) -> Origin:
    """The flags that make a configuration. A run stores them, so `resume` needs none."""
    flags["metrics"] = [m if "://" in m else Path(m) for m in flags.get("metrics") or ()]
    given = {name: _absolute(value) for name, value in {"config": config, **flags}.items() if value}
    if earlier:
        # A file that has moved is looked for again, and the run's id check decides if it fits.
        moved = earlier.get("config") and not Path(earlier["config"]).exists()
        given = {k: v for k, v in earlier.items() if not (moved and k == "config")} | given
    default = Path("evigate.toml")
    if "config" not in given and default.exists() and (not earlier or earlier.get("config")):
        given["config"] = _absolute(default)
    return given


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(each) for each in value]
    return str(value.absolute()) if isinstance(value, Path) else value


def config_from(origin: Origin) -> Config:
    from evigate.config import Config

    flags = dict(origin)
    file = flags.pop("config", None)
    return (Config.load(shown(file)) if file else Config.from_dict({})).extended(**flags)


def shown(path: str | Path) -> Path:
    """Relative to the working folder, if it lies inside."""
    path, here = Path(path), Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


@contextmanager
def reading(
    location: str | None, run: str | None = None, key: Path | None = None
) -> Iterator[Store]:
    """The ledger; or, if `run` is the path of an exported run, a ledger that holds just that."""
    from evigate.ledger import transfer
    from evigate.ledger.ledger import open_store

    file = next((Path(x) for x in (run, location) if x and transfer.is_export(Path(x))), None)
    if key and not file:
        raise UsageError("--key checks an exported run; give its file")
    with closing(
        transfer.opened(file, key) if file else open_store(location, create=False)
    ) as store:
        yield store


def named_run(store: Store, run: str) -> str:
    newest = store.runs(1) if run == "last" or os.path.isfile(run) else []  # noqa: PTH113
    return newest[0].id if newest else run


def history_of(location: str | None, run: str) -> History:
    from evigate.ledger.history import History

    with reading(location, run) as store:
        return History.load(store, named_run(store, run))


def chosen_runs(
    store: Store, limit: int, since: str | None, until: str | None, **equal: Any
) -> list[RunSummary]:
    from evigate.ledger.store import between

    return store.runs(limit, **between(since, until), **equal)


def login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "host"


def print_json(value: Any, *, lines: bool = False) -> None:
    data = value.model_dump(mode="json") if hasattr(value, "model_dump") else value
    print(json.dumps(data, ensure_ascii=False, indent=None if lines else 2), flush=True)
