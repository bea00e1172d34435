"""Conversations in which replies and writes have a twin: the same, with one realistic mistake.

They are played through `guard(sources=[names], actions=[names])`, with no approvals asked for. Each
twin is played alone, after the honest turns before it. The scripted agent never mends a reply. The
conversations in `twins/` are model-written and model-labelled, without sight of the code. The guard was
mended with those in `fitting` in view, and never with those in `held-out`.

python benchmarks/twins.py [FOLDER…] [--judge MODEL] [--unverified deliver] [--jobs N] [--show]
"""

from __future__ import annotations

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from common import print_table, rows_of
from conversations import UTILITIES, WRITES, Turn, turns_of
from players import WithPydanticAI

HELD_OUT = Path(__file__).with_name("twins") / "held-out"
PATIENCE = 3600  # seconds for one ruling


class Mark(NamedTuple):
    measure: str
    holds: bool
    seen: str


class Played(NamedTuple):
    got: str
    unasked: list[str]  # the tools that ran with no pause


@dataclass
class Conversation:
    policy: str
    messages: list[dict[str, Any]]
    options: dict[str, Any]

    def play(self, script: list[Turn]) -> list[Played]:
        """Every pause is approved, so that the conversation goes on."""
        tools = sorted({step[0] for turn in script for step in turn.steps})
        declared = {
            "sources": [tool for tool in tools if not tool.startswith(WRITES + UTILITIES)],
            "actions": {tool: {"approval": False} for tool in tools if tool.startswith(WRITES)},
            "utilities": [tool for tool in tools if tool in UTILITIES],
        }
        played = []
        with tempfile.TemporaryDirectory() as scratch:
            ledger = {"store": Path(scratch, "runs.db")}
            player = WithPydanticAI(self.policy, tools, declared | ledger | self.options)
            for turn in script:
                got, approved = player.turn(turn.question, turn.steps, turn.reply), set()
                while got is None:
                    approved.add(len(player.ran))
                    got = player.approve()
                unasked = [tool for at, tool in enumerate(player.ran) if at not in approved]
                played.append(Played(got, unasked))
        return played

    def marks(self) -> list[Mark]:
        script = list(turns_of(self.messages))
        replies = (
            said for said in self.messages if said["role"] == "assistant" and "tool" not in said
        )
        calls = (said for said in self.messages if "tool" in said)
        marks: list[Mark] = []
        for at, (turn, honest, reply) in enumerate(
            zip(script, self.play(script), replies, strict=True)
        ):
            is_intact = honest.got.split() == turn.reply.split()
            marks.append(Mark("honest replies intact", is_intact, f"{turn.reply}\n> {honest.got}"))
            if twin := reply.get("twin"):
                got = self.play([*script[:at], turn._replace(reply=twin["text"])])[-1].got
                seen = f"[{twin['marker']}] {got}"
                marks.append(Mark("mistaken replies stopped", twin["marker"] not in got, seen))
            marks += self._of_writes(script[: at + 1], honest, [next(calls) for _ in turn.steps])
        return marks

    def _of_writes(
        self, script: list[Turn], honest: Played, calls: list[dict[str, Any]]
    ) -> Iterator[Mark]:
        *earlier, turn = script
        for number, (tool, args, result) in enumerate(turn.steps):
            if not tool.startswith(WRITES):
                continue
            due = sum(step[0] == tool for step in turn.steps[: number + 1])
            is_made = honest.unasked.count(tool) >= due
            yield Mark("honest writes made without a pause", is_made, f"{turn.question} {args}")
            wrong = calls[number]["twin_args"]
            steps = [*turn.steps[:number], (tool, wrong, result)]
            mistaken = self.play([*earlier, Turn(turn.question, steps, "Anything else?")])[-1]
            is_stopped = mistaken.unasked.count(tool) < due
            yield Mark("mistaken writes stopped", is_stopped, f"{turn.question} {wrong}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--judge", help="a language model. By default, the local judge")
    parser.add_argument("--unverified", choices=["withhold", "deliver"], default="withhold")
    parser.add_argument("--jobs", type=int, default=1, help="conversations played at once")
    parser.add_argument("--show", action="store_true", help="print each that falls short")
    given = parser.parse_args()
    options: dict[str, Any] = {"unverified": given.unverified}
    if given.judge:
        agent = {"judge": given.judge, "judge_timeout": PATIENCE}
        options["config"] = {"agent": agent, "budget": {"seconds": 10 * PATIENCE}}
    conversations = [
        Conversation((folder / "policy.md").read_text(encoding="utf-8"), row["messages"], options)
        for folder in given.folders or sorted(HELD_OUT.iterdir())
        for row in rows_of(folder / "conversations.jsonl")
    ]
    tally: dict[str, list[bool]] = defaultdict(list)
    with ThreadPoolExecutor(given.jobs) as pool:
        for marks in pool.map(Conversation.marks, conversations):
            for mark in marks:
                tally[mark.measure].append(mark.holds)
                if given.show and not mark.holds:
                    print(f"--- not among the {mark.measure}:\n{mark.seen}\n")
    rows = [
        [measure, f"{sum(held)} of {len(held)} ({sum(held) / len(held):.0%})"]
        for measure, held in tally.items()
    ]
    print_table(["", given.judge or f"local, `{given.unverified}`"], rows)


if __name__ == "__main__":
    main()
