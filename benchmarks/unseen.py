"""Risk, coverage and conflicts of `evigate ask` with no key, on suites that nothing was fitted on.

python benchmarks/unseen.py DATA [--show]
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

from common import print_table, rows_of

from evigate import Agent
from evigate.evaluation.cases import Case
from evigate.evaluation.trials import Trial, run_case

SUITES = Path(__file__).with_name("unseen")


async def trials_of(cases: Path, docs: Path) -> list[Trial]:
    with Agent(docs=docs, store=":memory:") as agent:
        return [await run_case(agent, Case(**row)) for row in rows_of(cases)]


def figures(trials: list[Trial]) -> list[object]:
    answered = [trial for trial in trials if trial.answered]
    answerable = [trial for trial in trials if trial.answerable]
    wrong = sum(trial.wrong for trial in answered)
    coverage = (len(answered) - wrong) / len(answerable)
    shown = sum(trial.shown for trial in answerable) / len(answerable)
    conflicts = sum(
        "Sources disagree" in trial.text or "资料不一致" in trial.text for trial in trials
    )
    return [
        len(trials),
        f"{wrong} of {len(answered)}",
        f"{coverage:.0%}",
        f"{shown:.0%}",
        conflicts,
    ]


def main() -> None:
    rows = []
    for cases in sorted(SUITES.glob("*/*.jsonl")):
        docs = (
            Path(sys.argv[1], "bank") if cases.parent.name == "bank-en" else cases.parent / "docs"
        )
        trials = asyncio.run(trials_of(cases, docs))
        rows.append([f"{cases.parent.name}, {cases.stem}", *figures(trials)])
        for trial in (trial for trial in trials if trial.wrong and "--show" in sys.argv):
            print(f"--- {trial.question}\n{trial.problems}\n{trial.text}\n")
    print_table(["", "questions", "wrong", "coverage", "shown", "conflicts"], rows)


if __name__ == "__main__":
    main()
