"""The one way into the kernel: a state and an input give events."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from evigate.errors import UsageError
from evigate.kernel import commands as c
from evigate.kernel import observations as o
from evigate.kernel.answer import conclusion, reply
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Actor
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import State
from evigate.kernel.rules import (
    acquisition,
    approvals,
    budget,
    calculation,
    conflicts,
    gaps,
    notes,
    quoting,
    review,
    safety,
    supplied,
    user,
    writes,
)
from evigate.kernel.step import Refuse, Step

KERNEL_VERSION = "3"  # goes up whenever a rule or a form could decide otherwise


class Said(NamedTuple):
    """What the user said before this run, and the question that it was a reply to, if any."""

    text: str
    asked: str | None = None


def begin(
    run: str,
    started: e.RunStarted,
    policy: Policy,
    now: datetime,
    earlier: Sequence[Said],
    flags: Sequence[e.RuleFired | e.WriteInherited],
) -> Step:
    """The first events of a run. `earlier` and `flags` come from its conversation."""
    step = Step(State(run, started, now), policy, "runtime", now)
    step.emit(started)
    if earlier:
        carried = [user.as_evidence(run, number, *said) for number, said in enumerate(earlier, 1)]
        step.emit(e.MessagesCarried(evidence=carried))
    user.receive(step, started.question)
    for flag in flags:
        step.emit(flag)
    safety.open_required_gaps(step)
    return step


def decide(
    state: State, policy: Policy, given: c.Command | o.Observation, actor: Actor, now: datetime
) -> Step:
    """The events that `given` leads to, and the state after them. `state` is left as it was.

    Raises `NeedJudge` or `NeedWait` if it cannot be decided yet.
    """
    # Each step has a time of its own, so that a replay can tell the steps apart.
    step = Step(state, policy, actor, max(now, state.at + timedelta(microseconds=1)))
    if state.erased and not isinstance(given, o.Erase | c.Command):
        return step  # work that was still in flight must not bring text back
    if isinstance(given, c.Command):
        _command(step, given)
    else:
        _HANDLERS[type(given)](step, given)
    step.require_meanings()
    return step


def _command(step: Step, command: c.Command) -> None:
    state = step.state
    if step.actor not in command.callers:
        raise UsageError(f"{command.name} is for {' or '.join(command.callers)}, not {step.actor}")
    if state.end and not isinstance(command, c.Review | c.Mark):
        if command.name in (("conclude", "reply") if state.status == "concluded" else ("cancel",)):
            return
        settled = isinstance(command, c.Approve) and approvals.how_settled(state, command.action)
        raise UsageError(settled or f"run {state.run} is {state.status}; start a new one")
    if isinstance(command, c.Mark) and (state.erased or state.status != "concluded"):
        raise UsageError(f"run {state.run} was erased or has not concluded; mark another")
    args = command.model_dump(mode="json", exclude={"request_id"}, exclude_defaults=True)
    step.emit(e.CommandGiven(name=command.name, args=args, request_id=command.request_id))
    step.concluding = isinstance(command, c.Conclude | c.Check | c.CheckText | c.Reply)
    if not isinstance(command, c.Cancel | c.Review | c.Mark):
        if not state.gaps:  # an earlier version opened none for a greeting
            safety.open_required_gaps(step)
        safety.screen(step)
    try:
        _within_command_limit(step, command)
        notes.within_brief(step, command)
        _HANDLERS[type(command)](step, command)
    except Refuse as refusal:
        step.emit(e.CommandRefused(code=refusal.code, message=refusal.message))


def _within_command_limit(step: Step, command: c.Command) -> None:
    by_a_person = isinstance(command, c.Cancel | c.Answer | c.Approve | c.Review | c.Mark)
    always = step.concluding or by_a_person
    if not always and step.state.used("commands") > budget.command_limit(step.policy.budget):
        if "commands" not in step.state.limits_reached:
            step.emit(e.LimitReached(limit="commands", purpose=command.name))
        raise Refuse("budget_exhausted", "the run has used all its commands; conclude now")


def _answer(step: Step, command: c.Answer) -> None:
    pending = step.state.pending.get(command.pending or "")
    if pending and pending.kind == "approval":
        approvals.answer(step, pending, command.text)
    else:
        conflicts.answer(step, command)


def _renew(step: Step, renewal: o.Renew) -> None:
    if renewal.work in step.state.leases:
        until = step.now + timedelta(seconds=renewal.seconds)
        step.emit(e.LeaseRenewed(work=renewal.work, until=until))


def _expire(step: Step, expiry: o.Expire) -> None:
    state, work = step.state, expiry.work
    if work not in state.leases or state.leases[work] > step.now:
        return
    if work in state.attempts:
        step.emit(e.AttemptFinished(id=work, outcome="tool_failure", cause="interrupted"))
    elif work in state.actions:
        step.emit(e.ReceiptRecorded(id=work, status="unknown", by="runtime", cause="interrupted"))
    else:
        step.emit(e.ModelCallFinished(id=work, error="interrupted"))


def _note_choice(step: Step, chosen: o.Chosen) -> None:
    if (chosen.choice.decision, chosen.choice.about) not in step.state.choices:
        step.emit(chosen.choice)  # the first stands, so asking again cannot get lucky


def _upgrade(step: Step, upgrade: o.Upgrade) -> None:
    if step.state.kernel != KERNEL_VERSION and not step.state.end:
        step.emit(e.RunUpgraded(kernel=KERNEL_VERSION, **vars(upgrade)))


def _erase(step: Step, erasure: o.Erase) -> None:
    state = step.state
    if any(each.holds_lock for each in state.actions.values()):
        raise UsageError(
            f"run {state.run} has a write that is not settled; `evigate review` it first"
        )
    if not state.end:
        conclusion.cancel(step, c.Cancel(reason="erased"))
    step.emit(e.RunErased(by=erasure.by))


def _fail(step: Step, failure: o.Fail) -> None:
    if not step.state.end:
        step.emit(e.RunFailed(message=failure.message))


_HANDLERS: dict[type, Callable[[Step, Any], None]] = {
    c.OpenGap: gaps.open_gap,
    c.Acquire: acquisition.acquire,
    c.Read: acquisition.read,
    c.Calculate: calculation.calculate,
    c.Note: notes.note,
    c.Delegate: notes.delegate,
    c.Consult: notes.consult,
    c.AskUser: user.ask_user,
    c.Resolve: conflicts.resolve,
    c.Quote: quoting.quote,
    c.Stop: gaps.stop,
    c.Dismiss: gaps.dismiss,
    c.Reopen: gaps.reopen,
    c.Act: writes.act,
    c.Approve: approvals.approve,
    c.Review: review.review,
    c.Mark: review.mark,
    c.Conclude: conclusion.conclude,
    c.Check: conclusion.check,
    c.CheckText: conclusion.check_text,
    c.Reply: reply.reply,
    c.Answer: _answer,
    c.Cancel: conclusion.cancel,
    o.Screen: lambda step, _: safety.screen(step),
    o.Heard: user.hear,
    o.Recognised: lambda step, found: step.emit(e.WordingRead(judged=found.judged)),
    o.Flagged: safety.take_on,
    o.SourceReturned: acquisition.record_return,
    o.Supplied: supplied.take,
    o.Reserve: budget.reserve,
    o.Settle: budget.settle,
    o.Dispatch: writes.dispatch,
    o.ActionReturned: writes.record_receipt,
    o.Chosen: _note_choice,
    o.Inherited: writes.inherit,
    o.Renew: _renew,
    o.Expire: _expire,
    o.Upgrade: _upgrade,
    o.Erase: _erase,
    o.Fail: _fail,
}
