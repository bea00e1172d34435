"""Indexing, search at scale, and a whole `ask` process. POSIX only, for its memory figure.

python benchmarks/speed.py DATA
"""

from __future__ import annotations

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evigate.sources.documents.index import Index

QUESTIONS = [
    "What is the maximum line length for code?",
    "How should constants be named?",
    "Why was print made a function?",
]


def indexed(folder: Path) -> tuple[Index, int, float]:
    index, began = Index(folder), time.perf_counter()
    return index, index.refresh().passages, time.perf_counter() - began


def search_seconds(index: Index, question: str) -> float:
    began = time.perf_counter()
    index.refresh()
    list(itertools.islice(index.hits(question), 8))
    return time.perf_counter() - began


def whole_process(question: str, docs: Path) -> tuple[float, float]:
    command = [
        sys.executable,
        "-m",
        "evigate",
        "ask",
        question,
        "--docs",
        docs,
        "--store",
        ":memory:",
    ]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main() -> None:
    data = Path(sys.argv[1])
    asked = {"When is hack week?": "ask/staff-en/docs", "试用期最长多久？": "ask/law-zh/docs"}
    for question, docs in asked.items():
        subprocess.run(
            [sys.executable, "-m", "evigate", "index", data / docs], capture_output=True, check=True
        )
        seconds, megabytes = zip(
            *[whole_process(question, data / docs) for _ in range(4)][1:], strict=True
        )
        print(
            f"a whole process over {docs}: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB"
        )
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EVIGATE_CACHE"] = scratch
        for copy in range(10):
            shutil.copytree(data / "peps", Path(scratch, "docs", str(copy)))
        _, few, once = indexed(data / "peps")
        index, many, tenfold = indexed(Path(scratch, "docs"))
        searches = [search_seconds(index, question) for question in QUESTIONS * 5]
        print(
            f"{few:,} passages index in {once:.1f} s, and {many:,} in {tenfold / once:.1f} times that"
        )
        median = statistics.median(searches) * 1000
        print(f"a search by words of {many:,} passages, with its look for changes: {median:.0f} ms")


if __name__ == "__main__":
    main()
