"""A fitted decision on CLINC150, and how often a promised risk is exceeded.

python benchmarks/decisions.py DATA
"""

from __future__ import annotations

import asyncio
import sys
import time
from pathlib import Path

import numpy as np
from common import print_table, rows_of

from evigate.decisions import Classifier, Decision, assessment
from evigate.decisions.calibration import bounded

SPLITS = 500


async def milliseconds(decision: Decision, texts: list[str]) -> float:
    began = time.perf_counter()
    for text in texts:
        await decision.decide(text)
    return 1000 * (time.perf_counter() - began) / len(texts)


def main() -> None:
    folder = Path(sys.argv[1], "decisions", "clinc150")
    train, tuning, test = (
        [(row["text"], row["label"]) for row in rows_of(folder / f"{name}.jsonl")]
        for name in ("train", "calibration", "test")
    )
    began = time.perf_counter()
    decision = Decision(Classifier.fit(train)).calibrated(tuning)
    seconds = time.perf_counter() - began
    tried = assessment.try_all(decision, [assessment.Example(*row) for row in test])
    found = assessment.assess(decision, tried)
    print_table(*assessment.summary(found))
    print(f"calibration error on in-scope rows: {found.ece_in_scope:.3f}")
    each = asyncio.run(milliseconds(decision, [text for text, _ in test[:300]]))
    print(f"{seconds:.0f} s to fit and calibrate; {each:.1f} ms a decision")
    # The test rows stand for the population, so the true risk of each threshold is known.
    chances = np.array([each.choice.probability for each in tried])
    right = np.array([each.guessed_right for each in tried])
    random, risks, coverage = np.random.default_rng(0), [], []
    for _ in range(SPLITS):
        drawn = random.integers(len(right), size=2000)
        taken = chances >= bounded(chances[drawn], right[drawn], 0.02, 0.95)
        risks.append((~right[taken]).sum() / max(1, taken.sum()))
        coverage.append(taken.mean())
    over = sum(risk > 0.02 for risk in risks)
    print(f"2% risk at 95%: exceeded in {over} of {SPLITS} draws; coverage {np.mean(coverage):.0%}")


if __name__ == "__main__":
    main()
