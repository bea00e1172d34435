"""`eval` and `qualify`."""

from __future__ import annotations

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evigate.cli import options as o
from evigate.errors import UsageError, one_line
from evigate.text.script import printable

if TYPE_CHECKING:
    from evigate.evaluation.cases import Case
    from evigate.evaluation.scores import Evaluation

Cases = Annotated[Path, typer.Argument(metavar="CASES", help="Rows of {id, question, expect}.")]
Limit = Annotated[float | None, typer.Option(min=0, max=1, metavar="SHARE")]


def evaluate(
    cases: Cases,
    docs: o.DocsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: Limit = None,
    min_coverage: Limit = None,
    html: o.HtmlOption = None,
    config: o.ConfigOption = None,
    store: Annotated[
        str, typer.Option(metavar="PATH", help="A ledger to keep the runs in.", show_default=False)
    ] = ":memory:",
    json: o.JsonOption = False,
) -> int:
    """Score a configuration on cases. Each must pass, unless limits are given. Actions are simulated."""
    from evigate.cli.terminal import show_table
    from evigate.evaluation import scores
    from evigate.support import html_report

    found = _tried(cases_in(cases), o.origin_of(config, docs=docs, model=model, judge=judge), store)
    failed = sorted((each for each in found.trials if not each.passed), key=lambda x: not x.wrong)
    if html:
        html_report.write(html, scores.page(found))
    if json:
        o.print_json(found)
    else:
        show_table(*scores.summary(found))
        print(*(f"\nDeclined, {why}: {count}" for why, count in found.declined.items()), sep="")
        if found.right_actions.value is not None:
            print(
                f"Right actions: {found.right_actions}. Of those, right in full: {found.right_in_full}"
            )
        for each in failed[:10]:
            problems = "; ".join(each.problems) or "its pair failed"
            print(printable(one_line(f"✗ {each.id}: {problems} ({one_line(each.question, 80)})")))
        if len(failed) > 10:
            print(f"… and {len(failed) - 10} more; --html FILE lists them all.")
    if max_risk is None and min_coverage is None:
        return int(bool(failed))
    risky = max_risk is not None and (found.risk.value or 0) > max_risk
    broke = any(each.outcome == "failed" for each in failed)
    return int(risky or broke or (found.coverage.value or 0) < (min_coverage or 0))


def qualify(
    cases: Cases,
    candidate: Annotated[Path, typer.Option(metavar="FILE", help="The new configuration.")],
    docs: o.DocsOption = None,
    margin: Annotated[float, typer.Option(min=0, max=1, help="The fall that is tolerated.")] = 0.05,
    allow_wrong: Annotated[
        bool, typer.Option("--allow-wrong", help="Tolerate cases that go from declined to wrong.")
    ] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Show that a candidate is no worse than the current configuration, and store the result."""
    from evigate.evaluation.scores import qualification
    from evigate.ledger.ledger import open_store

    rows, origins = cases_in(cases), [o.origin_of(each, docs=docs) for each in (config, candidate)]
    for origin in origins:
        loaded = o.config_from(origin)  # a mistake in either shows before the first case runs
        if not (loaded.sources or loaded.actions):
            name = origin.get("config", "the current configuration")
            raise UsageError(f"{name} has no sources; add some, or give --config or --docs")
    with closing(open_store(store, create=True)) as ledger:
        old, new = (_tried(rows, origin, ":memory:") for origin in origins)
        found = qualification(old, new, margin, allow_wrong=allow_wrong)
        ledger.register("qualification", found.candidate, found.model_dump())
    if json:
        o.print_json(found)
    else:
        print(printable(f"{found.verdict.upper().replace('_', ' ')}: {found.why}."))
        for name, each in (("current", old), ("candidate", new)):
            print(f"{name} {each.config_id}: completion {each.completion}, risk {each.risk}")
    return int(found.verdict != "passed")


def cases_in(file: Path) -> list[Case]:
    from evigate.cli.input_rows import checked_rows
    from evigate.evaluation.case_rows import case_from, ignored_keys

    rows = checked_rows(file, case_from)
    if ignored := dict.fromkeys(key for row in rows for key in ignored_keys(row)):
        names = printable(one_line(", ".join(ignored)))
        print(f"warning: not a part of a case, and ignored: {names}", file=sys.stderr)
    cases = list(map(case_from, rows))
    if len({case.id for case in cases}) < len(cases):
        raise UsageError(f"{file} has two cases with one id; give each its own")
    return cases


def _tried(cases: list[Case], origin: o.Origin, store: str) -> Evaluation:
    from evigate.cli.session import Session
    from evigate.evaluation.scores import evaluation
    from evigate.evaluation.trials import run_cases

    with Session(origin, store, asking=True) as session:
        return evaluation(session.agent.config.id, session.run(run_cases(session.agent, cases)))
