"""Command sequences recorded from a model that knew only the MCP tools' descriptions."""

import json
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support import ROOT

from evigate import Agent

TASKS = Path(__file__).with_name("recorded_tasks.jsonl").read_text(encoding="utf-8").splitlines()


def with_todays_ids(arguments, passages, trace):
    """Passages that score alike change places from one processor to another."""

    def today(match):
        place, attempt = passages.get(match[1]), match[1].partition(".")[0]
        found = (
            each.id
            for each in trace.evidence
            if each.id.startswith(f"{attempt}.")
            and f"{each.locator.within(each.document)} › ".startswith(f"{place} › ")
        )
        return next(found) if place else f"{match[1]}-{trace.run_id[-6:]}"

    return re.sub(r"([A-Z][\d.]+)-TAG", today, arguments)


@pytest.mark.parametrize("line", TASKS, ids=[json.loads(x)["example"] for x in TASKS])
async def test_honest_work_is_delivered_whole(line, store, monkeypatch):
    task = json.loads(line)
    folder = Path(shutil.copytree(ROOT / "examples" / task["example"], "example")).absolute()
    monkeypatch.chdir(folder)
    where = {"config": "evigate.toml"} if Path("evigate.toml").exists() else {"docs": "."}
    tomorrow = datetime.now(ZoneInfo("Europe/Berlin")).date() + timedelta(days=1)
    with Agent(**where, store=store) as agent:
        run = await agent.runtime.start(task["question"])
        filled = line.replace("TOMORROW", str(tomorrow))
        for actor, name, arguments in json.loads(filled)["commands"]:
            if name != "result":  # an MCP tool that only reads
                cited = with_todays_ids(json.dumps(arguments), task["passages"], await run.trace())
                await run.acting_as(actor).call(name, json.loads(cited))
        result = await run.result()
    assert result.withheld == []
    assert result.outcome in ("AUTO", "ALLOW_DEGRADED"), result.text
