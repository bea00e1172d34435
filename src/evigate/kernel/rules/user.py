"""Questions to the user, and the user's words as evidence."""

from __future__ import annotations

from evigate.kernel import commands as c
from evigate.kernel.answer.phrases import say
from evigate.kernel.grounding.lines import line_objection
from evigate.kernel.observations import Heard
from evigate.kernel.record import events as e
from evigate.kernel.record.base import ASK_USER, USER
from evigate.kernel.record.evidence import Evidence, Passage, run_tag
from evigate.kernel.record.result import Pending
from evigate.kernel.record.state import Gap, search_key
from evigate.kernel.rules import acquisition, admissibility, budget
from evigate.kernel.rules.acquisition import Denial
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Refuse, Step
from evigate.text.script import Language, wording_key


def as_evidence(run: str, number: int, text: str, asked: str | None) -> Evidence:
    return Evidence(
        id=f"U{number}-{run_tag(run)}",
        source=USER,
        fact_type="user",
        passage=Passage(text=text, document=USER),
        content_hash=acquisition.content_hash(text),
        asked=asked,
    )


def receive(
    step: Step, text: str, *, asked: str | None = None, pending: Pending | None = None
) -> Evidence:
    asked = pending.question or pending.prompt if pending else asked
    evidence = as_evidence(step.state.run, len(step.state.messages) + 1, text, asked)
    if pending:
        evidence = evidence.model_copy(update={"attempt": pending.id, "gap": pending.gap})
    step.emit(e.MessageReceived(evidence=evidence))
    return evidence


def hear(step: Step, said: Heard) -> None:
    """Take a message that comes in the middle of a turn, unless it is the last one over again."""
    state = step.state
    if not state.end and state.evidence[state.messages[-1]].passage.text != said.text:
        receive(step, said.text)


def ask_user(step: Step, command: c.AskUser) -> None:
    state, limits = step.state, step.policy.budget
    gap = state.gaps.get(command.gap)
    # A safety question is put in the words of the configuration, so that "no" means what it says.
    fixed = gap and gap.origin in ("fact", "conflict")
    prompt = gap.question if gap and fixed else command.question.strip()
    left = budget.questions_left(state, limits)
    attempt = e.AttemptStarted(
        id=acquisition.next_attempt_id(step),
        gap=command.gap,
        source=USER,
        channel=ASK_USER,
        query=prompt,
        budget_before=left,
        budget_after=left,
    )
    if denial := acquisition.gap_denial(step, command.gap) or _denial(step, attempt):
        return acquisition.refuse(step, attempt, "permission_denied", denial)
    gap = state.gaps[command.gap]
    if _already_asked(step, gap, attempt):
        return None
    if not left or gap.state != "open":
        advice = "the user has been asked enough; go on without this fact"
        acquisition.refuse(step, attempt, "budget_denied", ("user_questions", advice))
        return _after_asking_enough(step, gap, attempt)
    charged = {"charges": {"user_questions": budget.ONE}, "budget_after": left - 1}
    step.emit(attempt.model_copy(update=charged))
    pending = Pending(id=attempt.id, kind="question", prompt=prompt, gap=gap.id)
    return step.emit(e.UserAsked(pending=pending))


def _denial(step: Step, attempt: e.AttemptStarted) -> Denial | None:
    state, gap = step.state, step.state.gaps[attempt.gap]
    if ASK_USER not in admissibility.channels_of(state, step.policy, gap):
        return (
            "channel_not_allowed",
            f"the user cannot serve {gap.id}; {acquisition.ways(step, gap)}",
        )
    if any(each.gap == gap.id for each in state.pending.values()):
        return "question_pending", f"{gap.id} already waits for the user"
    if not attempt.query:
        return "empty_query", "the question is empty; say what to ask"
    if gap.origin in ("fact", "required", "conflict") and attempt.query == gap.question:
        return None
    if step.actor == "model" and not attempt.query.rstrip(")） ").endswith(("?", "？")):
        return "unsafe_wording", "this cannot be shown: it must end in a question mark"
    if problem := line_objection(step, attempt.query, check_figures=step.actor == "model"):
        return "unsafe_wording", f"this question cannot be shown: {problem}"
    return None


def _already_asked(step: Step, gap: Gap, attempt: e.AttemptStarted) -> bool:
    state = step.state
    said = (state.evidence[message] for message in state.messages)
    replies = [each for each in said if wording_key(each.asked or "") == wording_key(attempt.query)]
    earlier = state.searches.get(search_key(USER, attempt.query, {}, None))
    # A reply from which no fact could be read may be asked for again; a refusal may not.
    if gap.origin == "fact" and not (earlier and state.attempts[earlier].cause == "declined"):
        return False
    if not (replies or earlier):
        return False
    gates = [admissibility.run_gates(state, step.policy, each, gap) for each in replies]
    denial = "already_asked", "the user was asked this before; use the reply or go on"
    acquisition.refuse(step, attempt, "duplicate", denial, gates=gates)
    return True


def _after_asking_enough(step: Step, gap: Gap, attempt: e.AttemptStarted) -> None:
    choice = step.policy.budget.when_asked_enough
    if choice == "wait" and gap.critical and gap.state == "open":
        pending = Pending(id=attempt.id, kind="continuation", prompt=attempt.query, gap=gap.id)
        step.emit(e.UserAsked(pending=pending))
    elif choice == "review" and gap.critical:
        step.emit(e.GapReferred(gap=gap.id))


def ask_again(step: Step, pending: Pending) -> bool:
    """Once, after a reply that was not understood. It is the same question, so it is not charged."""
    state, language = step.state, step.state.language
    if state.times_put.get(pending.id, 0) > 1 or state.flags:
        return False
    offered = say("list.or", language).join(pending.choices) or say("ask.a_number", language)
    prompt = say("ask.again", language, question=pending.prompt, choices=offered)
    again = pending.model_copy(update={"prompt": prompt, "question": pending.prompt})
    step.emit(e.UserAsked(pending=again))
    return True


def yes_and_no(language: Language) -> list[str]:
    return [say("ask.yes", language), say("ask.no", language)]


def answer(step: Step, command: c.Answer) -> None:
    state = step.state
    asked = (each for each in state.pending.values() if each.kind != "approval")
    waiting = [each for each in asked if command.pending in (None, each.id)]
    if not waiting:
        raise Refuse(
            "nothing_pending",
            "the run waits for no such answer; for an action, `approve` it or name it as `pending`",
        )
    pending = waiting[0]
    gap, unfinished = step.gap(pending.gap or ""), state.attempts[pending.id].finished is None
    step.emit(e.PendingClosed(id=pending.id))
    if command.text is None:
        if unfinished:
            step.emit(e.AttemptFinished(id=pending.id, outcome="no_result", cause="declined"))
        if not admissibility.sources_for(state, step.policy, gap):
            move(step, gap, "stop", "user_fact_unavailable")
        return
    reply = receive(step, command.text, pending=pending)
    gate = admissibility.run_gates(state, step.policy, reply, gap)
    if unfinished:
        outcome = "inadmissible" if gate.reason else "admitted"
        step.emit(e.AttemptFinished(id=pending.id, outcome=outcome, gates=[gate]))
    else:
        step.emit(e.EvidenceBound(gap=gap.id, gate=gate))
