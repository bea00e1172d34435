"""`runs`, `trace`, `verify` and `stats`. They read the ledger alone, and run no configured code."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from evigate.cli import options as o
from evigate.errors import one_line


def runs(
    words: Annotated[
        list[str] | None, typer.Argument(help="Only runs whose question or answer has them all.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many, newest first.")] = 20,
    status: Annotated[
        Literal["running", "waiting", "concluded", "cancelled", "failed"] | None, typer.Option()
    ] = None,
    outcome: o.OutcomeOption = None,
    review: Annotated[
        bool, typer.Option("--review", help="Only those that need a person.")
    ] = False,
    since: o.SinceOption = None,
    until: o.UntilOption = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID")] = None,
    figure: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE:CODE", help="Those behind a count of `stats`, as in marks:wrong."
        ),
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """List stored runs."""
    from datetime import datetime
    from itertools import islice

    from evigate.audit.finding import Search, find, reader_of, row_of
    from evigate.cli.terminal import STYLES, console, plain
    from evigate.ledger.store import between

    wanted = between(since, until) | {"status": status, "outcome": outcome}
    wanted |= {"conversation": conversation, "review": int(review) or None}
    with o.reading(store) as ledger:
        found = find(reader_of(ledger), Search(wanted, " ".join(words or ()), figure))
        rows = list(map(row_of, islice(found, limit)))
    if json:
        return o.print_json(rows)
    out = console()
    for row in rows:
        label, when = "damaged", ""  # its row may hold anything
        if not row["damaged"]:
            label = row["outcome"] or row["status"]
            when = f"{datetime.fromisoformat(row['started']).astimezone():%Y-%m-%d %H:%M}"
        line = plain(f"{row['run_id']}  ") + plain(f"{when:<18}", "dim")
        line += plain(f"{label:<15}", STYLES.get(label, "")) + plain(one_line(row["question"], 200))
        out.print(line, no_wrap=True, overflow="ellipsis")
    return None if rows else print("No run matches.")


def trace(
    run: o.RunId,
    html: o.HtmlOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Show why a run ended as it did: gap, attempt, evidence, verdict."""
    from evigate.audit.trace import trace_of
    from evigate.cli.terminal import console
    from evigate.cli.tree import tree_of

    found = trace_of(o.history_of(store, run))
    if html:
        from evigate.server.page import standalone
        from evigate.support import html_report

        html_report.write(html, standalone(found))
    if json:
        return o.print_json(found)
    return print(f"Wrote {html}.") if html else console().print(tree_of(found))


def verify(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: every run.")] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="The `head` of a result that you kept.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The signer's public key.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Check that no stored event or text was edited, removed or reordered."""
    from evigate.audit import verify as checks
    from evigate.text.script import printable

    with o.reading(store, run, key) as ledger:
        report = checks.verify(ledger, run and o.named_run(ledger, run), head)
    if json:
        o.print_json(report)
    elif report.ok and report.receipt:
        receipt = {key: printable(value) for key, value in report.receipt.items()}
        print("Dropped at {at}, by {by}. Its head began {head}.".format_map(receipt))
    elif report.ok:
        dropped = f" Dropped, with a receipt: {report.dropped:,}." if report.dropped else ""
        print(f"Intact. Runs: {report.runs:,}. Events: {report.events:,}.{dropped}")
    else:
        print(*(printable(each.problem) for each in report.problems), sep="\n")
        print(f"Damaged: {len(report.problems):,} of {report.runs:,} runs. Restore from a backup.")
    return int(not report.ok)


def stats(
    since: o.SinceOption = None,
    until: o.UntilOption = None,
    config_id: o.ConfigIdOption = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only runs under this.")
    ] = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Count outcomes, their causes, cost and latency."""
    from evigate.audit.finding import reader_of
    from evigate.audit.stats import stats as counted
    from evigate.cli.terminal import show_table
    from evigate.kernel.record.result import cost_in_words
    from evigate.ledger.store import between

    config_id = config_id or (o.config_from(o.origin_of(config)).id if config else None)
    with o.reading(store) as ledger:
        found = counted(reader_of(ledger), between(since, until) | {"config_id": config_id})
    if json:
        return o.print_json(found)
    damaged = f" Damaged, and left out: {found.damaged:,}." if found.damaged else ""
    cost = cost_in_words(found.money, found.unpriced_tokens)
    print(f"Runs: {found.runs:,}. Tokens: {found.tokens:,}. Money: {cost or 0}.{damaged}")
    if found.verified < found.runs:
        print(f"Checked for damage: {found.verified:,}. `evigate verify` checks them all.")
    for name, counts in found:
        if counts and isinstance(counts, dict) and name not in ("latency", "days"):
            print()
            show_table([name.replace("_", " "), "count"], counts.items())
    if found.stopped:
        print()
        rows = ([x.reason, one_line(x.text, 120), x.run_id] for x in found.stopped)
        show_table(["a guard's latest objections", "sentence", "run"], rows)
    if found.latency:
        print()
        header = ["branch", "runs", "first output p50, ms", "p95", "end p50, ms", "p95"]
        show_table(header, ([name, *dict(each).values()] for name, each in found.latency.items()))
    return None
