"""`check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evigate.cli import options as o
from evigate.errors import UsageError, one_line

if TYPE_CHECKING:
    from evigate.agent.check import Check


def check(
    answer: Annotated[str | None, typer.Argument(metavar="ANSWER")] = None,
    evidence: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A document it rests on. Repeatable.")
    ] = None,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows of {id, question, answer, evidence: [text]}."),
    ] = None,
    judge: o.JudgeOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Each claim must be entailed.")] = False,
    config: o.ConfigOption = None,
    store: Annotated[
        str,
        typer.Option(metavar="PATH", help="A ledger to record the checks in.", show_default=False),
    ] = ":memory:",
    json: o.JsonOption = False,
) -> None:
    """Say, claim by claim, what someone else's answer has evidence for."""
    from evigate.agent.check import check_sync, checked_input
    from evigate.cli.input_rows import checked_rows
    from evigate.cli.terminal import Activity

    if batch and answer is None:
        rows = checked_rows(
            batch, lambda row: checked_input(row.get("answer"), row.get("evidence"))
        )
    elif answer is not None and evidence and not batch:
        rows = [{"answer": answer, "evidence": [p for file in evidence for p in _passages(file)]}]
    else:
        raise UsageError(
            "there is nothing to check; give ANSWER with --evidence FILE, or --batch FILE"
        )
    loaded = o.config_from(o.origin_of(config, judge=judge, support=strict and "strict"))
    for row in rows:
        with Activity().showing():
            question = str(row.get("question") or "")
            report = check_sync(
                row["answer"], row["evidence"], question=question, config=loaded, store=store
            )
        if json:
            named = {"id": row["id"]} if batch else {}
            o.print_json(named | report.model_dump(mode="json"), lines=bool(batch))
        else:
            _show(report, row.get("id"))


def _passages(file: Path) -> list[dict[str, Any]]:
    from evigate.sources.documents import readers
    from evigate.sources.documents.document import Unreadable
    from evigate.sources.documents.passages import passages_of

    try:
        return list(passages_of(readers.read(file.name, file.read_bytes()), str(file)))
    except (OSError, Unreadable) as error:
        raise UsageError(f"cannot read {file}: {one_line(error)}; give a document") from None


def _show(report: Check, name: object) -> None:
    from evigate.cli.terminal import console, plain

    out = console()
    label, colour = ("GROUNDED", "green") if report.grounded else ("NOT GROUNDED", "red")
    out.print(plain(f" {label} ", f"bold reverse {colour}"), plain("" if name is None else name))
    places = {each.id: each.locator.within(each.document) for each in report.citations}
    for claim in report.claims:
        where = ", ".join(places[each] for each in claim.evidence)
        out.print(plain("✓", "green"), plain(claim.text), plain(f"({where})", "dim"))
    for held in report.withheld:
        why = ": ".join(filter(None, (held.reason, held.detail)))
        out.print(plain("✗", "red"), plain(held.text), plain(f"({why})", "red"))
    if not (report.claims or report.withheld):
        out.print(plain("The answer states nothing that could be checked."))
