"""A guarded conversation out of the ledger, as a transcript that expects what was stopped in it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from evigate.audit.finding import Exported, Reader, exported, load, turns_beside
from evigate.audit.guarded_turn import stretches_of
from evigate.errors import UsageError
from evigate.guard.calls import as_json
from evigate.guard.dialects import ChatCompletions, Json
from evigate.guard.findings import was_replaced
from evigate.guard.messages import Call
from evigate.guard.results import COUNT
from evigate.kernel.record import events as e
from evigate.kernel.record.base import USER
from evigate.kernel.record.evidence import Passage
from evigate.kernel.record.state import State
from evigate.ledger.history import History
from evigate.sources.tool_results import decoded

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


def transcript_of(read: Reader, run: str) -> Json:
    """Give the whole conversation that `run` is a turn of, in the format of chat completions.

    Each reply is the agent's last draft, and not what took its place.

    Raises:
        UsageError: It is not a guarded agent's, or has been erased.
    """
    history = load(read, run)
    turns = [load(read, turn.id) for turn in turns_beside(read, history)]
    if not history.state.started.guarded or any(turn.state.erased for turn in turns):
        raise UsageError(
            f"run {run} is no guarded agent's, or its conversation was erased; choose another"
        )
    return _transcript(turns, history.state.started.conversation or run)


def marked_transcripts(read: Reader, wanted: dict[str, Any]) -> Exported:
    """Give a transcript that ends with each turn that has marks, and one for each draft that has."""

    def of_a_turn(history: History) -> list[Json]:
        names = [turn.id for turn in turns_beside(read, history)]
        earlier = (load(read, name) for name in names[: names.index(history.run)])
        turns, state = (
            [*(turn for turn in earlier if not turn.state.erased), history],
            history.state,
        )
        drafts = {str(n): n for n, words in enumerate(state.words) if words.kind == "draft"}
        endings = dict.fromkeys(drafts.get(about.partition(".")[0]) for about in state.marks)
        return [
            _transcript(turns, state.run if draft is None else f"{state.run}-draft{draft}", draft)
            for draft in endings
        ]

    return exported(read, wanted, "guard_marks:any", of_a_turn)


def _transcript(turns: list[History], name: str, last_draft: int | None = None) -> Json:
    writer = _Writer(_instructions(turns[-1].state))
    for turn in turns:
        writer.add_turn(turn, last_draft if turn is turns[-1] else None)
    at = turns[0].state.started.happened or turns[0].entries[0].at
    about = {
        "id": name,
        "at": at.isoformat(),
        "subject": turns[-1].state.started.subject,
        "groups": turns[-1].state.started.groups or None,
    }
    return {key: value for key, value in about.items() if value} | vars(writer)


class _Writer:
    """It expects what the guard stopped, unless a reviewer has marked that as wrong."""

    def __init__(self, instructions: str) -> None:
        self.messages: list[Json] = [{"role": "system", "content": instructions}] * bool(
            instructions
        )
        self.expect: list[Json] = []

    def add_turn(self, history: History, last_draft: int | None) -> None:
        """With `last_draft`, the turn ends with that text of the agent's."""
        state = history.state
        said = {id(words.checked): number for number, words in enumerate(state.words)}
        for event in (entry.event for entry in history.entries):
            number = said.get(id(event))
            if number is not None and (number == last_draft or state.words[number].kind != "draft"):
                self._add_words(state, number)
                if number == last_draft:
                    return
            elif isinstance(event, e.MessageReceived) and not event.earlier:
                self._add_message(event.evidence.asked, event.evidence.passage.text)
            elif isinstance(event, e.AttemptStarted) and event.source != USER:
                self._add_call(
                    Call.of(event.id, event.source, event.query), _result_of(state, event.id)
                )
            elif isinstance(event, e.ActionDispatched | e.ActionDenied):
                self._add_write(state, event.id)
            elif isinstance(event, e.EvidenceSupplied) and self._is_a_new_utility(event):
                for used in event.evidence:
                    self._add_call(Call.of(used.id, used.source, used.arguments), used.passage.text)

    def _add_words(self, state: State, number: int) -> None:
        words = state.words[number]
        sentences = [found for found in stretches_of(state, number) if found.key]
        is_replaced = isinstance(words.checked, e.Concluded) and was_replaced(words.checked)
        stopped = (_should_be_stopped(state, found.key, found.fate == "cut") for found in sentences)
        self._expect_next(any(stopped) or (is_replaced and not words.checked.withheld))
        self.messages.append({"role": "assistant", "content": words.text})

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
        # Where the user's yes is among the messages, an audit has no doubt about the request.
        is_answered = (
            self.messages[-1]["role"] == "user" and write.approved and write.approved.reason
        )
        is_doubted = write.doubt == "condition" or (
            write.doubt and (state.is_audited or not is_answered)
        )
        was_stopped = bool(denied or write.objected or is_doubted)
        self._expect_next(_should_be_stopped(state, name, was_stopped))
        result = write.receipt.detail or "" if write.receipt else ""
        self._add_call(Call(name, request.action, request.args), denied.code if denied else result)
        if denied or write.status == "failed":
            self.messages[-1]["is_error"] = True

    def _add_call(self, call: Call, result: str) -> None:
        function = {"name": call.name, "arguments": as_json(call.args)}
        call_id = f"call_{len(self.messages)}"
        calls = [{"id": call_id, "type": "function", "function": function}]
        self.messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        self.messages.append(_CHAT.result(call_id, result))

    def _expect_next(self, is_stopped: bool) -> None:
        """The reason is left open, since a judge may give another."""
        self.expect += [{"message": len(self.messages)}] * is_stopped


def _should_be_stopped(state: State, key: str | None, was_stopped: bool) -> bool:
    mark = state.marks.get(key or "")
    return was_stopped != bool(mark and mark.verdict == "wrong")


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
