"""A run as the service shows it."""

from __future__ import annotations

from collections.abc import Mapping

from evigate.audit.finding import Reader, load, turns_beside
from evigate.audit.guarded_turn import GuardedTurn, guarded_turn
from evigate.audit.narration import dialogue_of
from evigate.audit.trace import Trace
from evigate.errors import DamagedRecord
from evigate.judges.wording.questions import wanted
from evigate.kernel import replies
from evigate.kernel.record.base import MarkVerdict, Record
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.result import Pending, Result
from evigate.kernel.rules.admissibility import objection
from evigate.kernel.rules.user import yes_and_no
from evigate.runtime.journal import Journal
from evigate.server.boundary import Problem
from evigate.server.tokens import Caller
from evigate.sources.base import Source
from evigate.sources.documents.source import DocumentsSource
from evigate.sources.status import with_standing

AROUND = 25  # turns


class MarkView(Record):
    verdict: MarkVerdict
    passage: str | None
    confirmed: bool


class RunView(Result):
    question: str
    question_evidence: str
    conversation: str | None = None
    own: bool = False  # the caller started it
    dialogue: list[Turn] = []
    mark: MarkView | None = None
    for_reviewer: list[str] = []  # of `pending`, what the user cannot approve


class ServedTrace(Trace):
    own: bool = False  # so the caller cannot be its reviewer
    changed_settings: list[str] = []  # which keep this service from going on with the run
    needs_review: bool = False


class Neighbour(Record):
    heading: str | None
    text: str | None  # null for the passage that was asked about


class Surroundings(Record):
    """The text around a passage, as its document reads today."""

    before: str = ""
    after: str = ""
    passages: list[Neighbour] = []  # the same and the passage itself, each under its heading
    changed: bool = False  # the passage is no longer in it


class DamagedTurn(Record):
    run_id: str
    damaged: bool = True


class Conversation(Record):
    """`earlier` and `later` name the next run on either side that is left out."""

    turns: list[GuardedTurn | DamagedTurn]
    earlier: str | None
    later: str | None


def conversation_around(read: Reader, run: str) -> Conversation:
    names = [turn.id for turn in turns_beside(read, load(read, run))]
    first, last = max(0, names.index(run) - AROUND), names.index(run) + AROUND

    def turn_of(name: str) -> GuardedTurn | DamagedTurn:
        try:
            return guarded_turn(load(read, name))
        except DamagedRecord:
            return DamagedTurn(run_id=name)

    return Conversation(
        turns=list(map(turn_of, names[first : last + 1])),
        earlier=names[first - 1] if first else None,
        later=next(iter(names[last + 1 :]), None),
    )


def run_view(caller: Caller, journal: Journal, question_evidence: str) -> RunView:
    state, mark = journal.state, journal.state.mark
    result = replies.result(state, journal.history.head)
    shown = result if caller.operator else result.for_user()
    return RunView(
        **vars(shown) | {"pending": [_with_choices(journal, each) for each in shown.pending]},
        question=state.started.question,
        question_evidence=question_evidence,
        conversation=state.started.conversation,
        own=state.started.owner == caller.owner,
        dialogue=dialogue_of(journal.history),
        mark=mark and MarkView(**mark.model_dump(include=set(MarkView.model_fields))),
        for_reviewer=[
            name
            for name, each in state.actions.items()
            if name in state.pending and each.requested.approver == "reviewer"
        ],
    )


def _with_choices(journal: Journal, pending: Pending) -> Pending:
    """They are only offered. Whatever is replied is read in the usual way."""
    gap = journal.state.gaps.get(pending.gap or "")
    if pending.choices or not gap:
        return pending
    fact = journal.policy.facts.get(gap.name or "") if gap.origin == "fact" else None
    is_closed = fact.type == "boolean" if fact else wanted(pending.prompt) == "yes_no"
    choices = yes_and_no(journal.state.language) if is_closed else fact.choices if fact else []
    return pending.model_copy(update={"choices": choices})


async def surroundings(
    caller: Caller, journal: Journal, sources: Mapping[str, Source], name: str
) -> Surroundings:
    """A user gets them only for what they were shown, and only what passes the gates."""
    state = journal.state
    result = replies.result(state, journal.history.head)
    shown = [each.id for each in (*result.citations, *result.nearest)]
    if state.erased or name not in (state.evidence if caller.operator else shown):
        raise Problem(404, "the run shows no such passage; use the id of one of its citations")
    evidence = state.evidence[name]
    if not isinstance(source := sources.get(evidence.source), DocumentsSource):
        return Surroundings()
    passage = with_standing(evidence.passage)
    if not (whole := await source.document_around(passage, caller.groups)):
        return Surroundings(changed=True)
    at, as_of = whole.index(passage), state.started.as_of
    before, after = (
        [
            Neighbour(heading=near.locator.heading, text=near.text)
            for near in part
            if caller.operator
            or not objection(journal.policy, evidence.source, near, as_of, evidence.snapshot)
        ]
        for part in (whole[max(0, at - 2) : at], whole[at + 1 : at + 3])
    )
    return Surroundings(
        before="\n\n".join(near.text or "" for near in before),
        after="\n\n".join(near.text or "" for near in after),
        passages=[*before, Neighbour(heading=passage.locator.heading, text=None), *after],
    )
