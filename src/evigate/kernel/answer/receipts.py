"""What the user is told of each action, in words that come from its receipt alone."""

from __future__ import annotations

import json
import re

from evigate.errors import one_line
from evigate.kernel.answer.phrases import say
from evigate.kernel.record import events as e
from evigate.kernel.record.base import TAKEN
from evigate.kernel.record.judgement import OTHER_ARGUMENTS
from evigate.kernel.record.policy import Policy, in_language
from evigate.kernel.record.result import Receipt
from evigate.kernel.record.state import Action, State
from evigate.text.holdings import unsupported_parts
from evigate.text.json_fields import parsed
from evigate.text.labels import labels
from evigate.text.script import Language, normalise, printable

PAUSED = "paused"  # the tool stopped to ask a person, and is called again after the reply
_SLIPS = (
    "invalid_args", "invalid_time", "critical_gap_unresolved", "approval_expired", "record_not_read",
    OTHER_ARGUMENTS,
)  # fmt: skip


def described(request: e.ActionRequested, policy: Policy, language: Language) -> str:
    """The arguments of a request that was not even valid are a model's unchecked words."""
    if not (rules := policy.actions.get(request.action)):
        return say("action.unnamed", language) if request.action else "…"  # if it was erased
    label = in_language(rules.label, language) or request.action.replace("_", " ")
    values = {n: json.dumps(v, ensure_ascii=False) for n, v in request.args.items() if request.key}
    if rules.label:  # its owner has said how people know it
        named = [_in_words(request.args[name]) for name in values if request.args[name] is not None]
        return printable(f"{label} ({one_line(', '.join(named), 200)})" if named else label)
    shown = ", ".join(f"{one_line(n, 40)}: {one_line(v, 120)}" for n, v in values.items())
    return printable(f"{label} ({shown})" if shown else label)


def _in_words(value: object) -> str:
    inner = list(value.values()) if isinstance(value, dict) else value
    if isinstance(inner, list):
        return " ".join(map(_in_words, inner))
    return re.sub(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):00[+-][\d:]+$", r"\1 \2", str(inner))


def told(action: Action, policy: Policy, language: Language, *, briefly: bool = False) -> str:
    """`briefly` leaves out what is written for a program: all arguments but the target, and JSON."""
    request, receipt = action.requested, action.receipt
    if action.denied or briefly:  # nobody has checked or approved the other arguments
        request = request.model_copy(update={"args": request.target})
    why = action.denied and say(
        f"denied.{action.denied.code}", language, otherwise=action.denied.code
    )
    line = say(
        f"action.{action.status}", language, what=described(request, policy, language), why=why
    )
    if action.denied and action.denied.rule:
        line += f" {action.denied.message}"
    if receipt and receipt.by in ("lookup", "reviewer"):
        line += " " + say(f"settled.{receipt.by}", language)
    if (
        receipt
        and action.status != "unknown"
        and receipt.by != "runtime"
        and (said := _for_people(receipt))
    ):
        line += " " + say("action.reply", language, text=printable(one_line(said, 200)))
    return line


def _for_people(receipt: e.ReceiptRecorded) -> str | None:
    """Give a result that is prose, or the message in an error. Other JSON is written for a program."""
    if not (receipt.detail or "").startswith(("{", "[")):
        return receipt.detail if receipt.detail not in ("true", "false") else None
    found = parsed(receipt.detail or "") if receipt.status == "failed" else None
    while isinstance(found, dict):
        found = next(
            (found[key] for key in ("message", "error", "detail", "reason") if found.get(key)), None
        )
    return found if isinstance(found, str) else None


def receipt_of(action: Action, policy: Policy, language: Language) -> Receipt:
    request, receipt, denied = action.requested, action.receipt, action.denied
    return Receipt(
        id=request.id,
        status=action.status,
        action=request.action,
        args=request.args,
        text=told(action, policy, language),
        cause=denied.code if denied else receipt and receipt.cause,
        detail=denied.message if denied else receipt and receipt.detail,
    )


def reported(state: State, policy: Policy) -> list[Action]:
    """Every receipt, and every denial but a slip that a later request for that target put right."""
    actions = list(state.actions.values())

    def put_right(at: int, action: Action) -> bool:
        request = action.requested
        was_paused = action.receipt and action.receipt.cause == PAUSED
        if not (was_paused or (action.denied and action.denied.code in _SLIPS)):
            return False
        named = {
            n: v for n, v in request.args.items() if n in policy.actions[request.action].target
        }
        if action.denied and action.denied.code == OTHER_ARGUMENTS:
            named = {}  # the target may be what was wrong
        later = (each.requested for each in actions[at + 1 :])
        return any(
            x.action == request.action and all(x.args.get(n) == v for n, v in named.items())
            for x in later
        )

    return [action for at, action in enumerate(actions) if not put_right(at, action)]


def final_tries(state: State, policy: Policy) -> list[Action]:
    """The writes to be reported, less each failure that a later try for that object put right."""
    actions = reported(state, policy)

    def object_of(request: e.ActionRequested) -> object:
        return request.action, request.target or list(request.args.items())[:1]

    return [
        action
        for at, action in enumerate(actions)
        if action.status in (*TAKEN, "unknown")
        or not any(
            later.status == "verified_applied"
            and object_of(later.requested) == object_of(action.requested)
            for later in actions[at + 1 :]
        )
    ]


def lines(state: State, policy: Policy) -> list[str]:
    return [
        *(told(each, policy, state.language) for each in reported(state, policy)),
        *inherited(state),
    ]


def inherited(state: State) -> list[str]:
    return [
        say(f"earlier.{x.status}", state.language, what=x.description)
        for x in state.inherited.values()
    ]


def updates(state: State, policy: Policy) -> list[str]:
    """What was settled after the run had ended."""
    found = []
    for event in state.afterwards:
        if isinstance(event, e.ReceiptRecorded) and event.status != "unknown":
            found.append(told(state.actions[event.id], policy, state.language))
        elif isinstance(event, e.Reviewed) and event.message:
            found.append(say("review.answer", state.language, text=printable(event.message)))
        elif isinstance(event, e.Reviewed) and event.subject in state.cleared and not state.flags:
            found.append(say("review.cleared", state.language))
    return list(dict.fromkeys(found))


def names_another_object(text: str, action: Action) -> bool:
    request, said = action.requested, normalise(text)
    values = [re.escape(normalise(str(value))) for value in request.target.values()]
    if all(re.search(rf"(?<![a-z\d]){value}(?![a-z\d])", said) for value in values):
        return False
    known = f"{request.action} {request.args} {action.receipt and action.receipt.detail}"
    held = set(re.findall(r"\w+", normalise(known)))
    return any(each.lower() not in held for each in labels(text)) or bool(
        unsupported_parts(text, [known])
    )
