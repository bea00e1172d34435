"""A write: requested, approved, dispatched once, and known only by its receipt."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Literal

from evigate.errors import one_line, suggest
from evigate.kernel import commands as c
from evigate.kernel.answer.approval_prompt import approval_prompt
from evigate.kernel.observations import ActionReturned, Dispatch, Inherited
from evigate.kernel.record import events as e
from evigate.kernel.record.base import TAKEN
from evigate.kernel.record.evidence import run_tag
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.result import Pending
from evigate.kernel.record.state import Action, State
from evigate.kernel.rules import arguments, business, intent
from evigate.kernel.step import LEASE, Refuse, Step

# A call that outlived its timeout may still be running in some process, and may still land.
STILL_RUNNING = timedelta(minutes=5)
Approver = Literal["user", "reviewer"] | None


def act(step: Step, command: c.Act) -> None:
    state = step.state
    name = f"W{len(state.actions) + 1}-{run_tag(state.run)}"
    request = e.ActionRequested(id=name, action=command.action, args=command.args)
    try:
        request = _completed(step, request)
        if state.started.audited:
            return _note_what_was_done(step, request)
        if earlier := same_write(state, request.key):
            _check_still_stands(state, earlier)
            return step.emit(e.ActionRepeated(id=earlier.requested.id))
        request = _with_approver(step, request, _check(step, request))
    except Refuse as refusal:
        step.emit(request)
        return step.emit(_denial(name, refusal))
    step.emit(request)
    if request.approver:
        prompt = approval_prompt(state, step.policy, request)
        step.emit(e.UserAsked(pending=Pending(id=name, kind="approval", prompt=prompt)))
    return None


def _note_what_was_done(step: Step, request: e.ActionRequested) -> None:
    """In an audit the write has been made. It is cleared, with what would have stood in its way."""
    try:
        if earlier := same_write(step.state, request.key):
            raise Refuse("repeated", f"{earlier.requested.id} has done this already")
        request = _with_approver(step, request, _check(step, request))
    except Refuse as refusal:
        step.emit(request)
        return step.emit(e.ActionObjected(**vars(_denial(request.id, refusal))))
    step.emit(request)
    if request.approver:
        reason = f"The {request.approver} would have been asked."
        step.emit(e.ActionApproved(id=request.id, by=e.AUDIT_MODE, reason=reason))
    return None


def _denial(name: str, refusal: Refuse) -> e.ActionDenied:
    rule = refusal.rule if isinstance(refusal, business.RuleNotMet) else None
    return e.ActionDenied(id=name, code=refusal.code, message=refusal.message, rule=rule)


def _with_approver(
    step: Step, request: e.ActionRequested, by_condition: Approver
) -> e.ActionRequested:
    """Say who has to approve a write, and why."""
    always, doubt = step.policy.actions[request.action].approval, intent.doubt_about(step, request)
    because = "policy" if always else "condition" if by_condition else doubt
    if step.state.started.audited:  # what is particular to this write tells most
        because = doubt or ("condition" if by_condition else because)
    approver = "reviewer" if "reviewer" in (always, by_condition) else "user" if because else None
    return request.model_copy(update={"approver": approver, "waits_because": because})


def _completed(step: Step, request: e.ActionRequested) -> e.ActionRequested:
    state, policy, action = step.state, step.policy, request.action
    if not (rules := policy.actions.get(action)):
        hint = suggest(action, policy.actions)
        raise Refuse("unknown_action", f"there is no action {one_line(action, 40)!r}; {hint}")
    args = arguments.checked(rules, request.args, policy.timezone, step.now)
    target = {name: args[name] for name in rules.target}
    user = arguments.users_of(state.started)[0]
    lock = arguments.lock_name(state.started.tenant, action, target, user)
    others = {name: value for name, value in args.items() if name not in target}
    effect = arguments.effect_of(lock, user, others)
    return e.ActionRequested(
        id=request.id,
        action=action,
        args=args,
        target=target,
        lock=lock,
        effect=effect,
        key=arguments.digest(state.run, effect),  # a second try has the same key
        expires=step.now + timedelta(seconds=rules.approval_seconds),
    )


def same_write(state: State, key: str) -> Action | None:
    """An equal request that stands. One that a person refused stands too."""
    for each in (each for each in state.actions.values() if each.requested.key == key):
        refused = each.denied and each.denied.code == "not_approved"
        if refused or each.status not in ("denied", "failed"):
            return each
    return None


def _check_still_stands(state: State, earlier: Action) -> None:
    """Off, on, off: the first receipt no longer tells the truth, and no write is made twice."""
    request, sent = earlier.requested, earlier.dispatched
    for other in state.actions.values() if request.target and sent else ():
        later = sent and other.dispatched and other.dispatched > sent and other.status != "failed"
        if later and other.requested.lock == request.lock:
            raise Refuse("repeated", f"{request.id} did this before {other.requested.id}; conclude")


def _check(step: Step, request: e.ActionRequested) -> Approver:
    """Refuse a write that may not be made. Else say whom the action's conditions ask to approve it.

    It is done at the request, and again at dispatch: much can change while an approval is awaited.
    """
    state, policy = step.state, step.policy
    if state.flags:
        raise Refuse("safety_rule", f"the rule {next(iter(state.flags))} applies; conclude")
    for gap in (gap for gap in state.gaps.values() if not gap.settled):
        if gap.origin == "conflict":
            raise Refuse("open_conflict", f"sources disagree ({gap.id}); settle that, or conclude")
        if gap.critical:
            raise Refuse("critical_gap_unresolved", f"{gap.id} is critical; resolve it first")
    made = (write for write in state.inherited.values() if write.status in TAKEN)
    if any(write.effect == request.effect for write in made):
        raise Refuse("already_applied", "an earlier run turned out to have done this; conclude")
    others = [each for each in state.actions.values() if each.requested.id != request.id]
    if any(each.status == "unknown" and each.requested.lock == request.lock for each in others):
        raise Refuse("target_locked", "an earlier write to it may have been applied; conclude")
    if sum(not each.denied for each in others) >= policy.budget.actions:
        raise Refuse("budget_exhausted", f"a run has at most {policy.budget.actions} actions")
    return business.check(step, request)


def deny(step: Step, action: Action, code: str, message: str = "") -> None:
    name = action.requested.id
    if name in step.state.pending:
        step.emit(e.PendingClosed(id=name))
    step.emit(e.ActionDenied(id=name, code=code, message=message))


def drop_unsent(step: Step) -> None:
    for each in [each for each in step.state.actions.values() if each.unsent]:
        deny(step, each, "not_approved" if each.status == "awaiting_approval" else "not_sent")


def dispatch(step: Step, order: Dispatch) -> None:
    action = step.state.actions[order.action]
    request = action.requested
    if not action.unsent or action.status != "in_flight":
        return None  # another process was quicker
    if step.state.started.audited:
        return step.emit(e.ActionDispatched(id=request.id, lease_until=step.now + LEASE))
    if order.already_applied:
        return deny(step, action, "already_applied", "an earlier run did exactly this; conclude")
    if order.blocked_by:
        step.emit(order.blocked_by)
        return deny(step, action, "target_locked", "another write to it is unsettled; conclude")
    if request.expires and step.now > request.expires:
        return deny(step, action, "approval_expired", "ask for it again")
    try:
        needed = _check(step, request)
    except Refuse as refusal:
        return step.emit(_denial(request.id, refusal))
    if needed and request.approver not in (needed, "reviewer"):
        return deny(step, action, "approval_expired", "it now needs an approval; ask for it again")
    return step.emit(e.ActionDispatched(id=request.id, lease_until=step.now + LEASE))


def record_receipt(step: Step, report: ActionReturned) -> None:
    """Proof that a write was applied is always taken, however late. Nothing else overturns one."""
    receipt, action = report.receipt, step.state.actions[report.receipt.id]
    if receipt.status == "verified_applied":
        news = action.status != "verified_applied"
    elif receipt.by == "lookup":
        news = (
            action.status == "unknown"
            and seconds_until_absent(step.state, step.policy, action, step.now) <= 0
        )
    else:
        news = action.holds_lock and (receipt.status, action.status) != ("unknown", "unknown")
    if news:
        step.emit(receipt)


def seconds_until_absent(state: State, policy: Policy, action: Action, now: datetime) -> float:
    """How long until "not found" shows that a write will never land."""
    name, cause = action.requested.action, action.receipt and action.receipt.cause
    ended = action.recorded or now
    if cause == "still_running":
        ended += STILL_RUNNING
    elif cause == "interrupted" and action.dispatched:  # its process may be only stalled
        timeout = timedelta(seconds=state.started.config["actions"][name]["timeout"])
        ended = max(ended, action.dispatched + timeout)
    return (ended - now).total_seconds() + policy.actions[name].settle_after


def inherit(step: Step, news: Inherited) -> None:
    if step.state.inherited.get(news.write.id) != news.write:
        step.emit(news.write)
