"""Which local check answers which of the kernel's queries."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections.abc import Sequence
from typing import Any

from evigate.inference.models import Models
from evigate.judges.base import Judge, Rulings
from evigate.judges.forms import as_judgement
from evigate.judges.local.fitted import fitted
from evigate.judges.local.reports import judge_reports
from evigate.judges.quote import quoted
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED, Excerpt, Judgement, Query
from evigate.language import wording
from evigate.language.figures import spelled_as
from evigate.language.script import wording_key
from evigate.language.terms import query_terms, terms
from evigate.threads import in_thread

ON_TOPIC = 0.0  # the reranker's logit above which a text is at least about the question

# The models use every core, so batches take turns. The wait is recorded apart from the work.
_turn = threading.Lock()


class LocalJudge(Judge):
    def __init__(self, models: Models, max_risk: float, *, strict: bool) -> None:
        self.models, self.max_risk, self.strict = models, max_risk, strict

    def identity(self) -> dict[str, Any]:
        weights = hashlib.sha256(json.dumps(fitted(), sort_keys=True).encode()).hexdigest()[:16]
        settings = {"strict": self.strict, "fitted": weights, "models": self.models.identity()}
        return {"name": "local", "revision": 1, "max_risk": self.max_risk, **settings}

    async def ready(self, queries: Sequence[Query]) -> None:
        def load_all() -> None:
            from evigate.inference.encoder import load

            for query in queries:
                for model in self._models_for(query):
                    load(model)

        await in_thread(load_all)

    def _models_for(self, query: Query) -> list[str]:
        from evigate.judges.local import facts, signals, support

        texts = [each.text for each in query.excerpts]
        if query.op == "reads" and query.fact:
            return facts.models_for(self.models, query.fact, texts[0])
        if query.op in ("answers", "compares", "verifies"):
            return (
                []
                if _reply_to(query) or judge_reports(query)
                else signals.models_for(self.models, query.question)
            )
        if query.op != "dismisses" and quoted(query):
            return []
        return [support.entailment_model(self.models, query.statement, *texts)]

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        asked = time.monotonic()

        def work() -> Rulings:
            with _turn:
                queued_ms = round((time.monotonic() - asked) * 1000)
                return Rulings([self._judge(query) for query in queries], queued_ms=queued_ms)

        return await in_thread(work)

    def _judge(self, query: Query) -> Judgement:
        from evigate.judges.local import facts, rivals, support

        if judgement := judge_reports(query):
            return judgement
        if query.op == "compares":
            return as_judgement(rivals.compare(self.models, query))
        if query.op == "reads" and query.fact:
            return facts.read_fact(self.models, query.fact, query.question, query.excerpts[0])
        if query.op == "answers":
            return self._answers(query)
        if query.op == "verifies":
            return self._verifies(query)
        if query.op == "dismisses":
            return self._dismisses(query)
        strict = self.strict or query.op == "follows"
        return quoted(query) or support.judge_support(
            self.models, query.statement, query.excerpts, strict=strict
        )

    def _answers(self, query: Query) -> Judgement:
        from evigate.judges.local.answers import find_answers, threshold

        if reply := _reply_to(query):
            return Judgement(label="irrelevant" if wording.is_unsure(reply.text) else "supports")
        found = find_answers(self.models, query.question, query.excerpts, query.rivals)
        least = threshold(query.question, self.max_risk)
        score = f"{min(each.probability for each in found.values()):.3f}"
        absent = [part for part, each in found.items() if each.probability < min(least, 0.5)]
        if 0 < len(absent) < len(found):
            return Judgement(label="partial", missing=absent, score=score)
        if query.chosen and any(each.probability < least for each in found.values()):
            lax = threshold(query.question, min(0.5, 3 * self.max_risk))
            likely = all(
                x.probability >= lax and _conveys(query.statement, q, x.gist)
                for q, x in found.items()
            )
            if likely or _records_fit(query):  # it may go on, and the user is told of the doubt
                return Judgement(label="supports", cause=RELEVANCE_UNCHECKED, score=score)
        if all(each.probability < least for each in found.values()):
            return Judgement(label="irrelevant", score=score)
        # The evidence may hold the answer while the proposed one is some other sentence of it.
        missing = [
            part
            for part, each in found.items()
            if each.probability < least or not _conveys(query.statement, part, each.gist)
        ]
        return Judgement(label="partial" if missing else "supports", missing=missing, score=score)

    def _verifies(self, query: Query) -> Judgement:
        from evigate.inference import relevance

        stated = " ".join(query.claims)
        sources = query.excerpts or [Excerpt(text=stated)]
        judgement = self._answers(
            query.model_copy(update={"statement": stated, "excerpts": sources})
        )
        if judgement.label != "irrelevant":
            return judgement
        context = sources[0].context
        off_topic = relevance.score(self.models, query.question, context, stated) < ON_TOPIC
        if off_topic and not any(each.record_of for each in sources):
            return judgement
        return Judgement(label="partial", missing=[query.question], score=judgement.score)

    def _dismisses(self, query: Query) -> Judgement:
        """Only a reason that denies the gap's own topic can set it aside."""
        topic = set(query_terms(query.question))
        on_topic = len(topic.intersection(terms(query.statement))) >= max(1, len(topic) / 2)
        denies = wording.is_negated(query.statement)
        return Judgement(label="supports" if on_topic and denies else "irrelevant")


def _records_fit(query: Query) -> bool:
    """A reader model cannot read rows. They must at least be of what is asked about."""
    held = terms(" ".join(f"{x.record_of} {x.context} {x.text}" for x in query.excerpts))
    topic = set(query_terms(query.question)) - {"user", "patient", "custom"}
    return all(each.record_of for each in query.excerpts) and not topic.isdisjoint(held)


def _conveys(statement: str, question: str, gist: str) -> bool:
    """Whether a proposed answer holds a fair part of what the evidence's answer adds."""
    asked = set(query_terms(question))
    said, news = (set(terms(text)) - asked for text in (spelled_as(statement, gist), gist))
    return len(said & news) >= 0.4 * min(len(news), len(said) or len(news), 20)


def _reply_to(query: Query) -> Excerpt | None:
    """The user's reply to this very question: "54" answers "How old are you?" with no context."""
    topic = set(query_terms(query.question)) - {"user", "patient", "custom"}
    for excerpt in reversed(query.excerpts):
        asked = set(query_terms(excerpt.asked or ""))
        same = excerpt.asked and wording_key(excerpt.asked) == wording_key(query.question)
        if same or (query.op == "answers" and asked and len(topic & asked) >= len(topic) / 2):
            return excerpt
    return None
