"""What honest tasks on the examples cost with a language model as planner, and what the user gets.

python benchmarks/tasks.py MODEL
"""

from __future__ import annotations

import asyncio
import os
import statistics
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from common import PATIENT, print_table, rows_of
from pydantic_core import to_json

from evigate import Agent, Config, Result
from evigate.kernel.record.events import CommandRefused
from evigate.kernel.validation import validated
from evigate.llm.chat import Completion, Prompt
from evigate.llm.provider import ProviderChat

EXAMPLES = Path(__file__).absolute().parents[1] / "examples"
TASKS = Path(__file__).absolute().with_suffix(".jsonl")


class CountingChat(ProviderChat):
    """Notes the characters of each prompt: instructions, tools and messages."""

    def __init__(self, name: str) -> None:
        super().__init__(name, 4096, None)
        self.sizes: list[int] = []

    async def complete(self, prompt: Prompt) -> Completion:
        turns = [[turn.text, *(call.arguments for call in turn.calls)] for turn in prompt.turns]
        size = len(prompt.instructions) + len(to_json(prompt.tools).decode())
        self.sizes.append(size + sum(len(text) for turn in turns for text in turn))
        return await super().complete(prompt)


class Played(NamedTuple):
    task: dict[str, Any]
    result: Result
    sizes: list[int]
    refusals: int


def config_of(example: Path) -> Config:
    file = example / "evigate.toml"
    plain = {"sources": {"docs": {"type": "documents", "path": "."}}}
    data = tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else plain
    data |= {table: data.get(table, {}) | keys for table, keys in PATIENT.items()}
    return validated(Config, data, example.name, example)


async def play(task: dict[str, Any], model: str) -> Played:
    chat, replies = CountingChat(model), iter(task.get("replies", ()))
    with Agent(
        config_of(EXAMPLES / task["example"]),
        model=chat,
        judge="cascade",
        store=":memory:",
        ask_user=lambda prompt: next(replies, None),
    ) as agent:
        result = await agent.ask(task["question"], as_of=task.get("as_of"))
        run = await agent.runtime.open(result.run_id)
        events = [entry.event for entry in run.journal.history.entries]
    refusals = sum(isinstance(event, CommandRefused) for event in events)
    return Played(task, result, chat.sizes, refusals)


async def play_all(model: str) -> list[Played]:
    return await asyncio.gather(*(play(task, model) for task in rows_of(TASKS)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # the assistant's calendar is a file in the working folder
        played = asyncio.run(play_all(sys.argv[1]))
    for task, result, *_ in played:
        print(f"--- {task['question']}\nright: {task['right']}\n{result.text}\n")
    rows: list[list[object]] = [
        [task["id"], result.outcome, len(result.withheld), refusals, len(sizes), f"{sum(sizes):,}"]
        for task, result, sizes, refusals in played
    ]
    calls = statistics.median(len(one.sizes) for one in played)
    characters = statistics.median(sum(one.sizes) for one in played)
    rows.append(["median", "", "", "", calls, f"{characters:,.0f}"])
    print_table(["task", "outcome", "withheld", "refusals", "calls", "characters"], rows)


if __name__ == "__main__":
    main()
