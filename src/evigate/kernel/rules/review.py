"""What only a person can settle. A review may come after the run has ended."""

from __future__ import annotations

from evigate.errors import one_line, suggest
from evigate.kernel import commands as c
from evigate.kernel.record import events as e
from evigate.kernel.record.base import ReceiptStatus
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import conflicts
from evigate.kernel.step import Refuse, Step
from evigate.text.layout import Layout

_FINDINGS: dict[str, ReceiptStatus] = {"applied": "verified_applied", "failed": "failed"}


def review(step: Step, command: c.Review) -> None:
    state, decision = step.state, command.decision.strip()
    unknown = [name for name, each in state.actions.items() if each.status == "unknown"]
    referred = [gap.id for gap in state.gaps.values() if gap.referred and not gap.settled]
    subject, message = None if command.subject == state.run else command.subject, None
    if _is_a_finding(state, command):
        decision = decision.lower()
    if subject is None and _is_a_finding(state, command):
        meant = list(state.flags) if decision == "clear" else unknown
        subject = meant[0] if len(meant) == 1 else decision
    if subject in unknown:
        _settle_write(step, subject, decision)
    elif subject in state.flags:
        if decision != "clear":
            raise Refuse("invalid_decision", "a rule's flag can only be cleared; say clear")
        step.emit(e.RuleCleared(rule=subject, raised=state.flags[subject].raised))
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
        step.emit(e.RuleCleared(rule=rule, raised=state.flags[rule].raised))
        step.emit(e.Reviewed(subject=rule, decision="clear", by=command.by, reason=command.reason))


def _is_a_finding(state: State, command: c.Review) -> bool:
    """Tell whether a decision is one of the fixed words. "Failed" can also be an answer for the user."""
    word = command.decision.strip().lower()
    if command.subject == state.run or command.subject in state.gaps:
        return False
    has_written = any(write.dispatched for write in state.actions.values())
    return word == "clear" or (word in _FINDINGS and (has_written or not state.is_escalated))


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
    if (command.confirm or command.about) and step.actor == "user":
        raise Refuse(
            "needs_reviewer", "only a reviewer can confirm a mark; leave out confirm and about"
        )
    by = command.by or step.actor
    if command.seen not in (None, state.marks_made):
        raise Refuse("already_settled", "somebody has just changed the marks; read the run again")
    if command.about:
        return _mark_a_part(step, command, command.about, by)
    undoes_anothers = state.mark and state.mark.confirmed and state.mark.by != by
    if state.mark and undoes_anothers and command.confirm and command.seen is None:
        raise Refuse(
            "already_settled", f"{state.mark.by} has confirmed the mark; give `seen` to change it"
        )
    if state.mark and state.mark.confirmed and not command.confirm:
        raise Refuse("already_settled", "a reviewer has confirmed the mark; ask them to change it")
    if command.passage and (command.passage not in end.nearest or command.verdict != "wrong"):
        hint = suggest(command.passage, end.nearest)
        raise Refuse("invalid_decision", f"only `wrong` takes a passage, of the nearest; {hint}")
    return step.emit(
        e.Marked(
            verdict=command.verdict,
            passage=command.passage,
            answer=command.answer,
            confirmed=command.confirm,
            by=by,
        )
    )


def _mark_a_part(step: Step, command: c.Mark, about: str, by: str) -> None:
    state = step.state
    sentences = {
        f"{number}.{place}"
        for number, words in enumerate(state.words)
        for place in range(len(Layout(words.text).pieces))
    }
    if not state.started.guarded or about not in {*sentences, *state.actions}:
        raise Refuse(
            "invalid_decision",
            f"{one_line(about, 40)!r} is no sentence or write of a guarded turn; see its trace",
        )
    step.emit(e.Marked(verdict=command.verdict, confirmed=True, by=by, about=about))
