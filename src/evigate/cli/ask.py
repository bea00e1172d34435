"""`ask`, `chat` and `resume`."""

from __future__ import annotations

import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from evigate.cli import options as o
from evigate.errors import DamagedRecord, UsageError

NoInput = Annotated[bool, typer.Option("--no-input", help="Go on without asking the user.")]


def ask(
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows of {id, question, history}, as JSON Lines."),
    ] = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    as_of: o.AsOfOption = None,
    conversation: o.ConversationOption = None,
    subject: o.SubjectOption = None,
    group: o.GroupOption = None,
    no_input: NoInput = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Answer a question from your documents, or say why not."""
    from evigate.cli.input_rows import checked_rows
    from evigate.cli.session import Session
    from evigate.runtime.opening import Opening, checked_question

    if (question is None) == (batch is None):
        raise UsageError(
            'give one question, as in `evigate ask "…" --docs FOLDER`, or --batch FILE'
        )
    rows: list[dict[str, Any]] = [{"question": question}]
    if batch:
        rows = checked_rows(
            batch,
            lambda row: Opening.of(
                row.get("question", ""), None, None, None, (), row.get("history", ())
            ),
        )
    else:
        checked_question(question)
    origin = o.origin_of(
        config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
    )
    status = 0
    with Session(
        origin, store, no_input=no_input, interactive=False if batch else None, asking=True
    ) as session:
        session.agent.runtime.engine.patient = bool(batch)
        for row in rows:
            name, text, history = row.get("id"), row["question"], row.get("history", ())
            result = session.run(
                session.agent.ask(
                    text,
                    conversation=conversation,
                    as_of=as_of,
                    subject=subject,
                    groups=group or (),
                    history=history,
                )
            )
            if batch and json:
                o.print_json({"id": name} | result.model_dump(mode="json"), lines=True)
            elif markdown and not json:
                print(result.markdown())
            else:
                session.show(result, json, heading=f"\n{name}: {text}" if batch else None)
            status |= result.status == "failed"
    return status


def search(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    docs: o.DocsOption = None,
    as_of: o.AsOfOption = None,
    subject: o.SubjectOption = None,
    group: o.GroupOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """List the admissible passages for a query, best first. No judge rules on them."""
    from evigate.cli.session import Session
    from evigate.cli.terminal import show_passages
    from evigate.runtime.opening import checked_question

    checked_question(query)
    with Session(o.origin_of(config, docs=docs), store, interactive=False, asking=True) as session:
        found = session.run(
            session.agent.search(query, as_of=as_of, subject=subject, groups=group or ())
        )
        if json:
            return o.print_json([passage.model_dump(mode="json") for passage in found])
        return show_passages(found, session.roots)


def chat(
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
) -> int:
    """Have a conversation. What you say is remembered; an empty line declines a question."""
    from evigate.cli.session import Session

    conversation, status = conversation or f"chat-{secrets.token_hex(4)}", 0
    origin = o.origin_of(
        config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
    )
    with Session(origin, store, interactive=True, asking=True) as session:
        print(f"Conversation {conversation}. End it with Ctrl-D or /exit.", file=sys.stderr)
        for message in session.messages():
            result = session.run(
                session.agent.ask(
                    message,
                    conversation=conversation,
                    as_of=as_of,
                    subject=subject,
                    groups=group or (),
                )
            )
            o.print_json(result, lines=True) if json else session.show(result, json)
            status = int(result.status == "failed")
    return status


def resume(
    run: o.RunId,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="The user's reply.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="The user will not say.")] = False,
    no_input: NoInput = False,
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Go on with a run after a question to the user, a fault or a crash."""
    from evigate.cli.session import Session, show
    from evigate.kernel import replies

    try:
        history = o.history_of(store, run)
    except DamagedRecord as damage:
        show(replies.damaged_result(run, str(damage)), {}, json)
        raise
    unsettled = any(each.holds_lock for each in history.state.actions.values())
    if history.state.end and answer is None and not (decline or unsettled):
        show(replies.result(history.state, history.head), {}, json)
        return 0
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
    with Session(origin, store, no_input=no_input) as session:
        result = session.run(session.agent.resume(history.run, answer=answer, decline=decline))
        session.show(result, json)
    return int(result.status == "failed")
