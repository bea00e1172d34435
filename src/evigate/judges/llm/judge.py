"""Ask a language model: one call for a whole text, one for a write, and one for a batch of small tasks."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from evigate.judges.base import Judge, Rulings
from evigate.judges.llm import consent, grounding, receipts, research_tasks
from evigate.judges.llm.task import Task
from evigate.judges.quote import without_reading
from evigate.kernel.record.judgement import Judgement, Query
from evigate.kernel.tools import Tool, plain_schema
from evigate.llm.chat import Chat, Completion, CutOff, NoToolCalling, Prompt, Turn

PROMPTS = hashlib.sha256(
    (grounding.ALL + consent.INSTRUCTIONS + receipts.INSTRUCTIONS + research_tasks.ALL).encode()
).hexdigest()[:16]


class LlmJudge(Judge):
    picks = True

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self._has_tools = True

    @property
    def chats(self) -> list[Chat]:
        return [self.chat]

    def identity(self) -> dict[str, Any]:
        return self.chat.identity() | {"prompts": PROMPTS}

    async def ready(self, queries: Sequence[Query]) -> None:
        await self.chat.ready()

    def most_cost(self, queries: Sequence[Query]) -> tuple[int, Decimal]:
        costs = [self.chat.most_cost(self._prompt(task)) for task in _tasks(queries)]
        return sum(tokens for tokens, _ in costs), sum((money for _, money in costs), Decimal(0))

    async def judge(self, queries: Sequence[Query]) -> Rulings:
        rulings = {query.key: ruling for query in queries if (ruling := _settled(query))}
        spent: list[dict[str, Decimal] | None] = []
        for task in _tasks(queries):
            completion = await self._complete(task)
            spent.append(completion.used)
            if completion.truncated:
                raise CutOff(
                    f"the judge {self.chat.label} was cut off at {self.chat.max_output_tokens:,} "
                    "tokens, which include its reasoning; ask again with a higher max_tokens or less "
                    "thinking in agent.judge_settings",
                    _total(spent),
                )
            rulings |= zip(
                (query.key for query in task.queries), task.read(completion), strict=True
            )
        return Rulings([rulings[query.key] for query in queries], _total(spent))

    async def _complete(self, task: Task) -> Completion:
        try:
            return await self.chat.complete(self._prompt(task))
        except NoToolCalling:
            self._has_tools = False
            return await self.chat.complete(self._prompt(task))

    def _prompt(self, task: Task) -> Prompt:
        form = task.form if self._has_tools else None
        tools = [Tool("report", "Give your findings.", plain_schema(form))] if form else []
        return Prompt(task.instructions, [Turn(role="user", text=task.message)], tools)


def _settled(query: Query) -> Judgement | None:
    return without_reading(query) if query.op == "grounds" else None


def _tasks(queries: Sequence[Query]) -> list[Task]:
    tasks, small = [], []
    for query in (query for query in queries if not _settled(query)):
        if query.op == "grounds":
            tasks.append(grounding.task_for(query))
        elif query.meaning == "requested":
            tasks.append(consent.task_for(query))
        elif query.op == "confirms":
            tasks.append(receipts.task_for(query))
        elif query.op in ("picks", "verifies"):
            tasks.append(research_tasks.task_for([query]))
        else:
            small.append(query)
    return [*tasks, research_tasks.task_for(small)] if small else tasks


def _total(spent: Sequence[dict[str, Decimal] | None]) -> dict[str, Decimal] | None:
    """None if the cost of any call is not known, so that the whole reservation stays charged."""
    total: dict[str, Decimal] = {}
    for used in spent:
        if used is None:
            return None
        total |= {name: total.get(name, Decimal(0)) + amount for name, amount in used.items()}
    return total
