"""The end of a run: claims → grounding → verifier → envelope → authority → text."""

from __future__ import annotations

from evigate.kernel import commands as c
from evigate.kernel.answer import claims
from evigate.kernel.answer.authority import authority
from evigate.kernel.answer.claims import Draft
from evigate.kernel.answer.envelope import envelope_of
from evigate.kernel.answer.render import Renderer
from evigate.kernel.answer.verdict import verify
from evigate.kernel.record import events as e
from evigate.kernel.rules import actions, gaps
from evigate.kernel.rules.transitions import move
from evigate.kernel.step import NeedWait, Step


def conclude(step: Step, command: c.Conclude) -> None:
    state, policy = step.state, step.policy
    if any(work not in state.model_calls for work in state.leases):
        raise NeedWait
    actions.drop_unsent(step)
    drafts = claims.draft(step, command.claims)
    claims.add_receipts(step, drafts)
    _raise_what_it_rests_on(step, drafts)
    claims.check_dependencies(step, drafts)
    if _overruled_by_safety(step, drafts):
        for each in drafts:
            if not each.by_code:
                each.withhold("safety_rule")
    claims.check_support(step, drafts)
    claims.check_conflicts(step, drafts)
    if state.pending.keys() - step.before.pending.keys():
        return  # the policy puts a new conflict to the user; conclude again after the reply
    claims.check_dependencies(step, drafts)  # a new conflict holds back what was concluded
    claims.withdraw_unfounded(drafts)
    for gap in list(state.gaps.values()):
        if gap.state == "open":
            move(step, gap, "stop", gaps.stop_reasons(step, gap)[0])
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


def _raise_what_it_rests_on(step: Step, drafts: list[Draft]) -> None:
    state = step.state
    rested_on = [gap.id for each in drafts for gap in claims.relied_on(state, each)]
    rested_on += [gap for each in drafts for gap in each.claim.conditional_on if gap in state.gaps]
    for gap in dict.fromkeys(rested_on):
        if not state.gaps[gap].critical:
            gaps.raise_gap(step, state.gaps[gap], "conclusion_rests_on_it")


def _overruled_by_safety(step: Step, drafts: list[Draft]) -> bool:
    """A rule that fired, or that stops the run for want of a fact, lets no claim through."""
    _, grounds = authority(envelope_of(step, drafts), step.policy)
    return any(
        ground.code in ("rule_fired", "rule_error")
        or (ground.code == "rule_fact_unknown" and ground.outcome in ("BLOCK", "ESCALATE"))
        for ground in grounds
    )


def check(step: Step, command: c.Check) -> None:
    drafts = claims.draft(step, command.claims)
    claims.check_support(step, drafts, compare=False)
    claims.narrow_citations(drafts)
    step.emit(e.ClaimsChecked(claims=claims.delivered(drafts), withheld=claims.withheld(drafts)))


def cancel(step: Step, command: c.Cancel) -> None:
    actions.drop_unsent(step)
    for gap in list(step.state.gaps.values()):
        if gap.state == "open":
            move(step, gap, "stop", "cancelled")
    step.emit(e.RunCancelled(reason=command.reason))
