"""`start` and `call`: drive a run yourself, one command at a time."""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import typer

from evigate.cli import options as o
from evigate.errors import UsageError


def start(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    as_of: o.AsOfOption = None,
    conversation: o.ConversationOption = None,
    subject: o.SubjectOption = None,
    group: o.GroupOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Begin a run that you drive with `call`."""
    from evigate.cli.session import Session
    from evigate.runtime.opening import checked_question
    from evigate.text.script import printable

    checked_question(question)
    with Session(
        o.origin_of(
            config,
            docs=docs,
            logs=logs,
            metrics=metrics,
            model=model,
            judge=judge,
            max_risk=max_risk,
        ),
        store,
    ) as session:
        runtime = session.agent.runtime
        run = session.run(
            runtime.start(
                question,
                conversation=conversation,
                as_of=as_of,
                subject=subject,
                groups=group or (),
            )
        )
        result = session.run(run.result())
    if json:
        gaps = [gap.model_dump(mode="json") for gap in result.gaps]
        return o.print_json({"run_id": run.id, "evidence": run.question_evidence, "gaps": gaps})
    print(f"run {run.id}\nthe question is evidence {run.question_evidence}")
    for gap in result.gaps:
        print(printable(f"required gap {gap.id} ({gap.state}): {gap.question}"))
    return print(f"next: evigate call {run.id} lists the commands")


def call(
    run: o.RunId,
    command: Annotated[str | None, typer.Argument(help="Leave it out to list them.")] = None,
    arguments: Annotated[str, typer.Argument(metavar="JSON", help="Or - for stdin.")] = "{}",
    actor: Annotated[
        Literal["host", "model", "user", "reviewer"],
        typer.Option("--as", help="Whose rights the command has."),
    ] = "host",
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Send one command to a run, and print its result as JSON."""
    from evigate.cli.input_rows import parse_json
    from evigate.cli.session import Session
    from evigate.kernel.replies import recorded_policy
    from evigate.kernel.tools import tools_for

    history = o.history_of(store, run)
    if command is None:
        return o.print_json(
            [
                tool._asdict()
                for tool in tools_for(actor, recorded_policy(history.state))
                if (actor, tool.name) != ("model", "delegate")
            ]
        )
    given = parse_json(sys.stdin.read() if arguments == "-" else arguments, "the argument")
    if not isinstance(given, dict):
        raise UsageError("""the arguments must be one JSON object, such as '{"gap": "G1"}'""")
    origin = o.origin_of(
        config,
        history.state.started.origin,
        docs=docs,
        logs=logs,
        metrics=metrics,
        model=model,
        judge=judge,
        max_risk=max_risk,
    )
    with Session(origin, store) as session:
        opened = session.run(session.agent.runtime.open(history.run))
        reply = session.run(opened.acting_as(actor).call(command, given))
    return o.print_json(reply)
