"""Log parsing against a reference, anomaly windows, and the speed of a search of 1 GB.

python benchmarks/ops.py DATA [--gigabytes 1]
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, date, datetime
from pathlib import Path

from common import print_table
from dateutil import parser as dates

from evigate.sources.logs.first_line import parse
from evigate.sources.metrics.files import read_series
from evigate.sources.metrics.series import outlying
from evigate.sources.stamps import Clock
from evigate.sources.window import Window

SEARCH = """
import asyncio, sys, time
from evigate import Config, Runtime
async def main():
    config = Config.from_dict({"agent": {"judge": "quote"}}).extended(logs=sys.argv[1])
    async with Runtime(config, store=":memory:") as runtime:
        run = await runtime.start("What is wrong?")
        gap = await run.open_gap(question="What is wrong?", kind="system_state")
        began = time.perf_counter()
        attempt = await run.acquire(gap=gap.id, source="logs", query=sys.argv[2])
        assert attempt.outcome in ("admitted", "no_result"), attempt
        print(time.perf_counter() - began)
asyncio.run(main())
"""


def clock() -> Clock:
    return Clock(UTC, date(2000, 12, 31), 2000, None)


def agreement(log: Path, reference: Path) -> list[object]:
    rows = list(csv.DictReader(reference.read_text(encoding="utf-8").splitlines()))
    times = levels = 0
    for row, line in zip(rows, log.read_text(encoding="utf-8").splitlines(), strict=True):
        written = " ".join(row.get(name, "") for name in ("Date", "Day", "Time"))
        due = dates.parse(written, default=datetime(2000, 1, 1), yearfirst=True)
        parsed = parse(line, clock())
        seconds = due.replace(tzinfo=UTC, microsecond=0).timestamp()
        times += bool(parsed.stamp and parsed.stamp.seconds == seconds)
        level = row.get("Level", "").lower()
        levels += parsed.level == {"warn": "warning", "fatal": "critical"}.get(level, level)
    by_level = f"{levels / len(rows):.1%}" if "Level" in rows[0] else "none given"
    return [log.stem, len(rows), f"{times / len(rows):.1%}", by_level]


def anomalies(ops: Path) -> list[object]:
    labels = json.loads((ops / "metrics-anomaly-windows.json").read_text())
    total = hit = other = flagged = outside = 0
    for name, spans in labels.items():
        (series,), _ = read_series(name, ops / "metrics" / name, clock())
        windows = [[datetime.fromisoformat(f"{t}Z").timestamp() for t in span] for span in spans]
        found = outlying(series, Window()) or []
        total += len(windows)
        hit += sum(any(s.start <= b and s.end >= a for s in found) for a, b in windows)
        other += sum(not any(s.start <= b and s.end >= a for a, b in windows) for s in found)
        rest = [t for t in series.times if not any(a <= t <= b for a, b in windows)]
        flagged += sum(any(s.start <= t <= s.end for s in found) for t in rest)
        outside += len(rest)
    return [f"{hit} of {total}", other, f"{flagged / outside:.1%}"]


def speed(file: Path, word: str) -> list[object]:
    began = time.perf_counter()
    lines = int(subprocess.run(["grep", "-ci", word, file], capture_output=True).stdout)
    grep = time.perf_counter() - began
    with subprocess.Popen(
        [sys.executable, "-c", SEARCH, file, word], stdout=subprocess.PIPE
    ) as child:
        seconds = float(child.stdout.read())
        peak = os.wait4(child.pid, 0)[2].ru_maxrss // 1024
    return [word, f"{lines:,}", f"{grep:.1f}", f"{seconds:.1f}", f"{seconds / grep:.1f}", peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--gigabytes", type=float, default=1)
    options = parser.parse_args()
    ops = options.data / "ops"
    logs = sorted((ops / "logs").glob("*.log"))
    rows = [agreement(log, ops / "logs-parsed" / f"{log.stem}.csv") for log in logs]
    print_table(["log", "lines", "times agree", "levels agree"], rows)
    print_table(
        ["labelled windows flagged", "other stretches", "other time flagged"], [anomalies(ops)]
    )
    with tempfile.TemporaryDirectory() as folder:
        file, piece = (
            Path(folder, "big.log"),
            b"".join(x.read_bytes().rstrip() + b"\n" for x in logs),
        )
        with file.open("wb") as big:
            big.writelines(piece for _ in range(round(options.gigabytes * 1e9 / len(piece))))
        rows = [speed(file, word) for word in ("unheardof", "exception", "error", "info")]
    print_table(["word", "lines", "grep, s", "evigate, s", "ratio", "peak MB"], rows)


if __name__ == "__main__":
    main()
