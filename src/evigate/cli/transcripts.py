"""`audit`: what a guard would have stopped in recorded conversations."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from evigate.cli import options as o
from evigate.errors import UsageError, one_line

if TYPE_CHECKING:
    from evigate.config import Config
    from evigate.guard.setup import Setup
    from evigate.guard.transcripts import Audited, Transcript

RULINGS = ".evigate/rulings.db"


def audit(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Rows of {id, messages}. - is standard input."),
    ],
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="A language model, or local.")
    ] = None,
    parallel: Annotated[int, typer.Option(min=1, max=64, help="Transcripts at a time.")] = 8,
    html: o.HtmlOption = None,
    config: o.ConfigOption = None,
    store: Annotated[
        str,
        typer.Option(metavar="PATH", help="A ledger to record the turns in.", show_default=False),
    ] = ":memory:",
    json: o.JsonOption = False,
) -> int:
    """List what a guard would have stopped in recorded conversations. Nothing is executed."""
    from contextlib import closing

    from evigate.cli import audit_report
    from evigate.guard.kept_rulings import keeping
    from evigate.guard.setup import Setup
    from evigate.ledger.ledger import Ledger, open_store
    from evigate.support import html_report

    loaded = o.config_from(o.origin_of(config, judge=judge))
    transcripts, bad = _read(files)
    if not loaded.guard and any(transcript.tools for _, transcript in transcripts):
        _propose(transcripts, config)
    with closing(Ledger(open_store(RULINGS, create=True))) as rulings:
        keeps = loaded.extended(judge=keeping(_judging(loaded).judge, rulings))
        setup = Setup(mode="audit", config=keeps, store=store)
        audited = _audit(setup, _with_declared_tools(setup, transcripts, bad), parallel, json)
    results = [result for result, _ in audited]
    summary = audit_report.summary(results, len(bad), is_local=not keeps.judge.chats)
    if html:
        html_report.write(html, audit_report.page(audited, bad, summary))
    print(summary + f"\nWrote {html}." * bool(html), file=sys.stderr if json else sys.stdout)
    return 2 if bad else int(any(result.error or result.unmet for result in results))


def _judging(config: Config) -> Config:
    """No agent is there to lend its model."""
    from evigate.config import AGENTS_OWN

    return config.extended(judge="local") if config.agent.judge == AGENTS_OWN else config


def _name(problem: str, bad: list[str]) -> None:
    from evigate.text.script import printable

    bad.append(problem)
    print(f"evigate: {printable(one_line(problem, 600))}", file=sys.stderr)


def _read(files: list[Path]) -> tuple[list[tuple[str, Transcript]], list[str]]:
    from evigate.cli.input_rows import conversations_in
    from evigate.guard.transcripts import Transcript

    transcripts, bad = [], list[str]()
    for number, (where, row) in enumerate(
        (row for file in files for row in conversations_in(file)), 1
    ):
        if isinstance(row, UsageError):
            _name(str(row), bad)
            continue
        where += f" ({one_line(row['id'], 60)})" if "id" in row else ""
        try:
            transcripts.append((where, Transcript(row, number)))
        except UsageError as error:
            _name(f"{where}: {error}", bad)
    return transcripts, bad


def _propose(transcripts: list[tuple[str, Transcript]], config: Path | None) -> NoReturn:
    from evigate.guard.proposal import proposed_table
    from evigate.text.script import printable

    print(
        printable(
            proposed_table(name for _, transcript in transcripts for name in transcript.tools)
        )
    )
    raise UsageError(
        "there is no [guard] table, so this one was guessed from the tools' names; "
        f"check it, put it in {config or 'evigate.toml'}, and run this again"
    )


def _with_declared_tools(
    setup: Setup, transcripts: list[tuple[str, Transcript]], bad: list[str]
) -> list[tuple[str, Transcript]]:
    fit = []
    for where, transcript in transcripts:
        try:
            setup.check_tools(transcript.tools)
            fit.append((where, transcript))
        except UsageError as error:
            _name(f"{where}: {error}", bad)
    return fit


def _audit(
    setup: Setup, transcripts: list[tuple[str, Transcript]], parallel: int, json: bool
) -> list[tuple[Audited, Transcript]]:
    from evigate.cli import audit_report
    from evigate.cli.terminal import Activity
    from evigate.guard.transcripts import audit_all
    from evigate.support import progress
    from evigate.support.threads import run_sync

    audited: list[tuple[Audited, Transcript]] = []
    out, activity, total = sys.stdout, Activity(), len(transcripts)

    async def work() -> None:
        for chat in setup.config.judge.chats:
            await chat.ready()
        with progress.track(progress.Task("Auditing", total, "rows")) as advance:
            async for result in audit_all(setup, [row for _, row in transcripts], parallel):
                where, transcript = transcripts[len(audited)]
                audited.append((result, transcript))
                advance(1)
                with activity.printing(out):
                    if result.error:
                        _name(f"{where}: {result.error}", [])
                    audit_report.show(result, json)
                    if not sys.stderr.isatty() and len(audited) % 25 == 0:
                        print(f"Audited {len(audited):,} of {total:,}.", file=sys.stderr)

    try:
        with activity.showing(warnings=False):
            run_sync(work())
    except KeyboardInterrupt:
        print(
            "evigate: interrupted; the same command goes on, and pays for nothing twice",
            file=sys.stderr,
        )
        raise
    return audited
