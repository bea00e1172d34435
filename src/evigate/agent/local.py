"""The planner that needs no key. It searches and quotes; it never writes prose, calculates or acts.

Every command has a fixed request id, so running it again on the same run repeats no work.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from evigate.judges.wording.questions import asks_about_own
from evigate.judges.wording.turns import Background
from evigate.kernel.commands import Claim
from evigate.kernel.record.base import ASK_USER, GapOrigin
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.state import Gap
from evigate.kernel.replies import GapReply, gap_reply
from evigate.kernel.rules.admissibility import channels_of
from evigate.kernel.rules.conflicts import set_aside
from evigate.kernel.rules.queries import without_sensitive
from evigate.kernel.rules.quoting import candidates
from evigate.kernel.rules.topic import asks_nothing, history_for
from evigate.runtime.run import Run
from evigate.support.threads import side_by_side
from evigate.text.script import wording_key
from evigate.text.sentences import sentences
from evigate.text.terms import STOP_WORDS, query_terms, terms

MAX_TRIES = 4


class Quotation(NamedTuple):
    text: str
    evidence: str


class LocalPlanner:
    def __init__(self, run: Run) -> None:
        self.run, self.journal = run.acting_as("model"), run.journal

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

    def main_gap(self) -> dict[str, Any]:
        question = self.journal.state.started.question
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
        return await self.run.open_gap(**self.main_gap())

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
        # A later message can put a fact in doubt, and then it is asked for anew.
        again = f" {len(gap.attempts)}" if gap.origin == "fact" and gap.attempts else ""
        asked = await self.run.ask_user(
            gap=gap_id, question=gap.question, request_id=f"ask {gap_id}{again}"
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
        for _ in range(MAX_TRIES):
            if not (held := self._held_for(self._gap(gap.id))):
                break
            if self._gap(gap.id).settled and self._is_displaced(self._gap(gap.id).evidence):
                await self.run.reopen(gap=gap.id, reason="Another source prevails.")
            quotations = await self._resolve(gap, held)
            if await self._search_as_judge_proposes(gap.id):
                continue
            if not self._is_displaced([quotation.evidence for quotation in quotations]):
                return quotations if self._gap(gap.id).state == "resolved" else []
        return []

    async def _search_as_judge_proposes(self, gap_id: str) -> bool:
        """Search with the words of the judge's last ruling. True if that brings something unread."""
        state, policy, gap = self.journal.state, self.journal.policy, self._gap(gap_id)
        if not (gap.judged and (words := gap.judged[-1].search)):
            return False
        query = without_sensitive(state, policy, " ".join(words.split()))
        offer = gap_reply(state, policy, gap)
        sources = [name for name in offer.sources if not policy.sources[name].named_queries]
        await side_by_side(
            self.run.acquire(
                gap=gap_id,
                source=source,
                query=query[: policy.budget.query_characters],
                request_id=f"{gap_id} {source} proposed",
            )
            for source in sources[: offer.attempts_left]
        )
        state = self.journal.state
        read = {state.evidence[name].passage for name in gap.judged[-1].weighed}
        return any(found.passage not in read for found in candidates(state, self._gap(gap_id)))

    def _held_for(self, gap: Gap) -> list[Evidence]:
        state = self.journal.state
        about_user = gap.kind != "external_knowledge" and gap.origin == "required"
        said = [state.evidence[message] for message in state.messages] if about_user else []
        return [*candidates(state, gap), *said]

    def _is_displaced(self, evidence: Sequence[str]) -> bool:
        return not set_aside(self.journal.state).isdisjoint(evidence)

    async def _resolve(self, gap: GapReply, held: list[Evidence]) -> list[Quotation]:
        """A judge that can pick the answer does. Any other rules on the closest in wording."""
        request_id = f"resolve {gap.id} {len(held)} {len(self._gap(gap.id).attempts)}"
        if self.run.conductor.engine.config.judge.picks and not any(x.is_message for x in held):
            await self.run.acting_as("host").call(
                "quote", {"gap": gap.id, "request_id": request_id}
            )
            return picked(self._gap(gap.id))
        closest = by_shared_words(gap.question, held)
        context = self.journal.state.evidence[closest.evidence].passage.context
        if not any(x.is_message for x in held) and set(query_terms(gap.question)).isdisjoint(
            terms(f"{context} {closest.text}")
        ):
            return []  # found by meaning alone, which this judge cannot confirm
        await self.run.resolve(
            gap=gap.id, answer=closest.text, evidence=[closest.evidence], request_id=request_id
        )
        return [closest]

    async def search(self, gap: GapReply) -> None:
        state, policy = self.journal.state, self.journal.policy
        # What was asked before stands on a line of its own, above the message.
        lines = (
            Background.of(history_for(state, gap.question)).asked,
            " ".join(gap.question.split()),
        )
        query = "\n".join(without_sensitive(state, policy, line) for line in lines if line)
        query = query[-policy.budget.query_characters :]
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


def picked(gap: Gap) -> list[Quotation]:
    """What the judge last picked as the answer."""
    return [Quotation(side.text, side.evidence) for pick in gap.judged[-1:] for side in pick.quoted]


def _keywords(question: str) -> str:
    words = (word.strip("?!.,;:？。") for word in question.rpartition("\n")[2].split())
    return " ".join(word for word in words if word.lower() not in STOP_WORDS) or question


def by_shared_words(question: str, held: Sequence[Evidence]) -> Quotation:
    wanted = set(query_terms(question))
    options = [Quotation(s.text, each.id) for each in held for s in sentences(each.passage.text)]
    return max(options, key=lambda option: len(wanted.intersection(terms(option.text))))
