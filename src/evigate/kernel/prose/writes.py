"""What a reply says was done, against the receipts."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from evigate.kernel.answer import receipts
from evigate.kernel.prose import binding
from evigate.kernel.prose.known import Known
from evigate.kernel.record.judgement import Query, Write
from evigate.kernel.record.meanings import MEANINGS, Meaning
from evigate.kernel.record.state import Action
from evigate.kernel.rules.actions import write_of
from evigate.kernel.step import Step
from evigate.text.script import mentions
from evigate.text.values import values_in

_SEVERAL = re.compile(
    r"(?i)\b(?:both|all (?:\w+ )?(?:of )?(?:your|the|them))\b(?! (?:and"
    r"|details|changes))|[两三][张个笔].{0,8}都|全部?都"
)
MAX_REPLY = 600  # characters of a target's reply that a judge is shown


class Done(NamedTuple):
    """A write that was applied, in this turn or an earlier one."""

    id: str
    write: Write
    whole: str  # its arguments and its receipt


class Verdict(NamedTuple):
    receipts: list[str]  # that bear it out
    reason: str | None = None
    detail: str | None = None


def _asks(step: Step, meaning: Meaning, text: str, **about: object) -> bool:
    query = Query.model_validate(
        {"op": "means", "meaning": meaning, "statement": text, "excerpts": [], **about}
    )
    found = step.reading(query)
    return MEANINGS[meaning].safe_side if found is None else found


def _sent(step: Step, action: Action) -> Write:
    if action.requested.action not in step.policy.actions:
        return Write(action=action.requested.action, description="", args={})
    reply = (action.receipt and action.receipt.detail) or ""
    return write_of(step, action.requested).model_copy(update={"reply": reply[:MAX_REPLY]})


def unmade(step: Step) -> list[Action]:
    """The writes of this turn that were not applied, unless a second try put that right."""
    actions = receipts.reported(step.state, step.policy)

    def is_put_right(at: int, action: Action) -> bool:
        request = action.requested
        later = (x.requested for x in actions[at + 1 :] if x.status == "verified_applied")
        first = list(request.args.items())[:1]  # as a rule, it names the object
        return action.status != "unknown" and any(
            (x.action, x.target) == (request.action, request.target)
            and (request.target or list(x.args.items())[:1] == first)
            for x in later
        )

    return [
        x
        for at, x in enumerate(actions)
        if x.status != "verified_applied" and not is_put_right(at, x)
    ]


def _done(step: Step, known: Known) -> list[Done]:
    """An earlier turn's receipt cannot stand for a write that the user is asking for now."""
    state, found = step.state, []
    for evidence in (each for each in known.evidence.values() if each.origin == "write"):
        write = Write(
            action=evidence.source,
            description=step.policy.actions[evidence.source].description,
            args=json.loads(evidence.arguments or "{}"),
        )
        again = {"write": write.model_copy(update={"args": {}}), "history": state.started.history}
        is_made_now = any(x.requested.action == write.action for x in state.actions.values())
        if is_made_now or not _asks(step, "requested", state.started.question, **again):
            found.append(Done(evidence.id, write, f"{evidence.arguments}\n{evidence.passage.text}"))
    return found


def _other_object(text: str, held: str) -> bool:
    """It names ids of the form of this write's, and none of them is this write's."""

    def form(token: str) -> str:
        return str(len(token)) if token.isalnum() else re.sub(r"\d", "0", token)

    forms = {form(x.key) for x in values_in(held) if x.kind == "id"}
    alike = [x.key for x in values_in(text) if x.kind == "id" and form(x.key) in forms]
    return bool(alike) and not any(mentions(held, key) for key in alike)


def _is_for(text: str, done: Done, step: Step) -> bool:
    action = step.state.actions.get(done.id)
    if action and action.requested.target and receipts.names_another_target(text, action):
        return False
    return not _other_object(text, done.whole)


def may_report(step: Step, text: str) -> bool:
    """For a sentence in doubt: whether it could be of a write that was tried, or is asked for."""
    state = step.state
    writes = [_sent(step, action) for action in state.actions.values()]
    for name, rules in step.policy.actions.items() if not writes else ():
        write = Write(action=name, description=rules.description, args={})
        if _asks(
            step, "requested", state.started.question, write=write, history=state.started.history
        ):
            writes.append(write)
    return any([_asks(step, "reports", text, write=write) for write in writes])  # noqa: C419 (in one batch)


def _up_to_what_is_left(text: str) -> str:
    """ "A is cancelled, while B stays" says nothing was done to B."""
    return re.split(
        r";|,? (?:but|while|whereas)\b|, and (?=\S+ (?:remains|stays|is still))|但|而", text
    )[0]


def bear_out(step: Step, known: Known, text: str) -> Verdict:
    """`text` says that something was done."""
    done = [each for each in _done(step, known) if _is_for(text, each, step)]
    for action in unmade(step):
        is_meant = not _other_object(text, json.dumps(action.requested.args))
        if is_meant and _asks(step, "reports", text, write=_sent(step, action)):
            return Verdict([], "receipt_not_applied", action.status)
    sent = "\n".join(each.whole for each in done)
    if binding.strangers(known, _up_to_what_is_left(text), sent) or (
        _SEVERAL.search(text) and len(done) < 2 and "[" not in sent
    ):
        return Verdict([], "receipt_for_another_object" if done else "success_without_receipt")
    if done and _asks(step, "accounted_for", text, writes=[each.write for each in done]):
        told = [each.id for each in done if _asks(step, "reports", text, write=each.write)]
        return Verdict(told or [each.id for each in done])
    return Verdict([], "success_without_receipt")


def is_on_record(step: Step, known: Known, text: str) -> bool:
    """ "Your order has been delivered" reports no write, where the order's record says so."""
    states = (
        x for x in known.entries if re.search("(?i)stat(?:us|e)|状态", "".join(x.field.keys[-1:]))
    )
    return any(
        isinstance(entry.field.value, str)
        and mentions(
            text.replace("canceled", "cancelled"),
            entry.field.value.replace("canceled", "cancelled"),
        )
        and not _other_object(text, known.evidence[entry.evidence].passage.text)
        for entry in states
    )


def untold(step: Step, delivered: str, told: set[str]) -> list[str]:
    """Code's own line for each write of which the reply does not give a true account."""
    state, policy = step.state, step.policy
    applied = (
        x
        for name, x in state.actions.items()
        if x.status == "verified_applied" and name not in told
    )
    query = Query(op="means", meaning="reports", statement=delivered, excerpts=[])
    silent = [
        x for x in applied if not step.reading(query.model_copy(update={"write": _sent(step, x)}))
    ]
    for action in unmade(step):
        write = _sent(step, action)
        if action.status == "unknown" or not _asks(step, "admits_failure", delivered, write=write):
            silent.append(action)
    lines = [receipts.told(action, policy, state.language, briefly=True) for action in silent]
    return [*lines, *receipts.inherited(state)]
