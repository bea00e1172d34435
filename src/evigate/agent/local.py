"""The planner that needs no key. It searches and quotes; it never writes prose, calculates or acts.

Every command has a fixed request id, so running it again on the same run repeats no work.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from evigate.inference.models import Models
from evigate.kernel.commands import Claim
from evigate.kernel.record.base import ASK_USER, GapOrigin
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt
from evigate.kernel.record.state import Gap
from evigate.kernel.replies import GapReply, gap_reply
from evigate.kernel.rules.admissibility import channels_of
from evigate.kernel.rules.conflicts import sides_of
from evigate.kernel.rules.queries import without_sensitive
from evigate.kernel.rules.topic import asks_nothing, full_question
from evigate.language.script import wording_key
from evigate.language.sentences import sentences
from evigate.language.terms import STOP_WORDS, query_terms, terms
from evigate.language.wording import asks_about_own
from evigate.runtime.run import Run
from evigate.threads import in_thread, side_by_side

MAX_TRIES = 4


class Quotation(NamedTuple):
    text: str
    evidence: str


class LocalPlanner:
    def __init__(self, run: Run, models: Models | None) -> None:
        self.run, self.models, self.journal = run.acting_as("model"), models, run._journal

    async def advance(self) -> None:
        """Until the run has ended, or waits for the user."""
        await self.settle_required(origins=("fact", "required"))
        state, found = self.journal.state, []
        if state.pending:
            return
        if not state.flags and not asks_nothing(state):
            found = await self.investigate()
        if self.journal.state.pending:
            return
        await self.run.conclude(claims=[Claim(text=q.text, evidence=[q.evidence]) for q in found])

    async def investigate(self) -> list[Quotation]:
        return await self.research(await self.open_main_gap())

    def main_gap(self) -> dict[str, str]:
        question = full_question(self.journal.state)
        held = {source.facts for source in self.journal.policy.sources.values()}
        personal = "user" in held and ("general" not in held or asks_about_own(question))
        kind = "user_information" if personal else "system_state" if held == {"system"} else None
        return {
            "question": question,
            "kind": kind or "external_knowledge",
            "rationale": "This is the user's question.",
            "request_id": "open",
        }

    async def open_main_gap(self) -> GapReply:
        return await self.run._typed(GapReply, "open_gap", **self.main_gap())

    async def settle_required(self, origins: Sequence[GapOrigin]) -> None:
        """One question at a time, and none once a safety rule has decided the matter."""
        if asks_nothing(self.journal.state):
            return
        for gap in [gap.id for gap in self.journal.state.gaps.values() if gap.origin in origins]:
            if not (self.journal.state.flags or self.journal.state.pending):
                await self._settle_required(gap)

    def _gap(self, gap_id: str) -> Gap:
        return self.journal.state.gaps[gap_id]

    async def _settle_required(self, gap_id: str) -> None:
        state, gap = self.journal.state, self._gap(gap_id)
        offer = gap_reply(state, self.journal.policy, gap)
        if gap.state == "open" and gap.origin == "required" and not gap.attempts:
            await self.research(offer)
        by_user = ASK_USER in channels_of(state, self.journal.policy, gap)
        if self._gap(gap_id).state != "open" or not by_user:
            return
        asked = await self.run.ask_user(
            gap=gap_id, question=gap.question, request_id=f"ask {gap_id}"
        )
        for reply in asked.evidence if gap.origin == "required" else ():
            await self.run.resolve(
                gap=gap_id,
                answer=reply.text or "",
                evidence=[reply.id],
                request_id=f"reply {gap_id}",
            )

    async def research(self, gap: GapReply) -> list[Quotation]:
        """Search, and resolve the gap with the sentences that answer it, if there are any."""
        await self.search(gap)
        state = self.journal.state
        held = state.admitted_for(self._gap(gap.id))
        if gap.kind != "external_knowledge" and self._gap(gap.id).origin == "required":
            held += [state.evidence[message] for message in state.messages]
        for _ in range(MAX_TRIES):
            if not (held := [each for each in held if each.id not in self._set_aside()]):
                break
            quotations = await in_thread(functools.partial(quote, self.models, gap.question, held))
            evidence = list(dict.fromkeys(each.evidence for each in quotations))
            if self._gap(gap.id).settled and not self._set_aside().isdisjoint(
                self._gap(gap.id).evidence
            ):
                await self.run.reopen(gap=gap.id, reason="Another source prevails.")
            resolved = await self.run.resolve(
                gap=gap.id,
                answer="\n\n".join(each.text for each in quotations),
                evidence=evidence,
                request_id=f"resolve {gap.id} {' '.join(evidence)}",
            )
            if self._set_aside().isdisjoint(evidence):
                return quotations if resolved.state == "resolved" else []
        return []

    def _set_aside(self) -> set[str]:
        """Evidence that a later version, or the settling of a conflict, has displaced."""
        state = self.journal.state
        lost = {each.superseded for each in state.disagreements if each.superseded}
        for gap in (gap for gap in state.gaps.values() if gap.origin == "conflict" and gap.settled):
            lost |= {s.evidence for p in sides_of(state, gap.id) for s in p} - {gap.evidence[0]}
        return lost

    async def search(self, gap: GapReply) -> None:
        state, policy = self.journal.state, self.journal.policy
        query = without_sensitive(state, policy, gap.question)[: policy.budget.query_characters]
        sources = gap.sources
        for turn, words in enumerate((query, _keywords(query))):
            attempts = await side_by_side(
                self.run.acquire(
                    gap=gap.id,
                    source=source,
                    query=self._query_for(source, words),
                    request_id=f"{gap.id} {source} {turn}",
                )
                for source in sources
            )
            # Other words can only help a source that failed or matched nothing.
            reworded = wording_key(_keywords(query)) != wording_key(query)
            failed = ("tool_failure", "no_result") if reworded else ("tool_failure",)
            sources = [
                s for s, each in zip(sources, attempts, strict=True) if each.outcome in failed
            ]
            sources = sources[: min(each.budget_left for each in attempts)] if attempts else []

    def _query_for(self, source: str, words: str) -> str:
        """Of a source's named queries, the nearest one that needs no parameter."""
        asked = set(query_terms(words))
        fit = {
            name: len(asked.intersection(terms(f"{name} {query.description}")))
            for name, query in self.journal.policy.sources[source].named_queries.items()
            if not any(each.required for each in query.params.values())
        }
        return max(fit, key=fit.__getitem__, default=words)


def quote(models: Models | None, question: str, held: Sequence[Evidence]) -> list[Quotation]:
    if models is None:
        return [_by_shared_words(question, held)]
    from evigate.judges.local.answers import find_answers, quotations

    excerpts = [Excerpt.of(each) for each in held]
    found = find_answers(models, question, excerpts)
    return list(
        dict.fromkeys(
            Quotation(text, held[answer.excerpt].id)
            for part, answer in found.items()
            for text in quotations(models, part, excerpts[answer.excerpt], answer)
        )
    )


def _keywords(question: str) -> str:
    words = (word.strip("?!.,;:？。") for word in question.split())
    return " ".join(word for word in words if word.lower() not in STOP_WORDS) or question


def _by_shared_words(question: str, held: Sequence[Evidence]) -> Quotation:
    wanted = set(query_terms(question))
    options = [Quotation(s.text, each.id) for each in held for s in sentences(each.passage.text)]
    return max(options, key=lambda option: len(wanted.intersection(terms(option.text))))
