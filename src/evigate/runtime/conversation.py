"""What a run inherits from the earlier runs of its conversation."""

from __future__ import annotations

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
from evigate.kernel.record.state import State
from evigate.kernel.rules.supplied import handed_on
from evigate.ledger.history import History
from evigate.ledger.store import Store
from evigate.runtime.opening import Opening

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


def _runs_of(store: Store, whose: Opening | RunStarted) -> list[History]:
    """Oldest first. Two tenants or clients who choose the same id have two conversations."""
    found = store.runs(
        REMEMBERED, conversation=whose.conversation, tenant=whose.tenant, owner=whose.owner
    )
    own = [run for run in found if (run.tenant, run.owner) == (whose.tenant, whose.owner)]
    return [History.load(store, run.id) for run in reversed(own)]


def _in_order(histories: list[History]) -> list[Event]:
    entries = (entry for history in histories for entry in history.entries)
    return [entry.event for entry in sorted(entries, key=lambda entry: entry.at)]


def _standing_flags(events: list[Event]) -> list[RuleFired]:
    flags: dict[str, RuleFired] = {}
    for event in events:
        if isinstance(event, RuleFired):
            flags[event.rule] = event
        elif isinstance(event, RuleCleared):
            flags.pop(event.rule, None)
    return list(flags.values())


def flags_raised(store: Store, started: RunStarted) -> list[RuleFired]:
    """In any run of the conversation, and not cleared since."""
    return _standing_flags(_in_order(_runs_of(store, started)))


def inheritance(store: Store, opening: Opening) -> Inheritance:
    assert opening.conversation
    histories = _runs_of(store, opening)
    if any(x.state.started.subject != opening.subject and not x.state.erased for x in histories):
        raise UsageError(
            f"conversation {opening.conversation} belongs to another subject; start a new one"
        )
    messages: list[Said] = []
    for event in (events := _in_order(histories)):
        if isinstance(event, MessageReceived) and not event.earlier:
            messages.append(Said(event.evidence.passage.text, event.evidence.asked))
        elif isinstance(event, RuleCleared):
            messages.clear()  # they would raise it again, so their facts are asked for afresh
    return Inheritance(
        messages=[said for said in messages if said.text],
        turns=[turn for history in histories for turn in _turns_of(history.state)],
        flags=_standing_flags(events),
        evidence=[x for last in histories[-1:] if opening.guarded for x in handed_on(last.state)],
        sensitive=[word for each in histories for word in each.state.started.sensitive],
        writes=sorted(
            {
                *store.locks_in(opening.conversation, opening.tenant, opening.owner),
                *_last_told_unknown(histories),
            }
        ),
    )


def _turns_of(state: State) -> list[Turn]:
    claims = state.end.claims if isinstance(state.end, Concluded) else []
    told = " ".join(claim.text for claim in claims)[:2000]
    if state.started.guarded and isinstance(state.end, Concluded):  # what it proposed comes last
        told = state.end.text[-4000:]
    turns = Turn(role="user", text=state.started.question), Turn(role="assistant", text=told)
    greeted = isinstance(state.end, Concluded) and state.end.envelope.get("no_question")
    return [] if greeted else [turn for turn in turns if turn.text]


def _last_told_unknown(histories: list[History]) -> list[tuple[str, str]]:
    """They may have been settled since, which the user has to hear before asking again."""
    told: dict[tuple[str, str], bool] = {}
    for state in (each.state for each in histories if not each.state.erased):
        at_the_end = getattr(state.end, "envelope", {}).get("actions", {})
        told |= {(state.run, name): at_the_end.get(name) == "unknown" for name in state.actions}
        told |= {
            (each.run, name): each.status == "unknown" for name, each in state.inherited.items()
        }
    own = {each.run for each in histories}
    return [write for write, unknown in told.items() if unknown and write[0] in own]
