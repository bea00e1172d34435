"""The judge without a model. It knows a whole quoted sentence, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.forms import as_judgement, compare_forms
from evigate.judges.wording import rung
from evigate.kernel.record.judgement import RELEVANCE_UNCHECKED, Judgement, Query
from evigate.text.sentences import quotes_whole_sentences


class QuoteJudge(Judge):
    def identity(self) -> dict[str, Any]:
        return {"name": "quote", "revision": 1}

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        return Rulings([self._judge(query) for query in queries])

    def _judge(self, query: Query) -> Judgement:
        if query.op in ("answers", "dismisses", "verifies"):
            return Judgement(label="supports", cause=RELEVANCE_UNCHECKED)
        if query.op == "means":
            return rung.last_resort(query)
        if query.op == "reads":  # it cannot tell more than the wording did
            return Judgement(label="partial")
        if query.op == "compares":
            return as_judgement(compare_forms(query))
        return quoted(query) or Judgement(label="irrelevant")


def quoted(query: Query) -> Judgement | None:
    held = quotes_whole_sentences(query.statement, [each.text for each in query.excerpts])
    return Judgement(label="supports", excerpts=held) if held else None
