"""Conflict detection with the local models on QACC, beside "the extracted answers differ".

python benchmarks/conflicts.py DATA [--fit]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, NamedTuple

from common import logistic, print_table, rows_of, ship
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import KFold

from evigate.inference import relevance
from evigate.inference.models import Models
from evigate.judges.forms import compare_forms
from evigate.judges.local.disagreement import answer_in, rival_answers
from evigate.judges.local.fitted import fitted, probability
from evigate.kernel.record.judgement import Excerpt, Query
from evigate.text.script import normalise

MODELS = Models()


class Case(NamedTuple):
    conflict: bool
    strings_differ: bool
    by_form: bool
    signals: list[dict[str, float]]


def examine(row: dict[str, Any]) -> Case:
    """The best answer among the snippets is the claim, and the others are its rivals."""
    question = row["question"]
    held = [Excerpt(text=text, document=str(n)) for n, text in enumerate(row["evidence"]) if text]
    read = {each: answer_in(MODELS, question, each) for each in held}
    own = max(held, key=lambda x: read[x][2] + relevance.score(MODELS, question, "", x.text))
    rivals = [each for each in held if each is not own]
    query = Query(
        op="compares",
        question=question,
        statement=read[own][1] or own.text,
        excerpts=[own],
        rivals=rivals,
    )
    answers = {normalise(answer) for answer, _, margin in read.values() if margin > 0}
    signals = [each for _, each in rival_answers(MODELS, query)]
    return Case(row["conflict"], len(answers) > 1, bool(compare_forms(query)), signals)


def detects(model: dict[str, Any], case: Case) -> bool:
    return case.by_form or any(probability(model, x) >= model["threshold"] for x in case.signals)


def scores(cases: list[Case], found: list[bool]) -> list[float]:
    labels = [each.conflict for each in cases]
    return list(
        precision_recall_fscore_support(labels, found, average="binary", zero_division=0)[:3]
    )


def fit(cases: list[Case]) -> dict[str, Any]:
    pairs = [(signals, case.conflict) for case in cases for signals in case.signals]
    model = logistic(*zip(*pairs, strict=True), strength=0.1)
    options = [model | {"threshold": step / 50} for step in range(5, 45)]
    return max(options, key=lambda m: scores(cases, [detects(m, each) for each in cases])[2])


def main() -> None:
    cases = list(map(examine, rows_of(Path(sys.argv[1]) / "conflicts" / "qacc.jsonl")))
    held_out = {}
    for train, test in KFold(5, shuffle=True, random_state=0).split(cases):
        model = fit([cases[at] for at in train])
        held_out |= {at: detects(model, cases[at]) for at in test}
    shipped = fit(cases) if "--fit" in sys.argv else fitted()["rivals"]
    found = {
        "evigate, cross-validated": [held_out[at] for at in range(len(cases))],
        "evigate, as shipped": [detects(shipped, each) for each in cases],
        "the extracted answers differ as strings": [each.strings_differ for each in cases],
    }
    rows = [[name, *(f"{x:.2f}" for x in scores(cases, each))] for name, each in found.items()]
    print_table(["", "precision", "recall", "F1"], rows)
    if "--fit" in sys.argv:
        ship(rivals=shipped)


if __name__ == "__main__":
    main()
