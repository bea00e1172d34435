"""The local planner on a question about a running system.

It reports what logs and metrics show, and quotes a runbook that matches. It names no cause.
"""

from __future__ import annotations

import re
from typing import Any

from evigate.agent.local import LocalPlanner, Quotation
from evigate.judges.wording.incidents import (
    asks_about_system,
    asks_for_cause,
    matches_symptom,
    words_sought,
)
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.policy import Policy
from evigate.kernel.replies import GapReply, RefusalReply
from evigate.kernel.rules.queries import without_sensitive
from evigate.runtime.journal import Journal
from evigate.runtime.run import Refused
from evigate.support.threads import side_by_side
from evigate.text.times import span_in

_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|`([^`]+)`')
_ALERT = re.compile(r"\b[A-Z][a-z]+(?:[A-Z]+[a-z\d]*){1,}\b")
_REMEDY = re.compile(r"(?i)mitigat|remed|resol|fix|what to do|action|step|处理|处置|缓解|步骤")


def _observed(policy: Policy) -> list[str]:
    return [n for n, s in policy.sources.items() if s.facts == "system" and "since" in s.params]


def is_incident(journal: Journal) -> bool:
    observed = _observed(journal.policy)
    only = len(observed) == len(journal.policy.sources)
    return bool(observed) and (only or asks_about_system(journal.state.started.question))


class IncidentPlanner(LocalPlanner):
    async def investigate(self) -> list[Quotation]:
        gaps = {name: await self._gap_for(name) for name in _observed(self.journal.policy)}
        found = await side_by_side(self._observe(name, gap) for name, gap in gaps.items())
        reports = [each for some in found for each in some]
        return [
            *(Quotation(each.passage.text, each.id) for each in reports),
            *await self._runbook(reports),
        ]

    async def _open(self, **gap: Any) -> GapReply:
        opened = await self.run.call("open_gap", gap)
        if not isinstance(opened, GapReply):
            assert isinstance(opened, RefusalReply)
            raise Refused(opened.refused.code, opened.refused.message)
        return opened

    async def _gap_for(self, source: str) -> str:
        """None is critical by itself: with one source down, the others still tell something."""
        chinese = self.journal.state.language == "zh"
        gap = await self._open(
            purpose="observation",
            question=f"{source} 显示了什么？" if chinese else f"What is seen in {source}?",
            kind="system_state",
            critical=False,
            rationale="The user asks about this system.",
            request_id=f"open {source}",
        )
        return gap.id

    def _searches(self, source: str) -> list[tuple[str, dict[str, Any]]]:
        state, policy = self.journal.state, self.journal.policy
        question = state.started.question
        window = {name: value for name, value in span_in(question)._asdict().items() if value}
        if "level" not in policy.sources[source].params:
            return [(f"* {without_sensitive(state, policy, question)[:300]}", window)]
        if phrases := ["".join(each) for each in _QUOTED.findall(question)]:
            return [(" ".join(f'"{each}"' for each in phrases), window)]
        overview = [("*", window | {"level": "warning"}), ("*", window)]
        sought = words_sought(without_sensitive(state, policy, question))
        # A code or a class's name is looked for as it is. Plain words may be the asker's own.
        if exact := [each for each in sought if each.isdigit() or _ALERT.fullmatch(each)]:
            alert = "firing" in question or "alert" in question.lower()
            return [(" ".join(exact), window), *overview[:alert]]
        counting = sought and not asks_for_cause(question)
        return [(" ".join(sought), window), overview[0]] if counting else overview

    async def _observe(self, source: str, gap: str) -> list[Evidence]:
        for turn, (query, params) in enumerate(self._searches(source)):
            attempt = await self.run.acquire(
                gap=gap, source=source, query=query, params=params, request_id=f"{gap} {turn}"
            )
            if attempt.outcome != "no_result" or attempt.cause:
                break
        held = self.journal.state.admitted_for(self._gap(gap))
        return held if held and await self._settle(gap, held) else []

    async def _settle(self, gap: str, held: list[Evidence]) -> bool:
        resolved = await self.run.resolve(
            gap=gap,
            answer="\n\n".join(each.passage.text for each in held)[:20_000],
            evidence=[each.id for each in held],
            request_id=f"resolve {gap}",
        )
        return resolved.state == "resolved"

    async def _runbook(self, reports: list[Evidence]) -> list[Quotation]:
        """For an alert that the question names, or else for what stands out in the reports."""
        state, policy = self.journal.state, self.journal.policy
        sources = [name for name, each in policy.sources.items() if each.facts == "general"]
        titles = (
            re.sub(r"(?<!\S)\S*<\*>\S*|\[[^\[\]]*\]", "", each.passage.title or "")
            for each in reports
        )
        symptoms = [*_ALERT.findall(state.started.question), *(" ".join(t.split()) for t in titles)]
        symptoms = [without_sensitive(state, policy, each[:120]) for each in symptoms if each][:4]
        symptoms = [symptom for symptom in symptoms if symptom.strip()]
        if not (sources and symptoms):
            return []
        listed = " | ".join(symptoms)
        gap = await self._open(
            purpose="runbook",
            symptoms=symptoms,
            question=f"哪份手册对应“{listed}”？"
            if state.language == "zh"
            else f"Which runbook matches “{listed}”?",
            kind="external_knowledge",
            critical=False,
            rationale="It may say what to do.",
            request_id="open runbook",
        )
        for source in sources[: gap.attempts_left]:
            await self.run.acquire(
                gap=gap.id, source=source, query=" ".join(symptoms), request_id=f"runbook {source}"
            )
        held = self.journal.state.admitted_for(self._gap(gap.id))
        matching = (
            x
            for s in symptoms
            for x in held
            if matches_symptom(s, x.passage.context, x.passage.text)
        )
        if not (match := next(matching, None)):
            return []
        own = [each for each in held if each.passage.document == match.passage.document]
        if all(matches_symptom(symptoms[0], each.passage.context, "") for each in own):
            match = min(
                own, key=lambda each: each.passage.locator.lines or (0, 0)
            )  # its title fits
        chosen = [match, *await self._remedy(gap.id, match)]
        settled = await self._settle(gap.id, chosen)
        return [Quotation(each.passage.text, each.id) for each in chosen] if settled else []

    async def _remedy(self, gap: str, match: Evidence) -> list[Evidence]:
        """Read on in the same document, as far as the section that says what to do."""
        for _ in range(4):
            held = self.journal.state.admitted_for(self._gap(gap))
            own = [each for each in held if each.passage.document == match.passage.document]
            for each in own:
                if _REMEDY.search((each.passage.locator.heading or "").rpartition("›")[2]):
                    return [] if each.passage == match.passage else [each]
            last = max(own, key=lambda each: each.passage.locator.lines or (0, 0))
            if not last.passage.locator.lines:
                break
            await self.run.read(evidence=last.id, request_id=f"read {last.id}")
        return []
