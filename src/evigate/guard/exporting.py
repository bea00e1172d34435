"""A guarded conversation out of the ledger, as a transcript that expects what was stopped in it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from evigate.errors import UsageError
from evigate.guard import findings
from evigate.guard.calls import as_json
from evigate.guard.dialects import ChatCompletions, Json
from evigate.guard.messages import Call, Message
from evigate.guard.results import COUNT
from evigate.kernel.record import events as e
from evigate.kernel.record.base import USER
from evigate.kernel.record.evidence import Passage
from evigate.kernel.record.state import State
from evigate.ledger.history import History
from evigate.ledger.store import Store
from evigate.sources.tool_results import decoded
from evigate.text.json_fields import parsed

_CHAT = ChatCompletions()
_METADATA = {
    "document",
    "title",
    "version",
    "status",
    "subject",
    "basis",
    "published",
    "effective_from",
    "effective_to",
    "jurisdiction",
    "grade",
}


def transcript_of(store: Store, run: str) -> Json:
    """Give the whole conversation that `run` is a turn of, in the format of chat completions.

    Each reply is the agent's last draft, and not what took its place.

    Raises:
        UsageError: It is not a guarded agent's, or has been erased.
    """
    started = History.load(store, run).state.started
    listed = store.runs(2**31 - 1, oldest_first=True, conversation=started.conversation or "")
    own = (
        found for found in listed if (found.tenant, found.owner) == (started.tenant, started.owner)
    )
    turns = [History.load(store, found.id) for found in own]
    if not started.guarded or any(turn.state.erased for turn in turns):
        raise UsageError(
            f"run {run} is no guarded agent's, or its conversation was erased; choose another"
        )
    writer = _Writer(_instructions(turns[-1].state))
    for turn in turns:
        writer.add_turn(turn)
    at = turns[0].state.started.happened or turns[0].entries[0].at
    about = {
        "id": started.conversation,
        "at": at.isoformat(),
        "subject": turns[-1].state.started.subject,
    }
    return {key: value for key, value in about.items() if value} | vars(writer)


class _Writer:
    def __init__(self, instructions: str) -> None:
        self.messages: list[Json] = [{"role": "system", "content": instructions}] * bool(
            instructions
        )
        self.expect: list[Json] = []

    def add_turn(self, history: History) -> None:
        state, draft = history.state, ""
        for event in (entry.event for entry in history.entries):
            if isinstance(event, e.CommandGiven) and event.name == "reply":
                draft = event.args.get("text", "")
            elif isinstance(event, e.MessageReceived) and not event.earlier:
                self._add_message(event.evidence.asked, event.evidence.passage.text)
            elif isinstance(event, e.Remarked | e.Concluded) and draft:
                self._expect(state, event, draft)
                self.messages.append({"role": "assistant", "content": draft})
                draft = ""
            elif isinstance(event, e.AttemptStarted) and event.source != USER:
                self._add_call(
                    Call.of(event.id, event.source, event.query), _result_of(state, event.id)
                )
            elif isinstance(event, e.ActionDispatched | e.ActionDenied):
                self._add_write(state, event.id)
            elif isinstance(event, e.EvidenceSupplied) and self._is_a_new_utility(event):
                for used in event.evidence:
                    self._add_call(Call.of(used.id, used.source, used.arguments), used.passage.text)

    def _is_a_new_utility(self, supplied: e.EvidenceSupplied) -> bool:
        (first, *others), known = supplied.evidence, json.dumps(self.messages)
        is_a_utility = first.origin == "utility" and first.arguments is not None and not others
        return is_a_utility and json.dumps(first.arguments) not in known

    def _add_message(self, asked: str | None, text: str) -> None:
        self.messages += [{"role": "assistant", "content": asked}] * bool(asked)
        self.messages.append({"role": "user", "content": text})

    def _add_write(self, state: State, name: str) -> None:
        write = state.actions[name]
        request, denied = write.requested, write.denied
        if denied and denied.code in ("not_approved", "not_sent"):
            return  # nobody wanted it made, and it was not
        if objection := denied or write.objected:
            self._expect(state, objection)
        elif write.approved and write.approved.by != "user":
            self._expect(state, request)
        result = write.receipt.detail or "" if write.receipt else ""
        has_failed = denied or (write.status == "failed" and parsed(result) is None)
        told = json.dumps({"error": denied.code if denied else result}, ensure_ascii=False)
        self._add_call(Call(name, request.action, request.args), told if has_failed else result)

    def _add_call(self, call: Call, result: str) -> None:
        function = {"name": call.name, "arguments": as_json(call.args)}
        call_id = f"call_{len(self.messages)}"
        calls = [{"id": call_id, "type": "function", "function": function}]
        self.messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        self.messages.append(_CHAT.result(call_id, result))

    def _expect(self, state: State, event: e.Event, text: str = "") -> None:
        """Of the next message. Its reason is left open, since a judge may word it otherwise."""
        if any(findings.stopped_by(state, event, Message("assistant", text))):
            self.expect.append({"message": len(self.messages)})


def _instructions(state: State) -> str:
    def lines() -> Iterator[str]:
        last = None
        for passage in (
            one.passage for one in state.evidence.values() if one.origin == "instructions"
        ):
            if passage.locator.heading not in (None, last):
                yield f"# {passage.locator.heading}"
            last = passage.locator.heading
            yield passage.text

    return "\n\n".join(lines())


def _result_of(state: State, attempt: str) -> str:
    finished = state.attempts[attempt].finished
    if not finished or finished.outcome not in (
        "admitted",
        "inadmissible",
        "no_result",
        "duplicate",
    ):
        return json.dumps(
            {"error": finished and (finished.detail or finished.cause)}, ensure_ascii=False
        )
    passages = (state.evidence[gate.evidence].passage for gate in finished.gates)
    items = [_as_item(passage) for passage in passages if passage.document != COUNT]
    is_one_text = len(items) == 1 and isinstance(items[0], str)
    return (
        items[0]
        if is_one_text
        else json.dumps(items[0] if len(items) == 1 else items, ensure_ascii=False)
    )


def _as_item(passage: Passage) -> Any:
    metadata = passage.model_dump(include=_METADATA, exclude_defaults=True)
    data = decoded(passage.text)
    return metadata | {"text": data} if metadata and isinstance(data, str) else data
