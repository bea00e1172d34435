"""`ask` and `resume`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from evigate.cli import options as o
from evigate.errors import DamagedRecord, UsageError

NoInput = Annotated[bool, typer.Option("--no-input", help="Go on without asking the user.")]


def ask(
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    docs: o.DocsOption = None,
    batch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows of {id, question}, as JSON Lines.")
    ] = None,
    judge: o.JudgeOption = None,
    as_of: o.AsOfOption = None,
    conversation: o.ConversationOption = None,
    subject: o.SubjectOption = None,
    no_input: NoInput = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Answer a question from your documents, or say why not."""
    from evigate.cli.session import Session
    from evigate.runtime.runtime import checked_question

    if (question is None) == (batch is None):
        raise UsageError(
            'give one question, as in `evigate ask "…" --docs FOLDER`, or --batch FILE'
        )
    rows = _questions(batch) if batch else [(None, checked_question(question or ""))]
    origin = o.origin_of(config, docs=docs, judge=judge)
    status = 0
    with Session(origin, store, no_input=no_input, interactive=not batch, asking=True) as session:
        for name, text in rows:
            result = session.run(
                session.agent.ask(text, conversation=conversation, as_of=as_of, subject=subject)
            )
            if batch and json:
                o.print_json({"id": name} | result.model_dump(mode="json"), lines=True)
            else:
                session.show(result, json, heading=f"\n{name}: {text}" if batch else None)
            status |= result.status == "failed"
    return status


def _questions(batch: Path) -> list[tuple[Any, str]]:
    """All rows are checked before the first is asked."""
    from evigate.cli.rows import read_rows
    from evigate.runtime.runtime import checked_question

    found = []
    for number, (where, row) in enumerate(read_rows(batch), 1):
        if "question" not in row:
            raise UsageError(f'{where} has no "question"; add one')
        try:
            found.append((row.get("id", number), checked_question(row["question"])))
        except UsageError as error:
            raise UsageError(f"{where}: {error}") from None
    return found


def resume(
    run: o.RunId,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="The user's reply.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="The user will not say.")] = False,
    no_input: NoInput = False,
    docs: o.DocsOption = None,
    judge: o.JudgeOption = None,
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
    if history.state.end and answer is None and not decline:
        show(replies.result(history.state, history.head), {}, json)
        return 0
    origin = o.origin_of(config, history.state.started.origin, docs=docs, judge=judge)
    with Session(origin, store, no_input=no_input) as session:
        result = session.run(session.agent.resume(history.run, answer=answer, decline=decline))
        session.show(result, json)
    return int(result.status == "failed")
