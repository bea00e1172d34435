"""Give a run's recorded inputs to the kernel again, under its own configuration or another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from evigate.audit.differences import Difference, differences
from evigate.audit.versions import (
    changed_by_owner,
    changed_settings,
    is_earlier,
    is_later,
)
from evigate.config import Config
from evigate.errors import UsageError
from evigate.kernel import observations as o
from evigate.kernel.commands import Claim, Command, Conclude, parse_command
from evigate.kernel.decide import Said, begin, decide
from evigate.kernel.record import events as e
from evigate.kernel.record.base import Outcome, Record
from evigate.kernel.record.evidence import Findings
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.record.research import Side
from evigate.kernel.record.state import Gap, State
from evigate.kernel.replies import first, recorded_policy
from evigate.kernel.rules.acquisition import content_hash
from evigate.kernel.step import NeedJudge, NeedWait
from evigate.ledger.format import Entry
from evigate.ledger.history import History
from evigate.sources.status import with_standing

Fidelity = Literal["exact_snapshot", "version_resolvable", "current_substitute"]
_FINDINGS = ("snapshot", "cause", "detail", "unread", "beside_the_point", "kept_back")


class Replay(Record):
    run_id: str
    matches: bool
    outcome: Outcome | Literal["undetermined"] | None
    recorded_outcome: Outcome | None
    fidelity: Fidelity | None  # null if the evidence's text is not to be had
    degraded: bool
    differences: list[Difference]
    undetermined: str | None  # why the record cannot tell
    config_id: str
    recorded_config_id: str
    # For a run of an earlier version: what today's rules decide otherwise. It is no mismatch.
    rules_changed: list[Difference] = Field([], exclude_if=lambda found: not found)


@dataclass(frozen=True)
class Rejudge:
    """A judge for what was never judged, and the local planner's next move on new evidence."""

    judge: Callable[[list[Query]], list[Judgement]]
    resolution: Callable[[State, Gap], Command]


class Undetermined(Exception):
    pass


def replay(
    history: History,
    config: Config | None = None,
    *,
    rejudge: Rejudge | None = None,
    fetched: Mapping[str, str] | None = None,
) -> Replay:
    """`fetched` holds today's text of evidence that was stored as a reference. Nothing is written."""
    recorded, why = history.state, None
    rerun = _Rerun(history, config, rejudge, fetched or {})
    fidelity = _fidelity(recorded, fetched or {})
    try:
        if fidelity is None:
            raise Undetermined(
                "the run was erased" if recorded.erased else "its excerpts are not to be had"
            )
        if is_later(recorded):
            raise Undetermined("it is from a later version of evigate; upgrade it")
        rerun.through()
    except Undetermined as reason:
        why = str(reason)
    found = differences(recorded, rerun.state, only=("gate",) if why else ())
    old, new = (s.end if isinstance(s.end, e.Concluded) else None for s in (recorded, rerun.state))
    by_rules = []
    if is_earlier(recorded) and fidelity and not config:
        unknown = Difference(
            kind="outcome", subject="", recorded=old and old.outcome, replayed="undetermined"
        )
        by_rules, found = [*found, unknown] if why else found, []
    return Replay(
        run_id=history.run,
        matches=bool(by_rules) or not (found or why),
        outcome="undetermined" if why else new.outcome if new else None,
        rules_changed=by_rules,
        recorded_outcome=old.outcome if old else None,
        fidelity=fidelity,
        degraded=fidelity in (None, "current_substitute"),
        differences=found,
        undetermined=why,
        config_id=config.id if config else recorded.started.config_id,
        recorded_config_id=recorded.started.config_id,
    )


def _fidelity(state: State, fetched: Mapping[str, str]) -> Fidelity | None:
    absent = [each for each in state.evidence.values() if not each.passage.text]
    if state.erased or any(each.id not in fetched for each in absent):
        return None
    if any(content_hash(fetched[each.id]) != each.content_hash for each in absent):
        return "current_substitute"
    return "version_resolvable" if absent else "exact_snapshot"


class _Rerun:
    def __init__(
        self,
        history: History,
        config: Config | None,
        rejudge: Rejudge | None,
        fetched: Mapping[str, str],
    ) -> None:
        self.history, self.recorded, self.rejudge, self.fetched = (
            history,
            history.state,
            rejudge,
            fetched,
        )
        started = self.recorded.started
        self.policy = config.policy if config else recorded_policy(self.recorded)
        compare = changed_by_owner if is_earlier(self.recorded) else changed_settings
        paths = compare(started.config, config.record) if config else []
        changed = {path.partition(".")[0] for path in paths}
        self.same_judge = "judge" not in changed
        self.state = State(history.run, started, history.entries[0].at)
        self.doubt: str | None = None  # the replay goes on past it, to show the gates
        for part in changed & {"planner", "decisions"}:
            self.doubt = f"other {part} might have led to other commands"

    def through(self) -> None:
        steps = [
            list(group) for _, group in itertools.groupby(self.history.entries, lambda x: x.at)
        ]
        events = [entry.event for entry in steps[0]]
        opening = State(self.state.run, self.state.started, self.state.at)
        for event in events:
            opening.apply(event, "runtime", opening.at)
        said = (opening.evidence[name] for name in opening.messages[:-1])
        earlier = [Said(message.passage.text, message.asked) for message in said]
        carried = [x for x in events if isinstance(x, e.RuleFired | e.WriteInherited)]
        self.state = begin(
            self.state.run, self.state.started, self.policy, self.state.at, earlier, carried
        ).state
        for step in steps[1:]:
            if given := self._input_of(step):
                self._give(given, step[0])
        limits, before = self.policy.budget, recorded_policy(self.recorded).budget
        changed = (limits.tokens, limits.money) != (before.tokens, before.money)
        over = self.state.used("tokens") > limits.tokens or self.state.used("money") > (
            limits.money or math.inf
        )
        if changed and (over or self.recorded.limits_reached):
            self.doubt = "another budget would have allowed other model calls"
        if self.doubt:
            raise Undetermined(self.doubt)

    def _input_of(self, step: list[Entry]) -> Command | o.Observation | None:
        state, (_, at, actor, event, _) = self.state, step[0]
        if isinstance(event, e.CommandGiven):
            return parse_command(event.name, event.args)
        if isinstance(event, e.AttemptFinished):
            return self._returned(event) if event.id in state.leases else None
        if isinstance(event, e.EvidenceSupplied):
            return o.Supplied(event.evidence)
        if isinstance(event, e.MessageScreened):
            return o.Screen()
        if isinstance(sent := step[-1].event, e.ActionDispatched | e.ActionDenied):
            if sent.id not in state.actions:
                raise Undetermined(f"{sent.id} would not have been asked for in that form")
            blocked = first(e.WriteInherited, [entry.event for entry in step])
            return o.Dispatch(sent.id, blocked, getattr(sent, "code", "") == "already_applied")
        # The rest is what the world did, and no decision.
        if isinstance(event, e.ModelCallFinished) and not self.same_judge:
            event = event.model_copy(update={"judged": []})
        about = event.id if isinstance(event, e.ReceiptRecorded) else None
        stale = isinstance(event, e.LeaseRenewed) and event.work not in state.leases
        if not stale and (
            about is None or (about in state.actions and state.actions[about].dispatched)
        ):
            state.apply(event, actor, at)
        return None

    def _returned(self, finished: e.AttemptFinished) -> o.SourceReturned:
        if finished.outcome == "tool_failure":
            return o.SourceReturned(finished.id, None, finished.cause, finished.detail)
        whole = (
            x if x.passage.text else x.with_text(self.fetched[x.id]) for x in finished.evidence
        )
        about = {name: getattr(finished, name) for name in _FINDINGS}
        # The first release kept a status only as it was written.
        passages = [x.passage if x.passage.standing else with_standing(x.passage) for x in whole]
        return o.SourceReturned(finished.id, Findings(passages=passages, **about))

    def _give(self, given: Command | o.Observation, entry: Entry) -> None:
        if isinstance(given, Conclude) and not self.state.end:
            given = self._before_concluding(given, entry)
        while True:
            try:
                self.state = decide(self.state, self.policy, given, entry.actor, entry.at).state
                break
            except NeedJudge as need:
                self._judge(need.queries)
            except NeedWait:
                raise Undetermined("it would have waited for work that was never done") from None
            except UsageError as error:
                raise Undetermined(f"a recorded command no longer applies: {error}") from None
        for name in [name for name in self.state.leases if name in self.state.attempts]:
            ours, theirs = self.state.attempts[name].started, self.recorded.attempts.get(name)
            if not (theirs and theirs.started.lease_until):
                raise Undetermined(f"{name} would now be searched, and it never was")
            if (ours.top_k or 0) > (theirs.started.top_k or 0):
                self.doubt = f"{name} would now ask for more passages than were recorded"

    def _judge(self, queries: list[Query]) -> None:
        keys = [query.key for query in queries]
        known = self.recorded.judgements if self.same_judge else {}
        if all(key in known for key in keys):
            self.state.judgements |= {key: known[key] for key in keys}
        elif self.rejudge:
            self.state.judgements |= zip(keys, self.rejudge.judge(queries), strict=True)
        else:
            raise Undetermined("some evidence was never judged in this form; try --rejudge")

    def _before_concluding(self, given: Conclude, entry: Entry) -> Command:
        """Whoever drove the run never saw what is admissible only now."""
        state, was = self.state, self.recorded
        for name, action in state.actions.items():
            other = was.actions.get(name)
            dropped = other and other.denied and other.denied.code in ("not_sent", "not_approved")
            if action.unsent and not (
                other and dropped and action.requested.approver == other.requested.approver
            ):
                self.doubt = f"{name} would now be put to someone, or sent, and it never was"
        for gap in [gap for gap in state.gaps.values() if not gap.settled]:
            if gap.name and gap.id not in was.gaps:
                self.doubt = f"the user would now be asked about {gap.name}"
            rejected = {
                name for (owner, name), gate in was.gates.items() if owner == gap.id and gate.reason
            }
            judged = {name for each in gap.judged for name in (*each.evidence, *each.weighed)}
            if not any(each.id in rejected - judged for each in state.admitted_for(gap)):
                continue
            if self.rejudge and state.started.driver == "local" and gap.id == "G1":
                self._give(self.rejudge.resolution(state, gap), entry._replace(actor="host"))
                return self._quoting(given)
            self.doubt = f"evidence for {gap.id} is newly admissible, and was never judged"
        return self._quoting(given) if state.started.driver == "local" else given

    def _quoting(self, given: Conclude) -> Conclude:
        """The local planner concludes with whatever resolved its gap, which may now be other text."""
        gap, was = self.state.gaps.get("G1"), self.recorded.gaps.get("G1")
        if not (gap and was) or (gap.answer, gap.evidence) == (was.answer, was.evidence):
            return given
        if gap.state != "resolved":
            return Conclude() if gap.judged and gap.judged[-1].weighed else given
        whole = [Side(evidence=gap.evidence[0], text=gap.answer or "")]
        sides = gap.judged[-1].quoted or whole
        return Conclude(claims=[Claim(text=side.text, evidence=[side.evidence]) for side in sides])
