"""A person's decision on a write that waits for one."""

from __future__ import annotations

from evigate.errors import one_line
from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.judgement import Query
from evigate.kernel.record.result import Pending
from evigate.kernel.record.state import State
from evigate.kernel.rules import user
from evigate.kernel.rules.intent import write_of
from evigate.kernel.rules.writes import deny
from evigate.kernel.step import Refuse, Step

MAX_REASON = 2000


def approve(step: Step, command: c.Approve) -> None:
    waiting = [
        write for write in step.state.actions.values() if write.status == "awaiting_approval"
    ]
    named = [write for write in waiting if command.action in (None, write.requested.id)]
    if not named and (settled := how_settled(step.state, command.action)):
        raise Refuse("nothing_pending", settled)
    if len(named) != 1:
        ids = ", ".join(write.requested.id for write in waiting) or "none"
        raise Refuse("nothing_pending", f"name one action that awaits approval; those are: {ids}")
    request, by = named[0].requested, command.by or step.actor
    if command.args is not None and command.args != request.args:
        raise Refuse("arguments_changed", f"{request.id} has other arguments; look at it again")
    if command.approved and request.approver == "reviewer" and step.actor == "user":
        raise Refuse("needs_reviewer", f"only a reviewer can approve {request.id}; wait for one")
    if command.approved and request.approver == "reviewer" and by in askers(step.state):
        raise Refuse(
            "own_request", f"{by} asked for {request.id}; another reviewer must approve it"
        )
    if step.actor == "user" and command.reason.strip():
        user.receive(step, command.reason, asked=step.state.pending[request.id].prompt)
    if not command.approved:
        return deny(step, named[0], "not_approved", f"{by} refused it. {command.reason}".strip())
    if request.expires and step.now > request.expires:
        return deny(step, named[0], "approval_expired", "ask for it again")
    step.emit(e.PendingClosed(id=request.id))
    return step.emit(e.ActionApproved(id=request.id, by=by, reason=command.reason))


def askers(state: State) -> set[str]:
    """The names of those who asked. A client without a token has none."""
    started = state.started
    subject = (started.subject or "").removeprefix(f"{started.tenant}/")
    return {subject, (started.owner or "").partition(":")[2] if started.tenant else ""} - {""}


def how_settled(state: State, action: str | None) -> str | None:
    """For a person who comes second."""
    asked = [x for x in state.actions.values() if x.requested.approver]
    write = next((x for x in reversed(asked) if action in (None, x.requested.id)), None)
    if write and write.approved:
        return f"{write.approved.by} has approved {write.requested.id}; read the run again"
    if write and write.denied:
        why = write.denied.message if write.denied.code == "not_approved" else write.denied.code
        return (
            f"{write.requested.id} was denied ({one_line(why or state.status)}); read the run again"
        )
    return None


def answer(step: Step, pending: Pending, text: str | None) -> None:
    """The user's reply in words. Only one that surely approves does."""
    request = step.state.actions[pending.id].requested
    if text and request.approver == "reviewer":
        raise Refuse("needs_reviewer", f"only a reviewer can approve {pending.id}; wait for one")
    query = Query(
        op="means",
        meaning="approves",
        statement=text or "",
        excerpts=[],
        write=write_of(step, request),
    )
    approves = step.reading(query) if text else False
    again = pending.model_copy(update={"choices": user.yes_and_no(step.state.language)})
    if text and approves is None and user.ask_again(step, again):
        user.receive(step, text, asked=pending.prompt)  # it may hold a red flag
        return
    reason = (text or "")[:MAX_REASON]
    approve(step, c.Approve(action=pending.id, approved=bool(approves), reason=reason))
