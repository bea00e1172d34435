"""What a run inherits from the earlier runs of its conversation."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from evigate.errors import UsageError
from evigate.kernel.decide import Said
from evigate.kernel.record.events import (
    Concluded,
    Event,
    MessageReceived,
    RuleCleared,
    RuleFired,
    RunStarted,
)
from evigate.kernel.record.evidence import Evidence, Turn
from evigate.kernel.record.groups import may_read
from evigate.kernel.record.state import State
from evigate.kernel.replies import text_shown
from evigate.kernel.rules.safety import standing_flags
from evigate.kernel.rules.supplied import handed_on
from evigate.ledger.history import History
from evigate.ledger.store import Store
from evigate.runtime.opening import Opening
from evigate.support.recent import Recent

REMEMBERED = 20  # runs that are read, and messages that are carried. Flags pass on without end.
TURNS_KEPT = 6  # as context for a follow-up


class Inheritance(NamedTuple):
    messages: list[Said] = []
    turns: list[Turn] = []
    flags: list[RuleFired] = []
    sensitive: list[str] = []
    evidence: list[Evidence] = []
    writes: list[
        tuple[str, str]
    ] = []  # the run and the action of each that the user last saw as unknown


class _Digest(NamedTuple):
    """The little of a run that later ones need."""

    run: str
    subject: str | None
    groups: list[str]
    erased: bool
    events: list[tuple[datetime, Event]]  # the user's messages, and flags raised and cleared
    turns: list[Turn]
    sensitive: list[str]
    told: dict[
        tuple[str, str], bool
    ]  # of each write, whether the user has yet to hear how it ended


def _digest(history: History) -> _Digest:
    state = history.state
    at_the_end = getattr(state.end, "envelope", {}).get("actions", {})
    told = {(state.run, name): at_the_end.get(name) == "unknown" for name in state.actions}
    is_unheard = state.started.guarded and state.status != "concluded"  # its reply never came
    if is_unheard:
        sent = (
            name
            for name, action in state.actions.items()
            if action.dispatched and action.status != "failed"
        )
        told |= {(state.run, name): True for name in sent}
    told |= {
        (write.run, name): is_unheard or write.status == "unknown"
        for name, write in state.inherited.items()
    }
    events: list[tuple[datetime, Event]] = [
        (entry.at, entry.event)
        for entry in history.entries
        if isinstance(entry.event, RuleFired | RuleCleared)
        or (isinstance(entry.event, MessageReceived) and not entry.event.earlier)
    ]
    started = state.started
    return _Digest(
        state.run,
        started.subject,
        started.groups,
        state.erased,
        events,
        _turns_of(state),
        started.sensitive,
        told,
    )


class Conversations:
    """It remembers runs by their heads, so that a turn reads only what is new since the last."""

    def __init__(self) -> None:
        self._digests = Recent[str, _Digest](50 * REMEMBERED)

    def _runs_of(
        self, store: Store, whose: Opening | RunStarted
    ) -> tuple[list[_Digest], History | None]:
        """Oldest first, and the last one whole. Two clients who choose one id have two conversations."""
        found = store.runs(
            REMEMBERED, conversation=whose.conversation, tenant=whose.tenant, owner=whose.owner
        )
        own = [run for run in found if (run.tenant, run.owner) == (whose.tenant, whose.owner)]
        digests, last = [], None
        for run in reversed(own):
            if run is own[0] or not (digest := self._digests.get(run.head)):
                last = History.load(store, run.id)
                self._digests.put(last.head, digest := _digest(last))
            digests.append(digest)
        return digests, last

    def flags_raised(self, store: Store, started: RunStarted) -> list[RuleFired]:
        """In any run of the conversation, and not cleared since."""
        return standing_flags(_in_order(self._runs_of(store, started)[0]))

    def inheritance(self, store: Store, opening: Opening) -> Inheritance:
        assert opening.conversation
        runs, last = self._runs_of(store, opening)
        if any(
            run.subject not in (None, opening.subject) and not run.erased for run in runs
        ):  # a guest may sign in
            raise UsageError(
                f"conversation {opening.conversation} belongs to another subject; start a new one"
            )
        messages: list[Said] = []
        for event in (events := _in_order(runs)):
            if isinstance(event, MessageReceived):
                messages.append(Said(event.evidence.passage.text, event.evidence.asked))
            elif isinstance(event, RuleCleared):
                messages.clear()  # they would raise it again, so their facts are asked for afresh
        locked = store.locks_in(opening.conversation, opening.tenant, opening.owner)
        return Inheritance(
            messages=[said for said in messages if said.text],
            turns=[
                turn
                for run in runs
                for turn in run.turns
                # What was said to a member of other groups may quote what this asker may not read.
                if turn.role == "user" or set(run.groups) <= set(opening.groups)
            ],
            flags=standing_flags(events),
            evidence=[
                evidence
                for evidence in (handed_on(last.state) if last and opening.guarded else ())
                if may_read(evidence.passage.restricted_to, opening.groups)
            ],
            sensitive=[word for run in runs for word in run.sensitive],
            writes=sorted({*locked, *_last_told_unknown(runs)}),
        )


def _in_order(runs: list[_Digest]) -> list[Event]:
    timed = (each for run in runs for each in run.events)
    return [event for _, event in sorted(timed, key=lambda each: each[0])]


def _turns_of(state: State) -> list[Turn]:
    claims = state.end.claims if isinstance(state.end, Concluded) else []
    told = " ".join(claim.text for claim in claims)[:2000]
    if state.started.guarded and isinstance(state.end, Concluded):  # what it proposed comes last
        told = text_shown(state)[-4000:]
    turns = Turn(role="user", text=state.started.question), Turn(role="assistant", text=told)
    greeted = isinstance(state.end, Concluded) and state.end.envelope.get("no_question")
    return [] if greeted else [turn for turn in turns if turn.text]


def _last_told_unknown(runs: list[_Digest]) -> list[tuple[str, str]]:
    """They may have been settled since, which the user has to hear before asking again."""
    told = {write: unknown for run in runs if not run.erased for write, unknown in run.told.items()}
    own = {each.run for each in runs}
    return [write for write, unknown in told.items() if unknown and write[0] in own]
