"""How well `evigate check` tells grounded answers from the rest, on RAGTruth's QA part.

python benchmarks/grounding.py DATA [--fit]
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import logistic, print_table, rows_of, ship
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

from evigate import check_sync
from evigate.inference.models import Models
from evigate.judges.local.fitted import probability
from evigate.judges.local.support import weigh
from evigate.kernel.record.judgement import Excerpt
from evigate.text.terms import terms


class Answer(NamedTuple):
    question: str
    grounded: bool
    shipped: bool  # what `check` said
    refused: bool  # by code or by a fixed guard, whatever the weights
    doubtful: list[tuple[dict[str, float], bool]]  # signals of each claim left to the weights
    overlap: float
    seconds: float


def measure(row: dict[str, Any]) -> Answer:
    began = time.perf_counter()
    report = check_sync(row["answer"], row["evidence"], question=row["question"])
    seconds = time.perf_counter() - began
    excerpts = [Excerpt(text=text) for text in row["evidence"]]
    claims = [each.text for each in (*report.claims, *report.withheld)]
    refused = not claims or any(each.reason != "not_supported" for each in report.withheld)
    doubtful = []
    for claim in claims:
        weighing = weigh(Models(), claim, excerpts)
        refused |= not (weighing.entailed or weighing.signals)
        if weighing.signals:
            doubtful.append((weighing.signals, not marked(claim, row)))
    said, known = set(terms(row["answer"])), set(terms(" ".join(row["evidence"])))
    overlap = len(said & known) / max(1, len(said))
    return Answer(
        row["question"], row["grounded"], report.grounded, refused, doubtful, overlap, seconds
    )


def marked(claim: str, row: dict[str, Any]) -> bool:
    """Whether the annotators' spans touch this claim, which is found again by its last words."""
    tail = claim[-40:-2]
    end = row["answer"].find(tail) + len(tail)
    overlaps = (
        (min(b, end) - max(a, end - len(claim)), b - a) for a, b in row["unsupported_spans"]
    )
    return tail in row["answer"] and any(shared > min(15, size / 2) for shared, size in overlaps)


def score(model: dict[str, Any], answer: Answer) -> float:
    chances = [probability(model, signals) for signals, _ in answer.doubtful]
    return 0.0 if answer.refused else min(chances, default=1.0)


def best_threshold(scores: list[float], answers: list[Answer]) -> float:
    truth = [each.grounded for each in answers]
    grid = np.arange(0.3, 0.95, 0.01)
    accuracy = [balanced_accuracy_score(truth, np.array(scores) >= each) for each in grid]
    return round(
        float(grid[np.convolve(accuracy, np.ones(7), "same").argmax()]), 2
    )  # no lucky spike


def fit(answers: list[Answer]) -> dict[str, Any]:
    model = logistic(*zip(*(pair for each in answers for pair in each.doubtful), strict=True))
    return model | {"threshold": best_threshold([score(model, each) for each in answers], answers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="write the fitted values")
    options = parser.parse_args()
    answers = [measure(row) for row in rows_of(options.data / "grounding/ragtruth-qa.jsonl")]
    held_out, by_overlap = np.zeros((2, len(answers)), bool)
    for train, test in GroupKFold(5).split(answers, groups=[each.question for each in answers]):
        seen = [answers[at] for at in train]
        model, cut = fit(seen), best_threshold([each.overlap for each in seen], seen)
        held_out[test] = [score(model, answers[at]) >= model["threshold"] for at in test]
        by_overlap[test] = [answers[at].overlap >= cut for at in test]
    truth = np.array([each.grounded for each in answers])
    methods = {
        "word overlap, cross-validated": by_overlap,
        "check, cross-validated by question": held_out,
        "check, shipped values (fitted on these rows)": np.array(
            [each.shipped for each in answers]
        ),
        "check --strict": np.array([not (each.refused or each.doubtful) for each in answers]),
    }
    print_table(
        ["method", "balanced accuracy", "unsupported caught", "grounded passed"],
        [
            [name, f"{balanced_accuracy_score(truth, said):.3f}", f"{(~said[~truth]).mean():.0%}",
             f"{said[truth].mean():.0%}"]
            for name, said in methods.items()
        ],
    )  # fmt: skip
    print(f"{len(answers)} answers, {np.mean([each.seconds for each in answers]):.2f} s each")
    if options.fit:
        ship(support=fit(answers))


if __name__ == "__main__":
    main()
