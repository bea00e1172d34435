"""Evidence that a guarded turn holds without an attempt, and what it hands on to the next."""

from __future__ import annotations

import itertools
import json
from typing import Any

from evigate.kernel.observations import Supplied
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import Evidence, Gate, Passage, run_tag
from evigate.kernel.record.state import Action, Attempt, State
from evigate.kernel.rules.acquisition import content_hash
from evigate.kernel.rules.admissibility import objection
from evigate.kernel.rules.held import usable_evidence
from evigate.kernel.rules.timeline import in_order
from evigate.kernel.step import Step
from evigate.text.json_fields import parsed

MAX_CARRIED = 400_000  # characters. Past that, the oldest evidence gives way
_GAVE_WAY = (
    "The results of the oldest tool calls in this conversation are no longer held. "
    "Call the tool again before you state anything from them."
)


def take(step: Step, given: Supplied) -> None:
    state = step.state
    held = {_sameness(each) for each in state.evidence.values() if each.origin}
    last = {
        _sameness(piece): piece for piece in given.evidence
    }  # a repeat counts where it last stands
    new = [
        piece
        for piece in given.evidence
        if last[_sameness(piece)] is piece and _sameness(piece) not in held
    ]
    evidence = [
        each.model_copy(
            update={"id": f"C{number}-{run_tag(state.run)}", "attempt": None, "gap": None}
        )
        for number, each in enumerate(new, len(held) + 1)
    ]
    if evidence and not state.end:
        step.emit(e.EvidenceSupplied(evidence=evidence, gates=[_gate(step, x) for x in evidence]))


def _sameness(evidence: Evidence) -> tuple[object, ...]:
    return evidence.source, evidence.arguments, evidence.content_hash


def _gate(step: Step, evidence: Evidence) -> Gate:
    as_of, failed = step.state.started.as_of, None
    if evidence.origin == "read":
        failed = objection(step.policy, evidence.source, evidence.passage, as_of, evidence.snapshot)
    elif evidence.origin == "write" and evidence.source not in step.policy.actions:
        failed = "source_not_approved", ""
    reason, detail = failed or (None, None)
    return Gate(evidence=evidence.id, reason=reason, detail=detail or None)


def unminted(source: str, passage: Passage, **fields: Any) -> Evidence:
    """For `Supplied`, which gives it its id."""
    fields = {"id": "", "fact_type": "system"} | fields
    return Evidence(
        source=source, passage=passage, content_hash=content_hash(passage.text), **fields
    )


def held(state: State) -> list[Evidence]:
    """All but the user's words, oldest first, each with its call. A receipt is among them."""
    found = [each for each in usable_evidence(state) if not each.is_message]
    fresh = [
        each.model_copy(
            update={"origin": "read", "arguments": state.attempts[each.attempt].started.query}
        )
        for each in found
        if each.attempt
    ]
    read_again = {
        (x.started.source, x.started.query)
        for x in state.attempts.values()
        if x.outcome == "no_result"
    }
    read_again |= {(each.source, each.arguments or "") for each in fresh}
    earlier = [x for x in found if not x.attempt and (x.source, x.arguments) not in read_again]
    own: list[Evidence] = []
    for work in in_order(state):
        if isinstance(work, Attempt):
            own += (read for read in fresh if read.attempt == work.started.id)
        elif work.status != "failed":
            own.append(_receipt_of(work))
    return [*earlier, *own]


def _receipt_of(action: Action) -> Evidence:
    request, receipt = action.requested, action.receipt
    status = receipt.status if receipt else "unknown"
    said = receipt and status != "unknown" and receipt.detail
    return unminted(
        request.action,
        Passage(text=said or status, document=request.action),
        id=request.id,
        origin="write",
        arguments=json.dumps(request.args, sort_keys=True, ensure_ascii=False),
        receipt=status,
    )


def handed_on(state: State) -> list[Evidence]:
    """What the next turn may use. A write outdates what was read of its record before."""
    own = [each for each in held(state) if each.origin != "instructions" and each.passage.text]
    writes = [each for each in own if each.id in state.actions]
    kept = [
        read.model_copy(update={"is_outdated": True})
        if any(_replaces(state, write, read) for write in writes)
        else read
        for read in own
    ]
    if isinstance(
        state.end, e.Concluded
    ):  # code has checked these, so they are not the agent's word
        steps = [
            step for claim in (*state.end.claims, *state.end.unverified) for step in claim.steps
        ]
        kept += (unminted("arithmetic", Passage(text=step), origin="utility") for step in steps)
    return newest(kept)


def newest(evidence: list[Evidence]) -> list[Evidence]:
    """Give as much as a turn may carry. If a call has to go, all of it does, and a notice says so."""
    sizes = itertools.accumulate(len(piece.passage.text) for piece in reversed(evidence))
    over = len(evidence) - sum(size <= MAX_CARRIED for size in sizes)
    if not over:
        return evidence
    halved = evidence[over - 1].source, evidence[over - 1].arguments
    whole = itertools.dropwhile(
        lambda piece: (piece.source, piece.arguments) == halved, evidence[over:]
    )
    return [unminted("older_calls", Passage(text=_GAVE_WAY), origin="cut"), *whole]


def _replaces(state: State, write: Evidence, read: Evidence) -> bool:
    if read.origin != "read" or read.fact_type == "general":
        return False
    if read.attempt and read.attempt not in state.actions[write.id].after:
        return False
    asked, sent = parsed(read.arguments or ""), parsed(write.arguments or "")
    if not (isinstance(asked, dict) and asked and all(sent.get(k) == v for k, v in asked.items())):
        return False
    was, now = parsed(read.passage.text), parsed(write.passage.text)
    is_a_record = isinstance(was, dict) and isinstance(now, dict) and len(now) > 3
    # An order placed for a user brings back the order, and leaves the user's record as it was.
    return not is_a_record or 2 * len(was.keys() & now.keys()) > len(was)
