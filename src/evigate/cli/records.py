"""`export`, `erase` and `copy`."""

from __future__ import annotations

import json as jsonlib
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from evigate.cli import options as o
from evigate.errors import UsageError


def export(
    run: o.RunId,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    sign: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A private Ed25519 key.")
    ] = None,
    case: Annotated[bool, typer.Option("--case", help="As a case for `eval`.")] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Write a run as one file, which `verify`, `trace` and `replay` take in place of its id."""
    from evigate.evaluation.cases import case_of
    from evigate.ledger import transfer
    from evigate.support import reports

    state = o.history_of(store, run).state
    if case and (state.erased or state.status != "concluded"):
        raise UsageError(f"run {state.run} was erased or has not concluded; choose another")
    with o.reading(store, run) as ledger:
        content = case_of(state) if case else transfer.export(ledger, state.run, sign)
    if not out:
        return o.print_json(content, lines=True)
    reports.write(out, jsonlib.dumps(content, ensure_ascii=False) + "\n")
    return o.print_json({"run_id": state.run, "file": str(out)}) if json else print(f"Wrote {out}.")


def erase(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]")] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="Every run of this user.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Delete the text of a run, and of the later runs of its conversation. It cannot be undone."""
    from evigate.audit import erase as erasing
    from evigate.ledger.ledger import open_store

    if (run is None) == (subject is None):
        raise UsageError("it is not clear what to erase; give either a run or --subject")
    with closing(open_store(store, create=False)) as ledger:
        runs = erasing.erase(
            ledger, by=o.login(), run=run and o.named_run(ledger, run), subject=subject
        )
    return (
        o.print_json({"erased": runs}) if json else print(f"Erased the text of: {', '.join(runs)}")
    )


def copy(
    to: Annotated[str, typer.Argument(metavar="TO", help="Another ledger, such as postgresql://…")],
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Copy every run into another ledger, with its chain intact."""
    from evigate.ledger import transfer
    from evigate.ledger.ledger import open_store

    with o.reading(store) as source, closing(open_store(to, create=True)) as target:
        copied, present = transfer.copy(source, target)
    if json:
        return o.print_json({"copied": copied, "already_there": present})
    return print(f"Copied: {copied:,}. Already there: {present:,}.")
