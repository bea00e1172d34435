"""All that authority may look at. It holds no retrieval count and no model's confidence."""

from __future__ import annotations

from collections.abc import Sequence

from evigate.kernel.answer import receipts
from evigate.kernel.answer.disputes import left_open
from evigate.kernel.grounding.claims import Draft, other_period
from evigate.kernel.record.base import ActionStatus, Outcome, Record, Verdict
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED
from evigate.kernel.rules.safety import unknown_facts
from evigate.kernel.rules.topic import asks_nothing
from evigate.kernel.step import Step


class Envelope(Record):
    damaged: bool = False
    no_question: bool = False
    unresolved_critical: list[str] = []
    unresolved_other: list[str] = []
    open_conflicts: list[str] = []
    referred: list[str] = []
    verdict: Verdict | None = None
    verifier_cause: str | None = None
    supported_claims: int = 0
    withheld_claims: int = 0
    unverified_claims: int = 0
    in_own_words: bool = False  # a guarded agent's turn, which need not answer anything
    audited: bool = False  # the user got its words in any case
    assumptions: int = 0
    actions: dict[str, ActionStatus] = {}
    other_case: bool = False  # a source differs for a reason, and the user named neither case
    relevance_unchecked: bool = False
    other_period: bool = False  # the user named no time, and the answer is about another
    cut_short: bool = False
    facts: dict[str, str] = {}
    rules_fired: dict[str, Outcome] = {}
    rules_failed: list[str] = []
    rules_unknown: list[str] = []


def _has_no_question(step: Step, drafts: Sequence[Draft]) -> bool:
    state = step.state
    if drafts or state.actions or any(not gap.name or gap.attempts for gap in state.gaps.values()):
        return False
    if ("route", "") in state.choices:
        return asks_nothing(state)
    return step.means("greeting", state.started.question)


def envelope_of(step: Step, drafts: Sequence[Draft]) -> Envelope:
    state, policy = step.state, step.policy
    unresolved = [gap for gap in state.gaps.values() if not gap.settled]
    no_question = _has_no_question(step, drafts)
    causes = [gap.judged[-1].cause for gap in state.gaps.values() if gap.settled and gap.judged]
    verified = state.verified
    unchecked = RELEVANCE_UNCHECKED in (*causes, verified and verified.cause)
    answering = [each for each in drafts if each.answers]
    kinds = {draft.claim.kind for draft in answering}
    did_it = "action" in kinds and "fact" not in kinds  # a receipt is all that the user gets
    undecided = {} if no_question else policy.rules
    return Envelope(
        no_question=no_question,
        unresolved_critical=[gap.id for gap in unresolved if gap.critical],
        unresolved_other=[gap.id for gap in unresolved if not gap.critical],
        open_conflicts=[gap.id for gap in unresolved if gap.origin == "conflict"],
        referred=[gap.id for gap in unresolved if gap.referred and gap.critical],
        verdict=verified.verdict if verified else None,
        verifier_cause=verified.cause if verified and verified.verdict != "PASS" else None,
        supported_claims=len(answering),
        withheld_claims=sum(each.reason is not None for each in drafts),
        assumptions=sum(len(one.assumptions) for each in answering for one in each.workings),
        actions={each.requested.id: each.status for each in receipts.reported(state, policy)}
        | {name: x.status for name, x in state.inherited.items() if x.status == "unknown"},
        other_case=left_open(state, drafts),
        relevance_unchecked=unchecked and state.model_driven and not did_it,
        other_period=bool(answering)
        and all(other_period(state, each) for each in answering)
        and not step.means("names_time", state.started.question),
        cut_short=any(gap.stop_reason == "budget_exhausted" for gap in unresolved)
        or bool(state.limits_reached and (unresolved or not answering)),
        facts=state.facts,
        rules_fired={name: flag.outcome for name, flag in state.flags.items() if not flag.error},
        rules_failed=[name for name, flag in state.flags.items() if flag.error],
        rules_unknown=[
            name
            for name, rule in undecided.items()
            if name not in state.flags and unknown_facts(state, policy, rule)
        ],
    )
