"""`approve`, `review` and `cancel`: what a person decides about a run."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from evigate.cli import options as o
from evigate.errors import UsageError

By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login.")]
Why = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is recorded.")]


def approve(
    run: o.RunId,
    action: Annotated[str | None, typer.Argument(help="Its id, if several are waiting.")] = None,
    deny: Annotated[bool, typer.Option("--deny", help="Refuse it.")] = False,
    by: By = None,
    reason: Why = "",
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Let a waiting action go ahead, and go on with its run."""
    args = {"action": action, "approved": not deny, "by": by or o.login(), "reason": reason}
    return _send(run, "approve", args, config, store, json)


def review(
    run: o.RunId,
    decision: Annotated[
        str, typer.Argument(help="applied or failed; clear; a conflict's side; or your answer.")
    ],
    reason: Why,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="The action, rule or gap, if it is not clear.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Also clear the run's flags.")] = False,
    by: By = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Settle an unknown write, clear a flag, or answer an escalation."""
    args = {
        "subject": subject,
        "decision": decision,
        "by": by or o.login(),
        "reason": reason,
        "clear": clear,
    }
    return _send(run, "review", args, config, store, json)


def cancel(
    run: o.RunId,
    reason: Why = "cancelled",
    by: By = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """End a run without an answer."""
    return _send(run, "cancel", {"reason": reason, "by": by or o.login()}, config, store, json)


def _send(
    run: str, command: str, args: dict[str, Any], config: Path | None, store: str | None, json: bool
) -> int:
    from evigate.cli.session import Session
    from evigate.kernel.replies import RefusalReply
    from evigate.runtime.run import Run

    history = o.history_of(store, run)
    # Only going on needs the run's own configuration, which may be gone by now.
    goes_on = command != "cancel" and not history.state.end
    goes_on &= history.state.started.driver != "external" or bool(history.state.started.origin)
    origin = o.origin_of(config, history.state.started.origin) if goes_on else {"judge": "quote"}
    with Session(origin, store) as session:
        runtime = session.agent.runtime
        opening = runtime.open(history.run) if goes_on else None
        opened = (
            session.run(opening)
            if opening
            else Run(runtime.engine, session.run(runtime.engine.stored(history.run)))
        )
        reply = session.run(opened.acting_as("reviewer").call(command, args))
        if isinstance(reply, RefusalReply):
            raise UsageError(reply.refused.message)
        result = session.run(session.agent.resume(history.run) if goes_on else opened.result())
        is_left_to_an_agent = command == "approve" and history.state.started.guarded and not json
        if is_left_to_an_agent:
            print(
                "Approved. The write is made when its agent goes on."
                if args["approved"]
                else "Refused."
            )
        else:
            session.show(result, json)
    return int(result.status == "failed")
