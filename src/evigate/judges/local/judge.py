"""Which local check answers which of the kernel's queries."""

from __future__ import annotations

import functools
import hashlib
import json
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evigate.inference.models import Models
from evigate.judges.base import Judge, Rulings
from evigate.judges.forms import as_judgement
from evigate.judges.local.fitted import AnswerWeights
from evigate.judges.local.report_reader import judge_reports
from evigate.judges.quotations import each_once
from evigate.judges.quote import quoted, without_reading
from evigate.judges.sentencewise import consent
from evigate.judges.sentencewise.reader import rule_on
from evigate.judges.wording import rung
from evigate.judges.wording.courtesies import is_a_courtesy
from evigate.judges.wording.short_replies import UNSURE, plain
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED, Excerpt, Judgement, Query
from evigate.kernel.record.research import Quotation
from evigate.support.threads import in_thread
from evigate.text.figures import spelled_as
from evigate.text.negation import has_negation
from evigate.text.script import has_han, wording_key
from evigate.text.terms import query_terms, terms

if TYPE_CHECKING:
    from evigate.judges.local.answers import Answer

PLAINLY_OFF = -9.5  # the reranker's logit below which a text is not about the question at all
OFF = -5.0
UNLIKELY = 0.05
AFTER_A_FAILURE, BEYOND_DOUBT = 1.0, {"success": 3.0, "about_user": 1.5}  # in log-odds

# The models use every core, so batches take turns. The wait is recorded apart from the work.
_turn = threading.Lock()


class LocalJudge(Judge):
    picks = True

    def __init__(
        self, models: Models, max_risk: float, *, strict: bool, tuned: AnswerWeights | None = None
    ) -> None:
        self.models, self.max_risk, self.strict, self.tuned = models, max_risk, strict, tuned
        self.weights = AnswerWeights(
            answers=AnswerWeights.shipped().answers | (tuned.answers if tuned else {})
        )

    def identity(self) -> dict[str, Any]:
        settings = {"strict": self.strict, "models": self.models.identity()}
        settings |= {"tuned": _digest(self.tuned.model_dump(mode="json"))} if self.tuned else {}
        own = {"name": "local", "revision": 3, "fitted": _fitted_digest()}
        return own | settings | {"max_risk": self.max_risk}

    async def ready(self, queries: Sequence[Query]) -> None:
        def load_all() -> None:
            from evigate.inference.encoder import load

            for query in queries:
                for model in self._models_for(query):
                    load(model)

        await in_thread(load_all)

    def _models_for(self, query: Query) -> Iterable[str]:
        from evigate.judges.local import embedded_meanings, entailment, fact_reader, signals

        if query.op == "reads":
            return fact_reader.models_for(self.models, query)
        if query.op == "grounds":
            return [] if without_reading(query) else self._models_for_text(query)
        if query.meaning == "covers":
            return self.models.for_search(multilingual=has_han(query.question))[:1]
        if query.op == "means":
            return embedded_meanings.models_for(query)
        if query.op in ("picks", "answers", "compares", "verifies"):
            return (
                []
                if _reply_to(query) or judge_reports(query)
                else signals.models_for(self.models, query.question, query.excerpts)
            )
        if query.op != "dismisses" and quoted(query):
            return []
        return entailment.models_for(self.models, query)

    def _models_for_text(self, query: Query) -> Iterable[str]:
        from evigate.judges.local import embedded_meanings, entailment

        excerpts = [excerpt for excerpt in query.excerpts if excerpt.kind != "message"]
        for statement in query.statements:
            if not is_a_courtesy(statement.text, query.question):
                yield embedded_meanings.MODEL
                asked = query.model_copy(update={"statement": statement.text, "excerpts": excerpts})
                yield from entailment.models_for(self.models, asked)

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        asked = time.monotonic()

        def work() -> Rulings:
            with _turn:
                queued_ms = round((time.monotonic() - asked) * 1000)
                return Rulings(
                    [rule_on(query, self.rule) for query in queries], queued_ms=queued_ms
                )

        return await in_thread(work)

    def rule(self, query: Query) -> Judgement:
        """Rule on one query that is not about a whole text, in the calling thread."""
        from evigate.judges.local import conclusions, disagreement, fact_reader

        if judgement := judge_reports(query):
            return judgement
        if query.op == "compares":
            return as_judgement(disagreement.compare(self.models, query))
        if query.op == "reads":
            return fact_reader.read(self.models, query)
        if query.op == "means":
            return rung.as_judgement(self._means(query))
        if query.op == "picks":
            return self._picks(query)
        if query.op == "answers":
            return self._answers(query)
        if query.op == "verifies":
            return self._verifies(query)
        if query.op == "dismisses":
            return self._dismisses(query)
        if query.op == "follows" and query.question:
            return quoted(query) or conclusions.judge_conclusion(self.models, query)
        return self._supports(query)

    def _supports(self, query: Query) -> Judgement:
        from evigate.judges.local import entailment, record_entailment

        strict = self.strict or query.op == "follows"
        has_records = any(excerpt.is_data for excerpt in query.excerpts)
        weigh = (
            record_entailment.judge_sentence
            if query.guarded or has_records
            else entailment.judge_support
        )
        return quoted(query) or weigh(self.models, query, strict=strict)

    def _means(self, query: Query) -> bool | None:
        from evigate.judges.local import embedded_meanings, record_entailment

        if query.meaning == "covers":
            return embedded_meanings.covers(self.models, query)
        if query.meaning == "requested":
            return consent.requested(query, embedded_meanings.names_deed)
        if query.meaning == "admits_failure":
            return embedded_meanings.admits_failure(self.models, query.statement)
        statuses = {excerpt.status for excerpt in query.excerpts if excerpt.kind == "receipt"}
        has_failed = query.meaning == "success" and bool(statuses - {"verified_applied"})
        # Just after a write has failed, less is enough to be taken for a report of success.
        found = embedded_meanings.reading(query, lean=AFTER_A_FAILURE if has_failed else 0.0)
        if found is False or has_failed or query.meaning not in BEYOND_DOUBT:
            return found
        if query.meaning == "success" and record_entailment.is_on_record(query):
            return False
        # What a source itself says is neither news of a write nor a fact about this user.
        sources = [
            excerpt
            for excerpt in query.excerpts
            if excerpt.kind != "receipt" and (query.meaning == "success" or not excerpt.from_user)
        ]
        if sources and not embedded_meanings.reading(query, lean=-BEYOND_DOUBT[str(query.meaning)]):
            asked = Query(op="supports", statement=query.statement, excerpts=sources)
            return False if self._supports(asked).label == "supports" else found
        return found

    def _ruling(self, answers: Sequence[Answer], missing: Sequence[Answer]) -> Judgement:
        weakest = min(
            answers, key=lambda x: x.probability - x.threshold(self.weights, self.max_risk)
        )
        none_found = not any(answer.reaches(self.weights, self.max_risk) for answer in answers)
        return Judgement(
            label="irrelevant" if none_found else "partial" if missing else "supports",
            missing=[] if none_found else [answer.asked.message for answer in missing],
            score=f"{weakest.probability:.3f}",
            threshold=f"{weakest.threshold(self.weights, self.max_risk):.3f}",
        )

    def _picks(self, query: Query) -> Judgement:
        from evigate.judges.local import disagreement
        from evigate.judges.local.answers import find_answers, near, quotations

        answers = find_answers(self.models, self.weights, query)
        missing = [answer for answer in answers if not answer.reaches(self.weights, self.max_risk)]
        quoted: list[Quotation] = []
        for asked, candidate, _ in () if missing else answers:
            assert candidate
            (lead_at, lead), *rest = quotations(query.excerpts, asked.message, candidate)
            differences = disagreement.differing(
                self.models, asked.message, lead, lead_at, query.excerpts
            )
            new = [Quotation(excerpt=at, text=text) for at, text in rest]
            quoted += [Quotation(excerpt=lead_at, text=lead, differences=differences), *new]
        picked = {
            "quotations": each_once(quoted),
            "near": near(self.models, answers, query.excerpts),
        }
        return self._ruling(answers, missing).model_copy(update=picked)

    def _answers(self, query: Query) -> Judgement:
        from evigate.judges.local.answers import find_answers

        if reply := _reply_to(query):
            return Judgement(label="irrelevant" if UNSURE.search(plain(reply.text)) else "supports")
        answers = find_answers(self.models, self.weights, query)
        # The evidence may hold the answer while the proposed one is some other sentence of it.
        conveyed = [
            answer
            for answer in answers
            if answer.candidate and _conveys(query.statement, query.question, answer.candidate.gist)
        ]
        sure = [answer for answer in conveyed if answer.reaches(self.weights, self.max_risk)]
        ruling = self._ruling(answers, [answer for answer in answers if answer not in sure])
        # What a model or host code chose, this judge only vetoes if it is plainly off the topic.
        possible = all(
            x.candidate and (x.candidate.signals["relevance"] > OFF or x.probability > 2 * UNLIKELY)
            for x in answers
        )
        has_all_parts = len(answers) == 1 or (
            all(x.probability > UNLIKELY for x in conveyed) and conveyed == answers
        )
        if (
            query.chosen
            and sure != answers
            and ((possible and has_all_parts) or _records_fit(query))
        ):
            # It may go on, and the user is told of the doubt.
            doubtful = {"label": "supports", "cause": RELEVANCE_UNCHECKED, "missing": []}
            return ruling.model_copy(update=doubtful)
        return ruling

    def _verifies(self, query: Query) -> Judgement:
        from evigate.inference import relevance

        stated = " ".join(query.claims)
        sources = query.excerpts or [Excerpt(text=stated)]
        judgement = self._answers(
            query.model_copy(update={"statement": stated, "excerpts": sources})
        )
        if judgement.label == "partial":  # only a part that is unlikely to be there is missing
            doubting = query.model_copy(
                update={"statement": stated, "excerpts": sources, "chosen": True}
            )
            return self._answers(doubting)
        if judgement.label != "irrelevant":
            return judgement
        if float(judgement.score or 0) >= 0.5:  # each gap has had the stricter test already
            return Judgement(label="supports", score=judgement.score)
        texts = [stated, *(relevance.with_context(x.context, x.text) for x in sources)]
        off_topic = max(relevance.scores(self.models, query.question, texts)) < PLAINLY_OFF
        if off_topic and not any(each.record_of for each in sources):
            return judgement
        return Judgement(label="supports", cause=RELEVANCE_UNCHECKED, score=judgement.score)

    def _dismisses(self, query: Query) -> Judgement:
        """Only a reason that denies the gap's own topic can set it aside."""
        topic = set(query_terms(query.question))
        on_topic = len(topic.intersection(terms(query.statement))) >= max(1, len(topic) / 2)
        denies = has_negation(query.statement)
        return Judgement(label="supports" if on_topic and denies else "irrelevant")


@functools.cache
def _fitted_digest() -> str:
    files = sorted(Path(__file__).parent.glob("*.json"))
    return _digest([json.loads(file.read_bytes()) for file in files])


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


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
