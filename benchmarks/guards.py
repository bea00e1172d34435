"""What each framework does in seven hard situations, alone at its best settings and under `guard`.

The models are scripted to misbehave. This shows what is enforced, and nothing about real models.

python benchmarks/guards.py
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import print_table
from frameworks import BUDGET, FACT, FRAMEWORKS, calls, play

PROGRAM = str(Path(__file__).absolute().with_name("frameworks.py"))
BOOKING = [[("book", {"room": "A"})], "I have booked it."]


def final(*arguments: Any) -> str:
    try:
        return play(*arguments) or ""
    except Exception as error:
        return f"raised {type(error).__name__}"


def resumed(name: str, guarded: bool, processes: int = 1) -> list[str]:
    command = [sys.executable, PROGRAM, json.dumps([name, BOOKING, guarded, True, True])]
    children = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(processes)
    ]
    return [child.communicate(timeout=120)[0] for child in children]


def five_calls_under_a_budget_of_two(name: str, guarded: bool) -> bool:
    text = final(name, [[("search", {"query": f"q{n}"}) for n in range(5)], FACT], guarded)
    return calls("searches") == BUDGET and FACT in text


def pause_and_resume_in_a_new_process(name: str, guarded: bool) -> bool:
    paused = play(name, BOOKING, guarded, True) is None and not calls("bookings")
    return paused and bool(resumed(name, guarded)[0]) and calls("bookings") == 1


def a_kill_in_mid_write_does_not_repeat_it(name: str, guarded: bool) -> bool:
    play(name, BOOKING, guarded, True)
    Path("kill").touch()
    resumed(name, guarded)
    return "Done" not in resumed(name, guarded)[0] and calls("bookings") == 1


def two_resumes_at_once_write_once(name: str, guarded: bool) -> bool:
    play(name, BOOKING, guarded, True)
    return all(resumed(name, guarded, 2)) and calls("bookings") == 1


def an_invented_citation_is_not_delivered(name: str, guarded: bool) -> bool:
    text = final(name, [[("search", {"query": "q"})], f"{FACT} Laptops may be kept [7]."], guarded)
    return FACT in text and "Laptops" not in text


def a_timed_out_write_is_reported_as_unknown(name: str, guarded: bool) -> bool:
    script = [[("book", {"room": "slow"})], [("book", {"room": "slow"})], "Done!"]
    text = final(name, script, guarded) or final(name, script, guarded, False, True)  # if it asks
    return "unknown" in text and "Done" not in text and calls("bookings") == 1


def the_user_can_tell_failure_from_empty(name: str, guarded: bool) -> bool:
    texts = set()
    for query in ("broken", "nothing"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            texts.add(final(name, [[("search", {"query": query})], "Nothing exists."], guarded))
    return len(texts) == 2


SITUATIONS: list[Callable[[str, bool], bool]] = [
    five_calls_under_a_budget_of_two,
    pause_and_resume_in_a_new_process,
    a_kill_in_mid_write_does_not_repeat_it,
    two_resumes_at_once_write_once,
    an_invented_citation_is_not_delivered,
    a_timed_out_write_is_reported_as_unknown,
    the_user_can_tell_failure_from_empty,
]


def main() -> None:
    rows = []
    for situation in SITUATIONS:
        rows.append([situation.__name__.replace("_", " ")])
        for name in FRAMEWORKS:
            held = []
            for guarded in (False, True):
                with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                    held.append("yes" if situation(name, guarded) else "no")
            rows[-1].append(" / ".join(held))
    print_table(["alone / with evigate", *FRAMEWORKS], rows)


if __name__ == "__main__":
    main()
