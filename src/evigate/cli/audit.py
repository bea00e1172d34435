"""`runs`, `trace` and `verify`. They read the ledger alone, and run no configured code."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from evigate.cli import options as o
from evigate.errors import DamagedRecord, one_line


def runs(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many, newest first.")] = 20,
    status: Annotated[
        Literal["running", "waiting", "concluded", "cancelled", "failed"] | None, typer.Option()
    ] = None,
    outcome: Annotated[
        Literal["AUTO", "ALLOW_DEGRADED", "ABSTAIN", "ESCALATE", "BLOCK"] | None,
        typer.Option(case_sensitive=False),
    ] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID")] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """List stored runs."""
    from datetime import datetime

    from evigate.cli.terminal import STYLES, console, plain
    from evigate.ledger.history import question_of

    with o.reading(store) as ledger:
        found = ledger.runs(limit, status=status, outcome=outcome, conversation=conversation)
        rows = []
        for summary in found:
            try:
                question = question_of(ledger, summary.id)
            except DamagedRecord:
                question = "(damaged; see `evigate verify`)"
            fields = summary._asdict()
            rows.append({"run_id": fields.pop("id"), "question": question, **fields})
    if json:
        return o.print_json(rows)
    out = console()
    for row in rows:
        label = row["outcome"] or row["status"]
        when = datetime.fromisoformat(row["started"]).astimezone().strftime("%Y-%m-%d %H:%M")
        line = plain(f"{row['run_id']}  ") + plain(f"{when}  ", "dim")
        line += plain(f"{label:<15}", STYLES.get(label, "")) + plain(one_line(row["question"], 200))
        out.print(line, no_wrap=True, overflow="ellipsis")
    return None if rows else print("No run matches.")


def trace(
    run: o.RunId,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Show why a run ended as it did: gap, attempt, evidence, verdict."""
    from evigate.audit.trace import trace_of
    from evigate.cli.terminal import console
    from evigate.cli.tree import tree_of

    found = trace_of(o.history_of(store, run))
    return o.print_json(found) if json else console().print(tree_of(found))


def verify(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: every run.")] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="The `head` of a result that you kept.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Check that no stored event or text was edited, removed or reordered."""
    from evigate.audit import verify as checks
    from evigate.language.script import printable

    with o.reading(store) as ledger:
        report = checks.verify(ledger, run and o.named_run(ledger, run), head)
    if json:
        o.print_json(report)
    elif report.ok:
        print(f"Intact. Runs: {report.runs:,}. Events: {report.events:,}.")
    else:
        print(*(printable(each.problem) for each in report.problems), sep="\n")
        print(f"Damaged: {len(report.problems):,} of {report.runs:,} runs. Restore from a backup.")
    return int(not report.ok)
