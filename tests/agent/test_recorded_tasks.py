"""Command sequences recorded from a model that knew only the MCP tools' descriptions."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support import ROOT

from evigate import Agent

TASKS = Path(__file__).with_name("recorded_tasks.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", TASKS, ids=[json.loads(x)["example"] for x in TASKS])
async def test_honest_work_is_delivered_whole(line, store, monkeypatch):
    task = json.loads(line)
    folder = Path(shutil.copytree(ROOT / "examples" / task["example"], "example")).absolute()
    monkeypatch.chdir(folder)
    where = {"config": "evigate.toml"} if Path("evigate.toml").exists() else {"docs": "."}
    tomorrow = datetime.now(ZoneInfo("Europe/Berlin")).date() + timedelta(days=1)
    with Agent(**where, store=store) as agent:
        run = await agent.runtime.start(task["question"])
        filled = line.replace("-TAG", f"-{run.id[-6:]}").replace("TOMORROW", str(tomorrow))
        for actor, name, arguments in json.loads(filled)["commands"]:
            if name != "result":  # an MCP tool that only reads
                await run.acting_as(actor).call(name, arguments)
        result = await run.result()
    assert result.withheld == []
    assert result.outcome in ("AUTO", "ALLOW_DEGRADED"), result.text
