"""`export`, `erase` and `copy`."""

from __future__ import annotations

import json as jsonlib
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evigate.cli import options as o
from evigate.errors import UsageError

if TYPE_CHECKING:
    from evigate.ledger.store import Store


def export(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or `last`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    sign: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A private Ed25519 key.")
    ] = None,
    case: Annotated[bool, typer.Option("--case", help="As a case for `eval`.")] = False,
    transcript: Annotated[
        bool, typer.Option("--transcript", help="Its guarded conversation, as a row for `audit`.")
    ] = False,
    marked: Annotated[
        bool, typer.Option("--marked", help="No run, but every confirmed mark, as cases.")
    ] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Write a run as one file, which `verify`, `trace` and `replay` take in place of its id."""
    from evigate.evaluation.cases import case_of
    from evigate.ledger import transfer
    from evigate.support import html_report

    if marked == bool(run):
        raise UsageError("it is not clear what to export; give either a run or --marked")
    if not run:
        return _export_marked(out, store, json, transcripts=transcript)
    state = o.history_of(store, run).state
    if case and (state.erased or state.status != "concluded"):
        raise UsageError(f"run {state.run} was erased or has not concluded; choose another")
    with o.reading(store, run) as ledger:
        if transcript:
            from evigate.audit.finding import reader_of
            from evigate.guard.exporting import transcript_of

            content = transcript_of(reader_of(ledger), state.run)
        else:
            content = case_of(state) if case else transfer.export(ledger, state.run, sign)
    if not out:
        o.print_json(content, lines=True)
        return 0
    html_report.write(out, jsonlib.dumps(content, ensure_ascii=False) + "\n")
    o.print_json({"run_id": state.run, "file": str(out)}) if json else print(f"Wrote {out}.")
    return 0


def _export_marked(out: Path | None, store: str | None, json: bool, *, transcripts: bool) -> int:
    from evigate.audit.finding import reader_of
    from evigate.evaluation.cases import as_lines, marked_cases
    from evigate.guard.exporting import marked_transcripts
    from evigate.support import html_report

    with o.reading(store) as ledger:
        rows, damaged = (marked_transcripts if transcripts else marked_cases)(reader_of(ledger), {})
    if not (rows or damaged):
        raise UsageError("no mark is confirmed; do that on the page of `evigate serve`")
    kind = "transcripts" if transcripts else "cases"
    if out:
        html_report.write(out, as_lines(rows))
    if out and json:
        o.print_json({kind: len(rows), "file": str(out)})
    else:
        print(
            f"Wrote {out}. {kind.capitalize()}: {len(rows):,}.\n" if out else as_lines(rows), end=""
        )
    if damaged:
        print(
            f"evigate: left out, as damaged: {', '.join(damaged[:20])}; see `evigate verify`",
            file=sys.stderr,
        )
    return int(bool(damaged))


def erase(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]")] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="Every run of this user.")
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="AGE", help="Every run that ended this long ago: 90d, 12h, 30m or 45s."
        ),
    ] = None,
    drop: Annotated[
        bool, typer.Option("--drop", help="With --older-than: delete the runs whole.")
    ] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Delete the text of a run, and of the later runs of its conversation. It cannot be undone."""
    from evigate.audit import erase as erasing
    from evigate.ledger.ledger import open_store

    if [run, subject, older_than].count(None) != 2:
        raise UsageError(
            "it is not clear what to erase; give either a run or --subject or --older-than"
        )
    if drop and older_than is None:
        raise UsageError("only old runs can be dropped; add --older-than, or leave out --drop")
    if older_than is not None:
        return _erase_old_runs(older_than, store, json, drop=drop)
    with closing(open_store(store, create=False)) as ledger:
        runs = erasing.erase(
            ledger, by=o.login(), run=run and o.named_run(ledger, run), subject=subject
        )
    o.print_json({"erased": runs}) if json else print(f"Erased the text of: {', '.join(runs)}")
    return 0


def _erase_old_runs(older_than: str, store: str | None, json: bool, *, drop: bool) -> int:
    from evigate.audit.retention import drop_older, erase_older
    from evigate.ledger.ledger import open_store
    from evigate.retention import age_of

    try:
        age = age_of(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}") from None
    done, step = ("dropped", drop_older) if drop else ("erased", erase_older)
    with closing(open_store(store, create=False)) as ledger:
        swept = step(lambda work: work(ledger), age, by=o.login())
    if json:
        o.print_json({done: swept.done, "kept": swept.kept, "damaged": swept.damaged})
    else:
        kept = f" Kept, as open or unsettled: {len(swept.kept):,}." if swept.kept else ""
        print(f"{done.capitalize()}: {len(swept.done):,}.{kept}")
    if swept.damaged:
        print(
            f"evigate: left as they are, as damaged: {', '.join(swept.damaged[:20])}; see `evigate verify`",
            file=sys.stderr,
        )
    return int(bool(swept.damaged))


def copy(
    to: Annotated[str, typer.Argument(metavar="TO", help="Another ledger, such as postgresql://…")],
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Copy every run into another ledger, with its chain intact. Of a damaged file, what is whole."""
    from evigate.ledger import transfer
    from evigate.ledger.ledger import location_of, open_store
    from evigate.ledger.salvage import salvaged
    from evigate.ledger.sqlite import DamagedFile, SqliteStore

    def copy_from(source: Store) -> tuple[int, int]:
        with closing(open_store(to, create=True)) as target:
            return transfer.copy(source, target)

    lost = None
    try:
        with o.reading(store) as source:
            if isinstance(source, SqliteStore):
                source.check_pages()  # before any of its tokens is trusted
            copied, present = copy_from(source)
    except DamagedFile as damage:
        if damage.file != location_of(store):
            raise
        source, lost = salvaged(damage.file)
        with closing(source):
            copied, present = copy_from(source)
    if json:
        o.print_json(
            {"copied": copied, "already_there": present} | ({} if lost is None else {"lost": lost})
        )
    else:
        print(f"Copied: {copied:,}. Already there: {present:,}.")
    if lost is not None:
        print(
            f"evigate: the file is damaged, and at least {len(lost):,} runs are lost, with the tokens; "
            "check whether writes were in flight. The copy serves nobody until `evigate token` makes one",
            file=sys.stderr,
        )
    return int(lost is not None)
