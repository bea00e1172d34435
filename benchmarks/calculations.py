"""TAT-QA's derivations, run through `calculate` with their numbers spelled as they are.

python benchmarks/calculations.py DATA [--misses]
"""

from __future__ import annotations

import asyncio
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from common import rows_of

from evigate import Config, Refused, Run, Runtime
from evigate.testing import ScriptedSource

# A number with its currency, percent sign or scale. Brackets around one alone make it negative.
NUMBER = re.compile(
    r"\(\$? ?[\d,.]+%?\)|\$? ?\d[\d,]*(?:\.\d+)?(?: ?%| (?:thousand|million|billion))?"
)
SCALES = {"percent": 100, "thousand": 1e-3, "million": 1e-6, "billion": 1e-9}


async def bound(run: Run, value: str, table: str) -> dict[str, str] | None:
    """A table's heading may hold the percent sign or the scale that a derivation adds, or drops."""
    given = {"value": value, "evidence": table}
    for each in (given, given | {"unit": "%"}):
        try:
            await run.calculate(expression="x", inputs={"x": each})
        except Refused:
            continue
        return each
    return None


async def work_out(row: dict[str, Any], tally: Counter[str]) -> str | None:
    table = "\n\n".join(" | ".join(cells) for cells in row["table"])
    sources = {"report": ScriptedSource([table]).config()}
    config = {"agent": {"judge": "quote"}, "sources": sources, "budget": {"commands": 500}}
    async with Runtime(Config.from_dict(config), store=":memory:") as runtime:
        run = await runtime.start(row["question"])
        gap = await run.open_gap(question=row["question"], kind="external_knowledge")
        (evidence,) = (await run.acquire(gap=gap.id, source="report", query="table")).evidence
        inputs: dict[str, dict[str, str]] = {}

        def named(match: re.Match[str]) -> str:
            if re.fullmatch(r" ?(?:[1-5]|100)", match[0]):  # a count, or a conversion to percent
                return match[0]
            inputs[f"x{len(inputs)}"] = {"value": match[0].strip()}
            return f" x{len(inputs) - 1} "

        expression = NUMBER.sub(named, row["derivation"])
        for each in inputs.values():
            tally["operands"] += 1
            tally["bound"] += bool(await bound(run, each["value"], evidence.id))
            # Derivations put a currency sign on some amounts and not on others.
            each.update(value=each["value"].replace("$", ""), assumption="from the report")
        try:
            result = await run.calculate(expression=expression, inputs=inputs)
        except Refused as refusal:
            return str(refusal)
    value, answer = float(result.value or 0), float(row["answer"])
    readings = (value, value * SCALES.get(row["scale"], 1))
    return None if any(abs(each - answer) <= 0.0101 for each in readings) else f"gives {value:g}"


async def main() -> None:
    rows, tally = rows_of(Path(sys.argv[1]) / "calculations" / "tatqa.jsonl"), Counter[str]()
    misses = [(row, miss) for row in rows if (miss := await work_out(row, tally))]
    right = len(rows) - len(misses)
    print(f"{right} of {len(rows)} derivations give the answer ({right / len(rows):.1%})")
    print(f"{tally['bound']} of {tally['operands']} operands bind to their table")
    for row, miss in misses if "--misses" in sys.argv else ():
        print(f"{row['derivation']} = {row['answer']} {row['scale']}: {miss}")


if __name__ == "__main__":
    asyncio.run(main())
