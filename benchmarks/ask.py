"""Risk, coverage and what is shown by `evigate ask` with no key, on everyday and quiz questions.

python benchmarks/ask.py DATA [--fit] [--plot FILE]
"""

from __future__ import annotations

import argparse
import asyncio
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import print_table, rows_of, ship
from fit_answers import EVERYDAY, RECIPES, Trial, fit, held_out

from evigate import Agent
from evigate.evaluation.cases import NEAREST, Case
from evigate.evaluation.trials import play
from evigate.evaluation.tuning import example_of

OTHERS = ["followups-en", "office-en", "office-zh", "clapnq-en", "squad-en", "cmrc-zh"]
EVERY = {"squad-en": 2, "cmrc-zh": 3}  # so that the whole takes under an hour on two cores
GROUPS = {"everyday, English": EVERYDAY["en"], "everyday, Chinese": EVERYDAY["zh"]}
GROUPS |= {suite: [suite] for suite in (*EVERYDAY["en"], *EVERYDAY["zh"], *OTHERS)}


class Mark(NamedTuple):
    trial: Trial
    margin: float  # of its probability over the threshold
    right: bool


async def trials_of(data: Path, suite: str) -> list[Trial]:
    own = Path(__file__).with_name("suites") / suite
    folder, trials = own if own.exists() else data / "ask" / suite, []
    rows = rows_of(folder / "cases.jsonl")[:: EVERY.get(suite, 1)]
    with Agent(docs=folder / "docs", store=":memory:") as agent:
        for case in (Case(**row) for row in rows if row["question"].strip()):
            state = (await play(agent, case)).journal.state
            picks = [pick for gap in state.gaps.values() for pick in gap.judged[-1:]]
            near = [
                state.evidence[x.weighed[n.excerpt]].passage for x in picks for n in x.near or ()
            ]
            shown = any(case.expect.answer_in(x.text, x.document) for x in near[:NEAREST])
            trials.append(Trial(suite, example_of(agent.config.models, state, case), shown))
    return trials


def figures(marks: list[Mark]) -> list[str]:
    answered = [mark.right for mark in marks if mark.margin >= 0]
    shown = sum(mark.right if mark.margin >= 0 else mark.trial.is_near for mark in marks)
    answerable = sum(mark.trial.example.case.expect.answerable for mark in marks)
    shares = (
        1 - sum(answered) / max(1, len(answered)),
        sum(answered) / answerable,
        shown / answerable,
    )
    return [str(len(marks)), *(f"{share:.0%}" for share in shares)]


def validated(trials: list[Trial], *, write: bool) -> list[Mark]:
    models = {pairing: fit(pairing, trials) for pairing in RECIPES}
    if write:
        ship(answers={pairing: model.model_dump(mode="json") for pairing, model in models.items()})
    found = {pairing: held_out(pairing, trials) for pairing in RECIPES}
    marks = []
    for at, trial in enumerate(trials):
        if pairing := trial.example.pairing:
            chance, right = found[pairing][at]
            marks.append(Mark(trial, chance - models[pairing].threshold(0.1), right))
        else:
            marks.append(Mark(trial, -1, False))
    return marks


def plot(groups: dict[str, list[Mark]], file: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure(figsize=(6, 4), layout="constrained")).subplots()
    for name, marks in groups.items():
        right = np.cumsum([mark.right for mark in sorted(marks, key=lambda mark: -mark.margin)])
        answerable = sum(mark.trial.example.case.expect.answerable for mark in marks)
        axes.plot(
            right[10:] / answerable, (1 - right / np.arange(1, len(right) + 1))[10:], label=name
        )
    axes.set(xlabel="coverage", ylabel="risk", xlim=(0, 1), ylim=(0, 0.6))
    axes.legend(loc="upper left")
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="write the fitted values")
    parser.add_argument("--plot", type=Path, help="draw risk against coverage")
    options = parser.parse_args()
    suites = [*EVERYDAY["en"], *EVERYDAY["zh"], *OTHERS]
    trials = [trial for suite in suites for trial in asyncio.run(trials_of(options.data, suite))]
    marks = validated(trials, write=options.fit)
    groups = {name: [x for x in marks if x.trial.suite in own] for name, own in GROUPS.items()}
    rows = [[name, *figures(own)] for name, own in groups.items()]
    print_table(["left out", "questions", "risk", "coverage", "shown"], rows)
    if options.plot:
        plot({name: own for name, own in groups.items() if name not in suites[:6]}, options.plot)


if __name__ == "__main__":
    main()
