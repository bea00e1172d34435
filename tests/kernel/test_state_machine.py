"""Any sequence of commands, checked against a model that is small enough to read at once."""

import asyncio
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from evigate import Config, Runtime
from evigate.testing import ScriptedJudge

GOOD, DRAFT = "The fee is waived.", "The fee is doubled."
REPLIES = {
    "good": ([GOOD], "admitted"),
    "mixed": ([{"text": DRAFT, "status": "draft"}, GOOD], "admitted"),
    "draft": ([{"text": DRAFT, "status": "draft"}], "inadmissible"),
    "empty": ([], "no_result"),
    "broken": (None, "tool_failure"),
}
picks = st.integers(0, 20)


class Reference:
    def __init__(self, attempts, per_gap, reserved):
        self.attempts, self.per_gap, self.reserved = attempts, per_gap, reserved
        self.gaps, self.searched, self.admissible = {}, set(), set()
        self.spent = Counter()

    def acquire(self, gap, query):
        known = self.gaps[gap]
        per_gap = self.per_gap if known["critical"] else max(1, self.per_gap - 1)
        exhausted = self.spent["run"] >= self.attempts or self.spent[gap] >= per_gap
        exhausted |= not known["critical"] and self.spent["minor"] >= self.attempts - self.reserved
        if known["user"] or not (
            known["state"] == "open" or (known["state"] == "spent" and exhausted)
        ):
            return "permission_denied"
        if query in self.searched:
            return "duplicate"
        if exhausted:
            known["state"] = "spent"
            return "budget_denied"
        self.spent.update(["run", gap, *([] if known["critical"] else ["minor"])])
        self.searched |= {query} - {"broken"}
        return REPLIES[query][1]

    def resolve(self, gap, cited):
        known = self.gaps[gap]
        if known["state"] in ("open", "spent") and any((gap, e) in self.admissible for e in cited):
            known["state"] = "resolved"


class Commands(RuleBasedStateMachine):
    @initialize(attempts=st.integers(0, 5), per_gap=st.integers(1, 3), reserved=st.integers(0, 2))
    def start(self, attempts, per_gap, reserved):
        reserved = min(reserved, attempts)
        self.model, self.calls, self.ids = Reference(attempts, per_gap, reserved), 0, ["E1"]
        self.loop = asyncio.new_event_loop()
        budget = {"attempts": attempts, "attempts_per_gap": per_gap, "commands": 500}
        config = {
            "agent": {
                "judge": ScriptedJudge()
            },  # it approves everything, so only the kernel guards
            "budget": budget | {"reserved_for_critical": reserved, "failed_resolutions": 500},
            "sources": {"kb": {"type": "python", "function": self.source}},
        }
        self.runtime = Runtime(Config.from_dict(config), store=":memory:")
        self.run = self.do(self.runtime.start("Is there a fee?")).acting_as("model")

    async def source(self, query, top_k):
        self.calls += 1
        return REPLIES[query][0]

    def do(self, work):
        return self.loop.run_until_complete(work)

    def gap(self, pick):
        return list(self.model.gaps)[pick % len(self.model.gaps)]

    @rule(topic=st.sampled_from("abc"), critical=st.booleans(), user=st.sampled_from([0, 0, 0, 1]))
    def open_gap(self, topic, critical, user):
        kind = "user_information" if user else "external_knowledge"
        gap = self.do(
            self.run.open_gap(question=topic, kind=kind, critical=critical, rationale="r")
        )
        known = self.model.gaps.setdefault(
            gap.id, {"state": "open", "critical": critical, "user": user}
        )
        if critical and not known["critical"] and known["state"] == "dismissed":
            known["state"] = "open"
        known["critical"] |= critical

    @precondition(lambda self: self.model.gaps)
    @rule(pick=picks, query=st.sampled_from(list(REPLIES)), then_resolve=st.booleans())
    def acquire(self, pick, query, then_resolve):
        gap = self.gap(pick)
        attempt = self.do(self.run.acquire(gap=gap, source="kb", query=query))
        assert attempt.outcome == self.model.acquire(gap, query)
        for evidence in attempt.evidence:
            assert evidence.text == (GOOD if evidence.admissible else None)
            self.ids.append(evidence.id)
            self.model.admissible |= {(gap, evidence.id)} if evidence.text == GOOD else set()
        if then_resolve:
            self.resolve(pick, [len(self.ids) - 1])

    @precondition(lambda self: self.model.gaps)
    @rule(pick=picks, cited=st.lists(picks, max_size=2))
    def resolve(self, pick, cited):
        ids = [self.ids[each % len(self.ids)] for each in cited]
        self.do(self.run.resolve(gap=self.gap(pick), answer=GOOD, evidence=ids))
        self.model.resolve(self.gap(pick), ids)

    @precondition(lambda self: self.model.gaps)
    @rule(pick=picks, command=st.sampled_from(["stop", "dismiss", "reopen"]))
    def change(self, pick, command):
        self.do(self.run.call(command, {"gap": self.gap(pick), "reason": "unresolvable"}))
        known = self.model.gaps[self.gap(pick)]
        if command == "reopen":
            known["state"] = "open"
        elif command == "stop" and known["state"] == "open":
            known["state"] = "stopped"
        elif command == "dismiss" and known["state"] in ("open", "spent") and not known["critical"]:
            known["state"] = "dismissed"

    @invariant()
    def agrees_with_the_model(self):
        assert self.calls == self.model.spent["run"] <= self.model.attempts
        words = {"spent": "unresolved", "stopped": "unresolved"}
        for gap in self.do(self.run.result()).gaps:
            known = self.model.gaps[gap.id]
            assert (gap.state, gap.critical) == (
                words.get(known["state"], known["state"]),
                known["critical"],
            )

    def teardown(self):
        if not hasattr(self, "run"):
            return
        gaps = self.model.gaps
        good = {e for gap, e in self.model.admissible if gaps[gap]["state"] == "resolved"}
        claims = [{"text": GOOD, "evidence": [each]} for each in sorted(good) or self.ids]
        result = self.do(self.run.conclude(claims=claims))
        self.runtime.close()
        self.loop.close()
        unsettled = [gap for gap in gaps.values() if gap["state"] not in ("resolved", "dismissed")]
        assert all(set(claim.evidence) <= good for claim in result.claims)
        if not good or any(gap["critical"] for gap in unsettled):
            assert result.outcome == "ABSTAIN"
        elif not result.withheld:
            assert result.outcome == ("ALLOW_DEGRADED" if unsettled else "AUTO")


TestCommands = Commands.TestCase
TestCommands.settings = settings(max_examples=150, stateful_step_count=20)
