"""The judge without a model. It knows a whole quoted sentence, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.forms import as_judgement, compare_forms
from evigate.judges.local import phrasing
from evigate.judges.sentencewise import consent
from evigate.judges.sentencewise.reader import rule_on
from evigate.judges.wording import rung
from evigate.judges.wording.courtesies import is_a_courtesy
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED, Finding, Judgement, Proof, Query
from evigate.text.sentences import quotes_whole_sentences


class QuoteJudge(Judge):
    def identity(self) -> dict[str, Any]:
        return {"name": "quote", "revision": 2}

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        return Rulings([rule_on(query, self._judge) for query in queries])

    def _judge(self, query: Query) -> Judgement:
        if query.op in ("answers", "dismisses", "verifies"):
            return Judgement(label="supports", cause=RELEVANCE_UNCHECKED)
        if query.op == "means":
            return meaning_without_a_model(query)
        if query.op == "reads":  # it cannot tell more than the wording did
            return Judgement(label="partial")
        if query.op == "compares":
            return as_judgement(compare_forms(query))
        return quoted(query) or Judgement(label="irrelevant")


def quoted(query: Query) -> Judgement | None:
    held = quotes_whole_sentences(query.statement, [excerpt.text for excerpt in query.excerpts])
    return Judgement(label="supports", excerpts=held) if held else None


def without_reading(query: Query) -> Judgement | None:
    """Rule on a text that is all courtesies, or whole sentences of what it cites. Else give None."""
    findings = []
    for statement in query.statements:
        if statement.role == "prose" and is_a_courtesy(statement.text, query.question):
            findings.append(Finding(verdict="no_claim"))
            continue
        cited = [
            at
            for at in statement.sources or ()
            if query.excerpts[at].kind == "source" or statement.role == "answer"
        ]
        held = quotes_whole_sentences(statement.text, [query.excerpts[at].text for at in cited])
        if not held:
            return None
        findings.append(
            Finding(verdict="supported", proofs=[Proof(excerpt=cited[at]) for at in held])
        )
    return Judgement.of(findings)


def meaning_without_a_model(query: Query) -> Judgement:
    """Say what a sentence means, with nothing that has to be downloaded."""
    if query.meaning == "requested":
        return rung.as_judgement(consent.requested(query))
    return rung.as_judgement(phrasing.reading(str(query.meaning), query.statement))
