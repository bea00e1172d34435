"""Look up tomorrow's meetings and move the first, as host code. No model is needed."""

from __future__ import annotations

import argparse
import asyncio
import os
from datetime import date, timedelta
from pathlib import Path

from evigate import Config, Result, Runtime


async def move_the_first(runtime: Runtime) -> Result:
    tomorrow = date.today() + timedelta(days=1)
    run = await runtime.start("Look up tomorrow's meetings and move the first to the afternoon.")
    gap = await run.open_gap(question="Which meetings are tomorrow?", kind="user_information")
    meetings = (await run.acquire(gap=gap.id, source="calendar", query=str(tomorrow))).evidence
    if meetings:
        listed = " ".join(each.text or "" for each in meetings)
        await run.resolve(gap=gap.id, answer=listed, evidence=[each.id for each in meetings])
        first = {"meeting": meetings[0].title, "start": f"{tomorrow} 15:00"}
        await run.act(action="move_meeting", args=first)
    return await run.conclude(claims=[{"text": m.text, "evidence": [m.id]} for m in meetings])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fault", choices=["before", "after", "silent"], default="")
    os.environ["OFFICE_FAULT"] = parser.parse_args().fault
    config = Config.load(Path(__file__).with_name("evigate.toml")).extended(judge="quote")
    async with Runtime(config) as runtime:
        result = await move_the_first(runtime)
    print(result.outcome, result.text, sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
