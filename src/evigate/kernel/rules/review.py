"""What only a person can settle. A review may come after the run has ended."""

from __future__ import annotations

from evigate.errors import one_line, suggest
from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.base import ReceiptStatus
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import conflicts
from evigate.kernel.step import Refuse, Step

_FINDINGS: dict[str, ReceiptStatus] = {"applied": "verified_applied", "failed": "failed"}


def review(step: Step, command: c.Review) -> None:
    state, decision = step.state, command.decision.strip()
    decision = decision.lower() if decision.lower() in (*_FINDINGS, "clear") else decision
    unknown = [name for name, each in state.actions.items() if each.status == "unknown"]
    referred = [gap.id for gap in state.gaps.values() if gap.referred and not gap.settled]
    subject, message = command.subject, None
    if subject is None and (decision in _FINDINGS or decision == "clear"):
        meant = list(state.flags) if decision == "clear" else unknown
        subject = meant[0] if len(meant) == 1 else decision
    if subject in unknown:
        _settle_write(step, subject, decision)
    elif subject in state.flags:
        if decision != "clear":
            raise Refuse("invalid_decision", "a rule's flag can only be cleared; say clear")
        step.emit(e.RuleCleared(rule=subject))
    elif subject in referred and not _earlier(state, subject):
        message = _settle_gap(step, state.gaps[subject], decision)
    elif subject is None and state.end and not _earlier(state, None):
        message = decision
    elif earlier := _earlier(state, subject):
        raise Refuse("already_settled", f"{earlier.by} has settled this; read the run again")
    else:
        hint = suggest(subject or "", [*unknown, *state.flags, *referred])
        raise Refuse(
            "nothing_to_review", f"{one_line(subject or 'the run', 40)} awaits no review; {hint}"
        )
    step.emit(
        e.Reviewed(
            subject=subject,
            decision=decision,
            by=command.by,
            reason=command.reason,
            message=message,
        )
    )
    for rule in list(state.flags) if command.clear else ():
        step.emit(e.RuleCleared(rule=rule))
        step.emit(e.Reviewed(subject=rule, decision="clear", by=command.by, reason=command.reason))


def _earlier(state: State, subject: str | None) -> e.Reviewed | None:
    """The review that has settled `subject`. An answer to the run as a whole answers its gaps."""
    for each in reversed(state.reviews):
        answered = each.message and (
            subject is None or (not each.subject and subject in state.gaps)
        )
        if answered or (subject and subject in (each.subject, each.decision)):
            return each
    return None


def _settle_write(step: Step, action: str, decision: str) -> None:
    if decision not in _FINDINGS:
        raise Refuse("invalid_decision", "say what became of the write: applied or failed")
    step.emit(e.ReceiptRecorded(id=action, status=_FINDINGS[decision], by="reviewer"))


def _settle_gap(step: Step, gap: Gap, decision: str) -> str:
    """What the user is told. A reviewer's own words are never evidence for a model to cite."""
    if gap.origin != "conflict":
        return decision
    if not (side := conflicts.side_named(step.state, gap.id, decision)):
        raise Refuse("invalid_decision", "name the side that holds, by its number or its document")
    conflicts.choose(step, gap, side, "review")
    return side.text


def mark(step: Step, command: c.Mark) -> None:
    state, end = step.state, step.state.end
    assert isinstance(end, e.Concluded)
    if command.confirm and step.actor == "user":
        raise Refuse("needs_reviewer", "only a reviewer can confirm a mark; leave out confirm")
    if state.mark and state.mark.confirmed and not command.confirm:
        raise Refuse("already_settled", "a reviewer has confirmed the mark; ask them to change it")
    if command.passage and (command.passage not in end.nearest or command.verdict != "wrong"):
        hint = suggest(command.passage, end.nearest)
        raise Refuse("invalid_decision", f"only `wrong` takes a passage, of the nearest; {hint}")
    step.emit(
        e.Marked(
            verdict=command.verdict,
            passage=command.passage,
            answer=command.answer,
            confirmed=command.confirm,
            by=command.by or step.actor,
        )
    )
