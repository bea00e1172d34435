"""`init` and `index`."""

from __future__ import annotations

import json as jsonlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from evigate.cli import options as o
from evigate.errors import UsageError

TEMPLATE = """\
# Paths are relative to this file. Commented values are the defaults, or examples.

[agent]
# model = "local"  # searches and quotes, with no key
{judge}
# max_risk = 0.1  # the share of wrong answers that the local judge aims to stay under

[budget]
attempts = 6
attempts_per_gap = 3
user_questions = 2

[sources.docs]
type = "documents"
path = {path}
# statuses = ["published"]  # default: all but draft, withdrawn, superseded and the like
# versions = ["v2", "v3"]

# A safety rule. Its facts are read from what the user says, and asked for otherwise.
# [facts.chest_pain]
# question = "Do you have chest pain?"
# keywords = ["chest pain"]
#
# [rules.emergency]
# when = "chest_pain"
# outcome = "ESCALATE"
# advice = "Call emergency services now."
"""
MAX_LISTED = 8
NO_JUDGE = '# judge = "local"  # small local models. A language model answers far more questions'
OFFER = """\
Small local models answer about a third of everyday questions, and a language model nearly all.
It would be sent each question and the passages that were found. To use one, type its name, such as
ollama:qwen3, openai:gpt-6.1-terra or anthropic:claude-sonnet-5-5."""


def init(
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path(),
    docs: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your documents. Default: docs.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A language model to judge with. It is tried first."),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The file to write.")] = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Write an evigate.toml to start from. In a terminal it offers to set up a language model."""
    file = config or folder / "evigate.toml"
    if file.exists():
        raise UsageError(f"{file} exists already; edit it, or move it away first")
    if docs and not docs.exists():
        raise UsageError(f"there is no folder {docs}; give the path of your documents")
    if judge and (problem := _problem_with(judge)):
        raise UsageError(problem)
    if not (judge or json) and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        judge = _offer_a_judge()
    documents = docs or file.parent / "docs"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not documents.exists():
            documents.mkdir()
        path = Path(os.path.relpath(documents, file.parent)).as_posix()
        chosen = f"judge = {_quoted(judge)}" if judge else NO_JUDGE
        file.write_text(TEMPLATE.format(path=_quoted(path), judge=chosen), "utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}; choose another folder") from None
    if json:
        return o.print_json(
            {"config": str(file), "docs": str(documents), "judge": judge or "local"}
        )
    flag = "" if file == Path("evigate.toml") else f" --config {file}"
    print(f'Wrote {file}. With documents in {documents}, try: evigate ask "…"{flag}')
    if not judge:
        print(
            "A language model answers far more: set agent.judge, and try it with `evigate doctor`."
        )
    return None


def _quoted(text: str) -> str:
    return jsonlib.dumps(text, ensure_ascii=False)


def _offer_a_judge() -> str | None:
    """Ask until a model works or none is wanted. A key in the environment chooses nothing."""
    print(OFFER)
    while name := typer.prompt("Model (Enter for none)", default="", show_default=False).strip():
        if not (problem := _problem_with(name)):
            return str(name)
        print(problem)
    return None


def _problem_with(judge: str) -> str | None:
    from evigate.agent.doctor import try_judge
    from evigate.support.threads import run_sync
    from evigate.text.script import printable

    found = run_sync(try_judge(judge))
    return None if found.ok else printable(f"{found.part}: {found.message}")


def _counted(marks: Mapping[str, int]) -> str:
    listed = [f"{what} ({count})" if count > 1 else what for what, count in marks.items()]
    rest = [f"and {len(listed) - MAX_LISTED} more"] if len(listed) > MAX_LISTED else []
    return "; ".join([*listed[:MAX_LISTED], *rest])


def index(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...")] = None,
    docs: o.DocsOption = None,
    language: Annotated[
        list[str] | None,
        typer.Option(metavar="en|zh", help="Of the questions, if not that of the documents."),
    ] = None,
    words_only: Annotated[bool, typer.Option("--words-only", help="Make no vectors.")] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Index documents now, and list statuses and what could not be read. `ask` does this as it needs to."""
    from evigate.cli.terminal import Activity
    from evigate.sources.base import Inference
    from evigate.sources.documents.source import DocumentsConfig
    from evigate.text.script import printable

    for unknown in set(language or ()) - {"en", "zh"}:
        raise UsageError(f"--language is {unknown!r}; use en or zh")
    loaded = o.config_from(o.origin_of(config, docs=[*(paths or ()), *(docs or ())]))
    folders = {n: s for n, s in loaded.sources.items() if isinstance(s, DocumentsConfig)}
    if not folders:
        raise UsageError("there is nothing to index; give a folder, or run `evigate init`")
    with Activity().showing(warnings=False):
        sources = {name: each.open(Inference(loaded.models)) for name, each in folders.items()}
        corpora = {name: source.index.refresh() for name, source in sources.items()}
        for source in () if words_only else sources.values():
            source.make_vectors(language or ())
    if json:
        return o.print_json(
            {
                n: c._asdict() | {"unread": [u.model_dump() for u in c.unread]}
                for n, c in corpora.items()
            }
        )
    for name, corpus in corpora.items():
        counts = f"{corpus.documents:,} documents, {corpus.passages:,} passages"
        print(printable(f"{o.shown(folders[name].path)}: {counts}, snapshot {corpus.snapshot}"))
        for line in (
            *(f"{n}: {x['status']} (from {x['from']})" for n, x in corpus.statuses.items()),
            *(f"{u.document} was not read: {u.reason}" for u in corpus.unread),
            *(
                f"{name}: restricted to {' and to '.join(groups.splitlines())}"
                for name, groups in corpus.restricted.items()
            ),
            *(
                f"{name}: marked as not read: {_counted(marks)}"
                for name, marks in corpus.marks.items()
            ),
            *corpus.warnings,
        ):
            print(printable(f"  {line}"))
    return None
