"""`replay` and `shadow`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evigate.cli import options as o
from evigate.errors import Fault, UsageError, one_line

if TYPE_CHECKING:
    from evigate.audit.replay import Replay


def replay(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: every run.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay under this one.")
    ] = None,
    rejudge: Annotated[bool, typer.Option("--rejudge", help="Judge what never was.")] = False,
    since: o.SinceOption = None,
    until: o.UntilOption = None,
    outcome: o.OutcomeOption = None,
    config_id: o.ConfigIdOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Decide recorded runs again, as they were or under another configuration."""
    from evigate.evaluation.counterfactual import holds_references, replay_run
    from evigate.guard.setup import config_for
    from evigate.ledger.history import History
    from evigate.ledger.transfer import is_export

    other, found = o.config_from(o.origin_of(config)) if config else None, []
    # An exported file comes from elsewhere, so the code that it names is never loaded.
    foreign = any(each and is_export(Path(each)) for each in (run, store))
    with o.reading(store, run) as ledger:
        chosen = (
            []
            if run
            else o.chosen_runs(
                ledger, 2**31 - 1, since, until, outcome=outcome, config_id=config_id
            )
        )
        for name in [o.named_run(ledger, run)] if run else [each.id for each in chosen]:
            history = History.load(ledger, name)
            needs_own = not (other or foreign) and (rejudge or holds_references(history))
            own = (
                o.config_from(o.origin_of(None, history.state.started.origin))
                if needs_own
                else None
            )
            if run or not history.state.erased:
                under = other and config_for(history.state, other)
                found.append(replay_run(history, under, own=own, rejudge=rejudge))
    changed = [each for each in found if not each.matches]
    upgraded = [each for each in found if each.rules_changed]
    moves = Counter(f"{each.recorded_outcome} → {each.outcome}" for each in changed)
    if json:
        several = {"matches": not changed, "runs": len(found), "outcomes": moves}
        if upgraded:
            several["rules_changed"] = [each.model_dump() for each in upgraded]
        o.print_json(
            found[0] if run else several | {"differences": [x.model_dump() for x in changed]}
        )
    else:
        for each in found if run else [*changed, *upgraded][:20]:
            _show(each)
        if not run:
            print(f"Runs: {len(found):,}. The same: {len(found) - len(changed) - len(upgraded):,}.")
            if upgraded:
                print(f"From an earlier version, whose rules decided otherwise: {len(upgraded):,}.")
            print(*(f"{move}: {count:,}" for move, count in moves.most_common()), sep="\n")
    return int(
        bool(changed) and not other
    )  # under another configuration, a difference is the answer


def _show(found: Replay) -> None:
    from evigate.cli.terminal import console, plain

    out = console()
    label = "UNDETERMINED" if found.undetermined else "SAME" if found.matches else "DIFFERENT"
    label = "RULES CHANGED" if found.rules_changed else label
    head = plain(f" {label} ", f"bold reverse {'green' if found.matches else 'yellow'}")
    fidelity = f"{found.fidelity or 'no text'}{', degraded' * found.degraded}"
    out.print(
        head,
        plain(f"{found.run_id}: {found.recorded_outcome} → {found.outcome}"),
        plain(f"({fidelity})", "dim"),
    )
    for each in (*found.differences, *found.rules_changed):
        what = plain(f"  {each.kind} {one_line(each.subject, 90)}".rstrip() + ":")
        out.print(
            what, plain(each.recorded or "–", "red"), "→", plain(each.replayed or "–", "green")
        )
    if found.undetermined:
        out.print(plain(f"  The record cannot tell: {found.undetermined}."))


def shadow(
    config: o.ConfigOption = None, store: o.StoreOption = None, json: o.JsonOption = False
) -> int:
    """Bring each of the configuration's shadows up to date with the ledger."""
    from evigate.cli.terminal import show_table
    from evigate.evaluation.shadow import advance
    from evigate.support.html_report import percent

    production = o.config_from(o.origin_of(config))
    if not production.shadows:
        raise UsageError("the configuration has no shadow; add a [shadows.NAME] table")
    try:
        with o.reading(store) as ledger:
            found = [
                advance(ledger, name, each, production.id)
                for name, each in production.shadows.items()
            ]
    except TimeoutError:
        raise Fault("a shadow's configuration hangs while it loads; check its code") from None
    if json:
        o.print_json([x.model_dump(exclude={"since", "seen"}) | {"value": x.value} for x in found])
    else:
        header = [
            "shadow",
            "status",
            "metric",
            "value",
            "runs",
            "undetermined",
            "errors",
            "such as",
        ]
        show_table(header, (
            [x.name, x.status, x.metric, percent(x.value), x.runs, x.undetermined, x.errors,
             x.last_error or " ".join(x.examples[:2])] for x in found
        ))  # fmt: skip
    return int(any(each.status in ("stopped", "failing") for each in found))
