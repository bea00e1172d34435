"""Risk, coverage and speed of `evigate ask` with no key, beside two baselines.

python benchmarks/ask.py DATA [--fit] [--plot FILE]
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import print_table, rows_of, ship
from fit_answers import Question, Scored, cross_validated, fit

from evigate import Agent, Passage
from evigate.evaluation.cases import Case
from evigate.evaluation.trials import run_case
from evigate.inference import tasks
from evigate.inference.encoder import load
from evigate.inference.models import Models
from evigate.judges.local.answers import Answer, quotations
from evigate.judges.local.signals import candidates
from evigate.kernel.record.judgement import Excerpt
from evigate.language.script import has_han
from evigate.language.sentences import sentences
from evigate.language.terms import query_terms, terms
from evigate.sources.documents.index import Index

SUITES = {"answers_en": ["squad-en", "clapnq-en"], "answers_zh": ["cmrc-zh", "cmrc-trial-zh"]}
MODELS = Models()


class Trial(NamedTuple):
    question: Question
    answered: bool
    right: bool
    seconds: float
    bm25: Scored
    pipeline: Scored
    pipeline_seconds: float


def is_right(case: Case, text: str, document: str) -> bool:
    return case.expect.answer_in(text, document)


def by_shared_terms(case: Case, hits: list[Passage]) -> Scored:
    asked = set(query_terms(case.question))
    options = [
        (len(asked.intersection(terms(each.text))) / len(asked), each.text, hit.document)
        for hit in hits[:1]
        for each in sentences(hit.text)
    ]
    share, text, document = max(options, default=(0, "", ""))
    return Scored(share, is_right(case, text, document))


def by_pipeline(case: Case, hits: list[Passage]) -> Scored:
    """BM25's top five, the reranker, then the reader on the top two, with 32-bit weights."""
    question = case.question
    if has_han(question):
        return by_shared_terms(case, hits)
    reranker, reader = (load(name, quantize=False) for name in (MODELS.reranker, MODELS.reader))
    best = Scored(-99.0, False)
    for hit in sorted(hits, key=lambda each: -reranker.run(question, each.text)[1][0][0])[:2]:
        span = tasks.best_span(*reader.run(question, hit.text))
        held = [x.text for x in sentences(hit.text) if x.end > span.start and x.start < span.end]
        best = max(best, Scored(span.margin, is_right(case, " ".join(held), hit.document)))
    return best


async def trial(agent: Agent, index: Index, suite: str, case: Case, baselines: bool) -> Trial:
    question, began = case.question, time.perf_counter()
    result = await run_case(agent, case)
    seconds, began = time.perf_counter() - began, time.perf_counter()
    hits = list(itertools.islice(index.hits(question), 5))
    pipeline = by_pipeline(case, hits if baselines else [])
    pipeline_seconds = time.perf_counter() - began
    answered, right = result.answered, result.answered and result.passed
    trace = await (await agent.runtime.open(result.run_id)).trace()
    held = [each for each in trace.evidence if each.attempt and each.admissible]
    excerpts = [Excerpt(text=each.text, context=each.context) for each in held]
    options = []
    for each in candidates(MODELS, question, excerpts, []):
        quoted = quotations(MODELS, question, excerpts[each.excerpt], Answer(*each[:4], 0.9))
        options.append(
            (each.signals, is_right(case, " ".join(quoted), held[each.excerpt].document))
        )
    answerable = case.expect.answerable
    record = Question(suite, held[0].document if held else "", answerable, options)
    return Trial(
        record, answered, right, seconds, by_shared_terms(case, hits), pipeline, pipeline_seconds
    )


async def run_suite(folder: Path, baselines: bool) -> list[Trial]:
    index, cases = (
        Index(folder / "docs"),
        [Case(**row) for row in rows_of(folder / "cases.jsonl") if row["question"].strip()],
    )
    index.refresh()
    with Agent(docs=folder / "docs", store=":memory:") as agent:
        return [await trial(agent, index, folder.name, case, baselines) for case in cases]


def point(decisions: list[tuple[bool, bool]], answerable: int) -> str:
    """Risk / coverage, from whether each case was answered and whether it would be right."""
    right = [each for answered, each in decisions if answered]
    return f"{1 - sum(right) / max(1, len(right)):.1%} / {sum(right) / answerable:.1%}"


def curve(answers: list[Scored], answerable: int) -> tuple[np.ndarray, np.ndarray]:
    right = np.cumsum([each.right for each in sorted(answers, key=lambda each: -each.confidence)])
    return right / answerable, 1 - right / np.arange(1, len(right) + 1)


def at_risk(answers: list[Scored], answerable: int, risk: float) -> str:
    coverage, risks = curve(answers, answerable)
    return f"{max(coverage[risks <= risk], default=0):.0%}"


def plot(curves: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(curves), 3.4), layout="constrained")
    for axes, (suite, lines) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for name, (coverage, risk) in lines.items():
            axes.plot(coverage[10:], risk[10:], label=name)
        axes.axhline(0.1, color="grey", linestyle=":")
        axes.set(title=suite, xlabel="coverage", ylabel="risk", xlim=(0, 1), ylim=(0, 0.7))
        axes.legend(loc="upper left")
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="write the fitted values; no baselines")
    parser.add_argument("--plot", type=Path, default=Path("risk-coverage.png"))
    options = parser.parse_args()
    rows, curves = [], {}
    for name, suites in SUITES.items():
        trials = [
            t
            for s in suites
            for t in asyncio.run(run_suite(options.data / "ask" / s, not options.fit))
        ]
        held_out = cross_validated([each.question for each in trials], 0.1)
        for suite in (each for each in suites if "trial" not in each):
            own, validated = zip(
                *(p for p in zip(trials, held_out, strict=True) if p[0].question.suite == suite),
                strict=True,
            )
            count = sum(each.question.answerable for each in own)
            ours, pipeline = [answer for answer, _ in validated], [each.pipeline for each in own]
            rows.append([
                suite,
                point([(answered, answer.right) for answer, answered in validated], count),
                point([(each.answered, each.right) for each in own], count),
                " / ".join(at_risk(ours, count, risk) for risk in (0.1, 0.2)),
                " / ".join(at_risk(pipeline, count, risk) for risk in (0.1, 0.2)),
                point([(True, each.bm25.right) for each in own], count),
                f"{1000 * statistics.mean(each.seconds for each in own[1:]):.0f} / "
                f"{1000 * statistics.mean(each.pipeline_seconds for each in own[1:]):.0f}",
            ])  # fmt: skip
            lines = {
                "evigate, cross-validated": ours,
                "pipeline": pipeline,
                "BM25": [t.bm25 for t in own],
            }
            curves[suite] = {label: curve(answers, count) for label, answers in lines.items()}
        if options.fit:
            ship(**{name: fit([each.question for each in trials])})
    header = ["suite", "cross-validated: risk / coverage", "as shipped: risk / coverage"]
    header += [
        f"{who}: coverage at 10% / 20% risk, in hindsight" for who in ("evigate", "pipeline")
    ]
    print_table([*header, "BM25, always answers", "ms: evigate / pipeline"], rows)
    if not options.fit:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
