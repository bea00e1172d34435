"""Risk, coverage and calls of `evigate ask` with a language model as judge, on 120 everyday questions.

python benchmarks/picks.py DATA MODEL [--show]
"""

from __future__ import annotations

import argparse
import asyncio
import random
from pathlib import Path
from typing import NamedTuple

from common import PATIENT, print_table, rows_of
from fit_answers import EVERYDAY

from evigate import Agent, Config, Result
from evigate.evaluation.cases import ANSWERED, Case

EACH = 20  # questions of a suite


class Answer(NamedTuple):
    case: Case
    result: Result

    @property
    def is_given(self) -> bool:
        return self.result.outcome in ANSWERED

    @property
    def is_as_expected(self) -> bool:
        return not any(self.case.expect.unmet(self.result))


async def answers_in(folder: Path, model: str) -> list[Answer]:
    cases = [Case(**row) for row in random.Random(0).sample(rows_of(folder / "cases.jsonl"), EACH)]
    config = Config.from_dict(PATIENT)
    with Agent(config, docs=folder / "docs", judge=model, store=":memory:") as agent:
        agent.runtime.engine.patient = True  # it waits for the vectors
        results = await asyncio.gather(
            *(agent.ask(case.question, history=case.history) for case in cases)
        )
    return list(map(Answer, cases, results))


def figures(answers: list[Answer]) -> list[object]:
    given = [answer for answer in answers if answer.is_given]
    right = sum(answer.is_as_expected for answer in given)
    answerable = sum(answer.case.expect.answerable for answer in answers)
    calls = sum(answer.result.usage.judge_calls for answer in answers) / len(answers)
    tokens = sum(answer.result.usage.tokens for answer in answers) / len(answers)
    wrong = f"{len(given) - right} of {len(given)}"
    return [len(answers), wrong, f"{right} of {answerable}", f"{calls:.2f}", f"{tokens:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--show", action="store_true", help="print what was not as expected")
    options = parser.parse_args()
    groups = {
        language: [
            answer
            for suite in suites
            for answer in asyncio.run(answers_in(options.data / "ask" / suite, options.model))
        ]
        for language, suites in EVERYDAY.items()
    }
    groups["all"] = [answer for answers in groups.values() for answer in answers]
    for answer in groups["all"] if options.show else ():
        if not answer.is_as_expected:
            print(f"--- {answer.case.question}\n{answer.case.expect!r}\n{answer.result.text}\n")
    rows = [[name, *figures(answers)] for name, answers in groups.items()]
    print_table(["", "questions", "wrong", "answered rightly", "calls", "tokens"], rows)


if __name__ == "__main__":
    main()
