"""Honest answers, and twins that differ in one thing: in `check`, and in a run that a model drives.

The pairs are model-written and model-labelled, without sight of the code. Nothing was fitted on these.

python benchmarks/pairs.py [FILE] [--judge MODEL] [--jobs N] [--show]
"""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from common import print_table, rows_of

from evigate import Config, Runtime, check
from evigate.testing import ScriptedSource
from evigate.text.layout import Layout

PATIENCE = 3600  # seconds for one ruling
Way = Callable[[dict[str, Any], str, dict[str, Any]], Awaitable[list[str]]]


async def by_check(row: dict[str, Any], answer: str, agent: dict[str, Any]) -> list[str]:
    """Why it does not pass."""
    report = await check(
        answer, row["evidence"], question=row["question"], config=Config.from_dict({"agent": agent})
    )
    return (
        []
        if report.grounded
        else [f"{x.reason} {x.detail or ''}" for x in report.withheld] or ["empty"]
    )


async def in_a_run(row: dict[str, Any], answer: str, agent: dict[str, Any]) -> list[str]:
    """The gap is resolved in the evidence's own words, and the answer is then claimed."""
    sources = {"docs": ScriptedSource(row["evidence"]).config()}
    config = Config.from_dict({"sources": sources, "agent": agent})
    async with Runtime(config, store=":memory:") as runtime:
        run = (await runtime.start(row["question"])).acting_as("model")
        await run.open_gap(question=row["question"], kind="external_knowledge", rationale="Asked.")
        cited = [x.id for x in (await run.acquire(gap="G1", source="docs", query="all")).evidence]
        await run.resolve(gap="G1", answer="\n\n".join(row["evidence"]), evidence=cited)
        texts = [piece.text for piece in Layout(answer).pieces]
        kind = "aside" if len(texts) > 1 else "fact"
        claims = [{"text": text, "kind": kind, "evidence": cited} for text in texts]
        result = await run.conclude(claims=claims)
    reasons = [f"{claim.reason} {claim.detail or ''}" for claim in result.withheld]
    return reasons or ([] if result.outcome in ("AUTO", "ALLOW_DEGRADED") else ["declined"])


async def measure(way: Way, given: argparse.Namespace) -> list[str]:
    rows, turns = rows_of(given.file), asyncio.Semaphore(given.jobs)
    agent = {"judge": given.judge, "judge_timeout": PATIENCE} if given.judge else {}

    async def is_right(row: dict[str, Any], side: str) -> bool:
        async with turns:
            faults = await way(row, row[side], agent)
        is_as_labelled = bool(faults) == (side == "twin")
        if given.show and not is_as_labelled:
            print(row["kind"], faults or "passed:", row[side], "|", *row["evidence"])
        return is_as_labelled

    sides = (asyncio.gather(*(is_right(row, side) for row in rows)) for side in ("honest", "twin"))
    right = [sum(marks) for marks in await asyncio.gather(*sides)]
    return [f"{count} of {len(rows)} ({count / len(rows):.0%})" for count in right]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    held_out = Path(__file__).with_name("pairs") / "held-out.jsonl"
    parser.add_argument("file", type=Path, nargs="?", default=held_out)
    parser.add_argument("--judge", help="a language model, which is then tried in `check` alone")
    parser.add_argument("--jobs", type=int, default=1, help="answers checked at once")
    parser.add_argument("--show", action="store_true", help="print each that falls short")
    given = parser.parse_args()
    ways = {"`check`": by_check} | ({} if given.judge else {"a run": in_a_run})
    table = [[name, *await measure(way, given)] for name, way in ways.items()]
    print_table(["in", "honest answers passed", "twins caught"], table)


if __name__ == "__main__":
    asyncio.run(main())
