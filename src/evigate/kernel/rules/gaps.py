"""The life of a gap: opened, resolved or dismissed on evidence, stopped, reopened."""

from __future__ import annotations

from typing import Literal

from evigate.errors import one_line, suggest
from evigate.kernel import commands as c
from evigate.kernel.grounding.examination import Sentence, examine
from evigate.kernel.grounding.view import View
from evigate.kernel.record import events as e
from evigate.kernel.record.base import ASK_USER, StopReason
from evigate.kernel.record.evidence import Evidence, Gate
from evigate.kernel.record.judgement import (
    DROPPED_CONDITION,
    NOT_READ,
    Excerpt,
    Judgement,
    Label,
    Query,
    Statement,
    unchecked,
)
from evigate.kernel.record.state import Gap, State
from evigate.kernel.rules import admissibility, budget, topic
from evigate.kernel.rules.held import rivals_of
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import Refuse, Step
from evigate.text.dates import parse_period
from evigate.text.script import wording_key

_BOUNDARIES = ("channel_not_allowed", "sensitive_data")


def find_gap(state: State, question: str, as_of: str | None) -> Gap | None:
    period = str(parse_period(as_of)) if as_of else state.started.as_of
    wanted = wording_key(question), period
    return next(
        (g for g in state.gaps.values() if (wording_key(g.question), g.as_of) == wanted), None
    )


def open_gap(step: Step, command: c.OpenGap) -> None:
    state = step.state
    if command.kind not in step.policy.kinds:
        hint = suggest(command.kind, step.policy.kinds)
        raise Refuse("unknown_kind", f"there is no kind {one_line(command.kind, 40)!r}; {hint}")
    if step.actor == "model" and not (command.rationale or "").strip():
        raise Refuse("rationale_required", "add a rationale: which conclusion could this change?")
    try:
        same = find_gap(state, command.question, command.as_of)
    except ValueError as error:
        raise Refuse("invalid_date", f"as_of: {one_line(error)}") from None
    replaced = _replaceable(step, command, same) if command.replaces else None
    if same is None:
        by_code = step.actor == "host" or state.started.driver == "local"
        number = 1 + sum(gap.origin == "proposed" for gap in state.gaps.values())
        step.emit(
            e.GapOpened(
                id=f"G{number}",
                question=command.question,
                kind=command.kind,
                critical=command.critical,
                as_of=str(parse_period(command.as_of or state.started.as_of)),
                origin="proposed",
                rationale=command.rationale,
                purpose=command.purpose if by_code else None,
                symptoms=command.symptoms if by_code else [],
            )
        )
    elif command.critical and not same.critical:
        raise_gap(step, same, "proposed_again")
    if replaced and (heir := find_gap(state, command.question, command.as_of)):
        _hand_over(step, replaced, heir)


def _replaceable(step: Step, command: c.OpenGap, same: Gap | None) -> Gap:
    """The new question has to ask for all that the old one did, so that no gap is got past.

    Its date may differ: the old one's was the caller's own choice too.
    """
    old = step.gap(command.replaces or "")
    if old.origin != "proposed" or old.settled or old == same:
        raise Refuse(
            "not_replaceable", f"{old.id} is settled, or is not another gap of yours; leave it"
        )
    if old.kind != (same.kind if same else command.kind):
        raise Refuse("not_replaceable", f"{old.id} is of the kind {old.kind}; keep that")
    query = Query(
        op="means", meaning="covers", question=old.question, statement=command.question, excerpts=[]
    )
    if old.critical and not step.reading(query):
        raise Refuse(
            "not_replaceable",
            f"this does not ask for all that {old.id} does; keep more of its words",
        )
    return old


def _hand_over(step: Step, old: Gap, heir: Gap) -> None:
    state = step.state
    if old.critical and not heir.critical:
        raise_gap(step, heir, "proposed_again")
    for evidence in state.admitted_for(old):
        gate = admissibility.run_gates(state, step.policy, evidence, heir)
        step.emit(e.EvidenceBound(gap=heir.id, gate=gate))
    move(step, old, "dismiss", note=f"Replaced by {heir.id}.")
    if heir.state == "resolved" and old.critical:  # it was judged on its own question alone
        move(step, heir, "reopen", note=f"It now stands for {old.id} too.")


def raise_gap(
    step: Step, gap: Gap, why: Literal["proposed_again", "conclusion_rests_on_it"]
) -> None:
    step.emit(e.GapRaised(gap=gap.id, why=why))
    if gap.state == "dismissed":  # it was dropped without the evidence that a critical gap needs
        move(step, gap, "reopen")
    for conflict in [each for each in step.state.gaps.values() if each.disputes == gap.id]:
        raise_gap(step, conflict, why)


def dismiss(step: Step, command: c.Dismiss) -> None:
    if step.gap(command.gap).origin in ("required", "fact", "conflict"):
        raise Refuse("required_gap", f"{command.gap} cannot be dismissed; resolve or stop it")
    gap = closable(step, command.gap)
    if not gap.critical:
        move(step, gap, "dismiss", note=command.reason)
    elif not command.evidence:
        raise Refuse(
            "evidence_required",
            f"{gap.id} is critical: cite evidence that it does not apply, or resolve or stop it",
        )
    elif cited := judge_closing(step, gap, "dismiss", command.reason, command.evidence):
        move(step, gap, "dismiss", note=command.reason, evidence=cited)


def closable(step: Step, gap_id: str) -> Gap:
    gap = step.gap(gap_id)
    # The last attempt that the budget allowed may still have brought the answer.
    if gap.state != "open" and gap.stop_reason != "budget_exhausted":
        raise Refuse("gap_not_open", f"{gap.id} is {gap.state}; go on, or reopen it first")
    if gap.origin == "fact":
        raise Refuse(
            "read_by_runtime",
            f"the runtime reads {gap.id} from the user's words, and none so far was clear; "
            "use ask_user, or conclude",
        )
    if gap.failed_resolutions >= step.policy.budget.failed_resolutions:
        raise Refuse("budget_exhausted", f"{gap.id} has failed too often; stop it, or conclude")
    return gap


def judge_closing(
    step: Step, gap: Gap, aim: Literal["resolve", "dismiss"], answer: str, cited: list[str]
) -> list[str]:
    """The admissible part of `cited`, if it closes the gap."""
    gates = [
        admissibility.citation_gate(step.state, step.policy, evidence, gap)
        for evidence in dict.fromkeys(cited)
    ]
    admitted = [step.state.evidence[gate.evidence] for gate in gates if gate.reason is None]
    rejected = [gate for gate in gates if gate.reason]
    judgement = _weigh(step, gap, aim, answer, admitted) if admitted else None
    if judgement and judgement.label == "irrelevant":
        rejected += [Gate(evidence=each.id, reason="semantic_irrelevance") for each in admitted]
    step.emit(
        e.ResolutionJudged(
            gap=gap.id,
            aim=aim,
            answer=answer,
            evidence=[each.id for each in admitted],
            rejected=rejected,
            label=judgement.label if judgement else None,
            cause=judgement.cause if judgement else "no_admissible_evidence",
            missing=judgement.missing if judgement and judgement.label != "supports" else [],
            score=judgement.score if judgement else None,
            threshold=judgement.threshold if judgement else None,
        )
    )
    return [each.id for each in admitted] if judgement and judgement.label == "supports" else []


def _weigh(step: Step, gap: Gap, aim: str, answer: str, evidence: list[Evidence]) -> Judgement:
    """Evidence must answer the question and support the answer: a quotation does only the last."""
    excerpts = [Excerpt.of(each) for each in evidence]
    for at, excerpt in enumerate(excerpts):
        if source := step.policy.sources.get(excerpt.record_of):
            described = f"{excerpt.record_of}: {source.description}"
            excerpts[at] = excerpt.model_copy(update={"record_of": described})
    fit = Query(
        op="answers" if aim == "resolve" else "dismisses",
        question=gap.question,
        statement=answer,
        excerpts=excerpts,
        chosen=step.state.started.driver != "local",
        rivals=rivals_of(step.state, [gap], evidence),
        history=topic.history_for(step.state, gap.question),
        purpose=gap.purpose,
        symptoms=gap.symptoms,
    )
    view = View(step.state, step.policy)
    stated = Sentence(Statement(text=answer, role="answer", sources=view.add_all(evidence)))
    (fits,) = examine(step, view, [stated], gap.question, [fit])
    details = [stated.detail] if stated.detail else []
    if stated.reason in ("figure_not_in_evidence", "id_not_in_evidence"):
        return Judgement(label="partial", cause="figure_not_in_evidence", missing=details)
    if fits.label != "supports" or stated.reason is None:
        return fits
    if stated.reason == "not_checked":
        return unchecked(stated.detail or "judge_absent")
    label: Label = "contradicts" if stated.reason == "contradicted" else "partial"
    cause = (
        stated.reason if stated.reason in (DROPPED_CONDITION, NOT_READ) else "answer_not_supported"
    )
    return Judgement(label=label, cause=cause, missing=details)


def stop(step: Step, command: c.Stop) -> None:
    gap = step.gap(command.gap)
    if gap.state != "open":
        raise Refuse("gap_not_open", f"{gap.id} is already {gap.state}; go on")
    true = stop_reasons(step, gap)
    if gap.attempts or not gap.critical:
        true.append("marginal_value_too_low")
    if step.actor != "model":
        true.append("cancelled")
    if command.reason not in true:
        raise Refuse(
            "reason_contradicted",
            f"the record does not bear out {command.reason}; it allows: {', '.join(true)}",
        )
    move(step, gap, "stop", command.reason)


def stop_reasons(step: Step, gap: Gap) -> list[StopReason]:
    """The reasons that the record bears out, the most telling first."""
    state, policy = step.state, step.policy
    attempts = state.attempts_of(gap)
    asked = [each for each in attempts if each.started.channel == ASK_USER]
    last_by_source = {each.started.source: each for each in attempts if each.started.charges}
    about_user = admissibility.about(state, policy, gap) == "user"
    # A planner that only quotes searches each source once, and more budget would change nothing.
    quoted = state.started.driver == "local"
    applies: dict[StopReason, bool] = {
        "user_fact_unavailable": about_user or any(a.outcome != "admitted" for a in asked),
        "permission_boundary": any(each.cause in _BOUNDARIES for each in attempts),
        "source_unavailable": any(a.outcome == "tool_failure" for a in last_by_source.values())
        or not (about_user or admissibility.sources_for(state, policy, gap)),
        "budget_exhausted": bool(budget.limit_on_gap(state, policy.budget, gap) and not quoted)
        or bool(state.limits_reached)
        or gap.failed_resolutions >= policy.budget.failed_resolutions
        or any(each.outcome == "budget_denied" for each in attempts),
        "unresolvable": True,
    }
    return [reason for reason, holds in applies.items() if holds]


def reopen(step: Step, command: c.Reopen) -> None:
    gap = step.gap(command.gap)
    if gap.state == "open":
        raise Refuse("gap_is_open", f"{gap.id} is open already; acquire, resolve or stop it")
    if gap.origin == "fact" and gap.state == "resolved":
        raise Refuse("read_by_runtime", f"the user has stated {gap.id}; go on")
    for evidence in command.evidence:
        if reason := admissibility.not_held(step.state, evidence):
            raise Refuse(reason, f"{one_line(evidence, 40)!r} is no evidence of this run")
    move(step, gap, "reopen", note=command.reason)
