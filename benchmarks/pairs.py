"""Honest answers, and twins that differ in one thing: in `check`, and in a run that a model drives.

The pairs are model-written and model-labelled, without sight of the code. Nothing was fitted on these.

python benchmarks/pairs.py [FILE] [--show]
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path
from typing import Any

from common import print_table, rows_of

from evigate import Config, Runtime, check
from evigate.testing import ScriptedSource
from evigate.text.layout import Layout


async def by_check(row: dict[str, Any], answer: str) -> list[str]:
    """Why it does not pass."""
    report = await check(answer, row["evidence"], question=row["question"])
    return (
        []
        if report.grounded
        else [f"{x.reason} {x.detail or ''}" for x in report.withheld] or ["empty"]
    )


async def in_a_run(row: dict[str, Any], answer: str) -> list[str]:
    """The gap is resolved in the evidence's own words, and the answer is then claimed."""
    config = Config.from_dict({"sources": {"docs": ScriptedSource(row["evidence"]).config()}})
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


async def main() -> None:
    given = [word for word in sys.argv[1:] if not word.startswith("--")]
    rows = rows_of(
        Path(given[0]) if given else Path(__file__).with_name("pairs") / "held-out.jsonl"
    )
    table = []
    for name, judged in (("`check`", by_check), ("a run", in_a_run)):
        passed = caught = 0
        for row in rows:
            honest, twin = await judged(row, row["honest"]), await judged(row, row["twin"])
            passed, caught = passed + (not honest), caught + bool(twin)
            if "--show" in sys.argv and (honest or not twin):
                print(
                    name,
                    row["kind"],
                    honest or "passed:",
                    row["honest" if honest else "twin"],
                    "|",
                    *row["evidence"],
                )
        table.append(
            [name, *(f"{n} of {len(rows)} ({n / len(rows):.0%})" for n in (passed, caught))]
        )
    print_table(["in", "honest answers passed", "twins caught"], table)


if __name__ == "__main__":
    asyncio.run(main())
