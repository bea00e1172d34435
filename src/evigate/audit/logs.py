"""A `logging` record for each objection, denial, pause and fault, made from the run's own events.

A record holds ids, codes and names from the configuration, and never a user's or a model's text.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator

from evigate.kernel.record import events as e
from evigate.kernel.record.result import WithheldClaim
from evigate.kernel.record.state import State
from evigate.kernel.replies import recorded_policy

LOGGER = "evigate.runs"
_log = logging.getLogger(LOGGER)


def log(state: State, event: e.Event) -> None:
    """Each record has the attributes `run_id`, `kind` and `code`, for a formatter or a filter."""
    for kind, code, about in _noted(state, event):
        level = logging.WARNING if kind == "fault" else logging.INFO
        fields = {"run_id": state.run, "kind": kind, "code": code}
        _log.log(level, "run %s: %s %s (%s)", state.run, kind, code, about, extra=fields)


def _noted(state: State, event: e.Event) -> Iterator[tuple[str, str, str]]:
    """Give the kind, the code, and what it is about."""
    match event:
        case e.ClaimsChecked() | e.Remarked() | e.Concluded():
            yield from (("objection", _code_of(claim), "a sentence") for claim in event.withheld)
        case e.ActionObjected():
            yield "objection", event.rule or event.code, _write(state, event.id)
        case e.ActionDenied():
            yield "denial", event.rule or event.code, _write(state, event.id)
        case e.CommandRefused():
            yield "denial", event.code, "a command"
        case e.RuleFired():
            yield ("fault" if event.error else "denial"), event.rule, "a safety rule"
        case e.LimitReached():
            yield "denial", event.limit, "a budget"
        case e.ActionRequested() if event.approver and not state.started.audited:
            yield "pause", event.waits_because or "policy", _write(state, event.id)
        case e.UserAsked() if event.pending.kind != "approval":
            yield "pause", "question", event.pending.id
        case e.GapReferred():
            yield "pause", "review", event.gap
        case e.AttemptFinished() if event.outcome in ("permission_denied", "budget_denied"):
            yield "denial", event.cause or event.outcome, f"search {event.id}"
        case e.AttemptFinished() if event.outcome == "tool_failure":
            source = state.attempts[event.id].started.source
            yield "fault", event.cause or event.outcome, f"search {event.id}, {source}"
        case e.ReceiptRecorded() if (
            event.status in ("unknown", "failed") and event.by != "reviewer"
        ):
            yield "fault", f"write_{event.status}", _write(state, event.id)
        case e.ModelCallFinished() if event.error:
            yield "fault", "model_error", f"call {event.id}"
        case e.RunFailed():
            yield "fault", "run_failed", "it can be resumed"


def _code_of(claim: WithheldClaim) -> str:
    """A judge of the user's own may give any words as its cause."""
    return claim.reason if claim.reason.isidentifier() and claim.reason.isascii() else "other"


def _write(state: State, name: str) -> str:
    """A name that is not configured is a model's text."""
    action = state.actions[name].requested.action
    return (
        f"write {name}, {action}" if action in recorded_policy(state).actions else f"write {name}"
    )
