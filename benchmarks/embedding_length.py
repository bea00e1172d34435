"""Whether the embedding models find more when given 512 tokens than with the 128 that they declare.

python benchmarks/embedding_length.py DATA
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
from common import print_table, rows_of

from evigate.evaluation.cases import Case
from evigate.inference import tasks
from evigate.inference.encoder import load
from evigate.inference.models import Models
from evigate.inference.relevance import with_context
from evigate.sources.documents.index import Index

SUITES = ["staff-en", "terms-en", "manual-en", "health-en", "law-zh", "manual-zh"]
LENGTHS, FIRST = (128, 512), 10


def found(suite: Path) -> list[object]:
    """Count the questions whose answer is among the first passages, by meaning alone."""
    index = Index(suite / "docs")
    index.refresh()
    passages = [index.passages_with(key)[0].passage for key in index.keys.every]
    texts = [with_context(passage.context, passage.text) for passage in passages]
    cases = [Case(**row) for row in rows_of(suite / "cases.jsonl")]
    cases = [case for case in cases if case.expect.answerable]
    model, _ = Models().for_search(multilingual=suite.name.endswith("zh"))
    tokenizer = load(model).tokenizer
    tokenizer.enable_truncation(max(LENGTHS))
    longer = [at for at, text in enumerate(texts) if len(tokenizer.encode(text)) > min(LENGTHS)]
    questions = np.array([tasks.embed(model, case.question) for case in cases])
    vectors, counts = {}, []
    for length in LENGTHS:
        tokenizer.enable_truncation(length)
        for at in longer if vectors else range(len(texts)):
            vectors[at] = tasks.embed(model, texts[at])
        ranks = np.argsort(-questions @ np.array(list(vectors.values())).T)[:, :FIRST]
        hits = (
            any(case.expect.is_in(passages[at]) for at in first)
            for case, first in zip(cases, ranks, strict=True)
        )
        counts.append(sum(hits))
    return [suite.name, f"{len(longer) / len(texts):.0%}", len(cases), *counts]


if __name__ == "__main__":
    header = ["", "passages over 128 tokens", "questions", *(f"found with {n}" for n in LENGTHS)]
    print_table(header, [found(Path(sys.argv[1], "ask", suite)) for suite in SUITES])
