"""Whether the user asked for the write that a model proposes, with those arguments."""

from __future__ import annotations

from typing import Literal

from evigate.errors import one_line
from evigate.kernel.grounding.proofs import proven_by
from evigate.kernel.grounding.view import View
from evigate.kernel.record import events as e
from evigate.kernel.record.judgement import OTHER_ARGUMENTS, Query, Write
from evigate.kernel.record.state import State
from evigate.kernel.rules import arguments, basis
from evigate.kernel.step import Refuse, Step


def doubt_about(
    step: Step, request: e.ActionRequested
) -> Literal["not_asked", "no_basis", "sent_again"] | None:
    """Say why the user has to be asked. None if it is clear that they want this write.

    Raises:
        Refuse: They ruled it out, or asked for it with other arguments.
    """
    state, action = step.state, step.policy.actions[request.action]
    if step.actor != "model" or action.hand_over:
        return None
    asked = intent_question(state, request.action)
    choice = state.choices.get(("intent", asked)) or _judged_intent(step, request, asked)
    held_back = (choice.status, choice.move) == ("low_confidence", "hold")
    if choice.value == "not_requested" or held_back:
        raise Refuse("not_requested", "the user did not ask for this; conclude")
    if arguments.object_written(request.action, request.args) in state.started.perhaps_made:
        return "sent_again"
    if choice.value != "requested":
        return "not_asked"
    return "no_basis" if basis.invented(state, action.needs_basis, request.args) else None


def intent_question(state: State, action: str) -> str:
    """What is decided before a model's write: the action, then the user's words in this run."""
    said = [state.evidence[each] for each in state.messages]
    start = max(at for at, each in enumerate(said) if each.asked is None)
    return "\n".join([one_line(action), *(each.passage.text for each in said[start:])])


def _judged_intent(step: Step, request: e.ActionRequested, asked: str) -> e.ChoiceMade:
    """Have the judge read the conversation, where the configuration brings no decision of its own.

    If it quotes the request, the quotation has to be the user's: text in a tool's result asks for nothing.
    """
    view = View.of_everything(step.state, step.policy)
    query = Query(
        op="means",
        meaning="requested",
        statement=asked.partition("\n")[2],
        excerpts=view.excerpts,
        history=step.state.started.history,
        write=write_of(step, request),
    )
    (ruling,), requested = step.judge([query]), step.reading(query)
    is_the_users_word = all(
        quoted.excerpt in view.messages and proven_by(quoted.text, view.excerpts[quoted.excerpt])
        for quoted in ruling.quotations
    )
    if requested and not is_the_users_word:
        requested = None
    choice = e.ChoiceMade(
        decision="intent",
        about=f"{request.id} {asked}",
        status="low_confidence" if requested is None else "decided",
        move="clarify" if requested is None else "act",
        value={True: "requested", False: "not_requested", None: None}[requested],
    )
    step.emit(choice)
    denials = (
        other.denied
        for other in step.state.actions.values()
        if other.requested.action == request.action
    )
    was_sent_back = any(denial and denial.code == OTHER_ARGUMENTS for denial in denials)
    if ruling.cause == OTHER_ARGUMENTS and not was_sent_back:
        fault = one_line(" ".join(ruling.missing), 500) or "an argument differs"
        raise Refuse(OTHER_ARGUMENTS, f"this is not what the user asked for ({fault}); correct it")
    return choice


def write_of(step: Step, request: e.ActionRequested) -> Write:
    description = step.policy.actions[request.action].description
    return Write(action=request.action, description=description, args=request.args)
