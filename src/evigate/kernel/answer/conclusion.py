"""The end of a run: claims → grounding → verifier → envelope → authority → text."""

from __future__ import annotations

from evigate.kernel import commands as c
from evigate.kernel.answer.authority import authority
from evigate.kernel.answer.envelope import envelope_of
from evigate.kernel.answer.render import Renderer
from evigate.kernel.answer.verdict import verify
from evigate.kernel.grounding import claims
from evigate.kernel.grounding.claims import Draft
from evigate.kernel.grounding.prose import check_prose
from evigate.kernel.grounding.rivals import check_conflicts
from evigate.kernel.grounding.typed import check_support
from evigate.kernel.record import events as e
from evigate.kernel.rules import gaps, writes
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import NeedWait, Refuse, Step
from evigate.text.layout import Layout


def conclude(step: Step, command: c.Conclude) -> None:
    state, policy = step.state, step.policy
    if any(work not in state.model_calls for work in state.leases):
        raise NeedWait
    writes.drop_unsent(step)
    drafts = claims.drafts_of(step, command.claims)
    claims.add_receipts(step, drafts)
    _raise_what_it_rests_on(step, drafts)
    claims.check_dependencies(step, drafts)
    if overruled_by_safety(step, drafts):
        for each in drafts:
            if not each.by_code:
                each.withhold("safety_rule")
    check_support(step, drafts)
    check_conflicts(step, drafts)
    if state.pending.keys() - step.before.pending.keys():
        return  # the policy puts a new conflict to the user; conclude again after the reply
    claims.check_dependencies(step, drafts)  # a new conflict holds back what was concluded
    claims.withdraw_unfounded(drafts)
    stop_open_gaps(step)
    verify(step, drafts)
    envelope = envelope_of(step, drafts)
    outcome, grounds = authority(envelope, policy)
    renderer = Renderer(step, drafts)
    text = renderer.text(outcome, grounds)
    step.emit(
        e.Concluded(
            outcome=outcome,
            reasons=[renderer.reason(ground) for ground in grounds],
            envelope=envelope.model_dump(mode="json", exclude={"facts"}),  # those can be erased
            claims=claims.delivered(drafts),
            withheld=claims.withheld(drafts),
            text=text,
            cited=[each.id for each in renderer.cited],
            nearest=[each.id for each in renderer.nearest],
        )
    )


def stop_open_gaps(step: Step) -> None:
    for gap in list(step.state.gaps.values()):
        if gap.state == "open":
            move(step, gap, "stop", gaps.stop_reasons(step, gap)[0])


def _raise_what_it_rests_on(step: Step, drafts: list[Draft]) -> None:
    """A minor gap that was left open costs only its own claims, unless no other claim remains."""
    state = step.state
    rests = [claims.relied_on(state, draft) for draft in drafts if draft.answers]
    stands_apart = any(all(gap.state == "resolved" for gap in own) for own in rests)
    rested_on = [
        gap.id for own in rests for gap in own if gap.state == "resolved" or not stands_apart
    ]
    rested_on += [
        gap for draft in drafts for gap in draft.claim.conditional_on if gap in state.gaps
    ]
    for gap in dict.fromkeys(rested_on):
        if not state.gaps[gap].critical:
            gaps.raise_gap(step, state.gaps[gap], "conclusion_rests_on_it")


def overruled_by_safety(step: Step, drafts: list[Draft]) -> bool:
    """A rule that fired, or that stops the run for want of a fact, lets no claim through."""
    _, grounds = authority(envelope_of(step, drafts), step.policy)
    return any(
        ground.code in ("rule_fired", "rule_error")
        or (ground.code == "rule_fact_unknown" and ground.outcome in ("BLOCK", "ESCALATE"))
        for ground in grounds
    )


def check(step: Step, command: c.Check) -> None:
    """A model's trial also meets the gaps, as its conclusion will."""
    by_model = step.actor == "model"
    if by_model and step.state.used("checks") > step.policy.budget.failed_resolutions:
        raise Refuse(
            "budget_exhausted", "claims were tried often enough; conclude with those that passed"
        )
    drafts = claims.drafts_of(step, command.claims)
    check_support(step, drafts, with_rivals=False)
    for draft in drafts:
        draft.evidence = draft.proven_by or draft.evidence
    if by_model:
        claims.check_dependencies(step, drafts)
        claims.withdraw_unfounded(drafts)
    step.emit(e.ClaimsChecked(claims=claims.delivered(drafts), withheld=claims.withheld(drafts)))


def check_text(step: Step, command: c.CheckText) -> None:
    _, _, drafts = check_prose(step, Layout(command.text))
    step.emit(e.ClaimsChecked(claims=claims.delivered(drafts), withheld=claims.withheld(drafts)))


def cancel(step: Step, command: c.Cancel) -> None:
    writes.drop_unsent(step)
    for gap in list(step.state.gaps.values()):
        if gap.state == "open":
            move(step, gap, "stop", "cancelled")
    step.emit(e.RunCancelled(reason=command.reason, by=command.by))
