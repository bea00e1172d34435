"""How well `evigate check` tells grounded answers from the rest, on RAGTruth's QA part.

python benchmarks/grounding.py DATA [--fit]
"""

from __future__ import annotations

import argparse
import asyncio
from pathlib import Path
from typing import Any

import numpy as np
from common import print_table, rows_of, ship
from fit_support import Answer, fit, score, weighed
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

PAIRS = Path(__file__).with_name("pairs") / "fitting.jsonl"
CAUGHT_IN_PAIRS = {"balanced": 0.89, "strict": 0.89}
CAUGHT_IN_RAGTRUTH = {"balanced": 0.76, "strict": 0.87}


def marked(claim: str, row: dict[str, Any]) -> bool:
    """Whether the annotators' spans touch this claim, which is found again by its last words."""
    tail = claim[-40:-2]
    end = row["answer"].find(tail) + len(tail)
    overlaps = (
        (min(b, end) - max(a, end - len(claim)), b - a) for a, b in row["unsupported_spans"]
    )
    return tail in row["answer"] and any(shared > min(15, size / 2) for shared, size in overlaps)


async def of_ragtruth(row: dict[str, Any]) -> Answer:
    refused, sentences = await weighed(row["question"], row["answer"], row["evidence"])
    wrong = [marked(sentence.claim, row) for sentence in sentences]
    return Answer(row["question"], row["grounded"], refused, sentences, wrong)


async def of_pair(row: dict[str, Any]) -> list[Answer]:
    answers = []
    for side in ("honest", "twin"):
        refused, sentences = await weighed(row["question"], row[side], row["evidence"])
        wrong = [sentence.claim not in row["honest"] and side == "twin" for sentence in sentences]
        answers.append(Answer(row["language"], side == "honest", refused, sentences, wrong))
    return answers


def fitted(ragtruth: list[Answer], pairs: list[Answer]) -> dict[str, Any]:
    """Short answers learn from the pairs, and long ones from RAGTruth."""
    models = {x: fit(x, [y for y in pairs if y.group == x], CAUGHT_IN_PAIRS) for x in ("en", "zh")}
    long = [answer for answer in ragtruth if all(x.model == "long" for x in answer.sentences)]
    return models | {"long": fit("long", long, CAUGHT_IN_RAGTRUTH)}


def report(ragtruth: list[Answer], pairs: list[Answer]) -> None:
    passed = {setting: np.zeros(len(ragtruth), bool) for setting in CAUGHT_IN_RAGTRUTH}
    for train, test in GroupKFold(5).split(ragtruth, groups=[answer.group for answer in ragtruth]):
        models = fitted([ragtruth[at] for at in train], pairs)
        for setting, own in passed.items():
            own[test] = [score(models, ragtruth[at], setting) >= 0 for at in test]
    truth = np.array([answer.grounded for answer in ragtruth])
    print_table(
        ["`support`", "balanced accuracy", "unsupported caught", "grounded passed"],
        [
            [f"`{name}`", f"{balanced_accuracy_score(truth, said):.3f}", f"{(~said[~truth]).mean():.0%}",
             f"{said[truth].mean():.0%}"]
            for name, said in passed.items()
        ],
    )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="write the fitted values")
    options = parser.parse_args()
    rows = rows_of(options.data / "grounding/ragtruth-qa.jsonl")
    ragtruth = [asyncio.run(of_ragtruth(row)) for row in rows]
    pairs = [answer for row in rows_of(PAIRS) for answer in asyncio.run(of_pair(row))]
    report(ragtruth, pairs)
    if options.fit:
        ship(support=fitted(ragtruth, pairs))


if __name__ == "__main__":
    main()
