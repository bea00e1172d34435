"""Ask a whole suite, delete its documents, and replay every run in a new process.

python benchmarks/replay.py DATA [SUITE]
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVIGATE = [sys.executable, "-m", "evigate"]


def main() -> None:
    suite = Path(sys.argv[1], "ask", *sys.argv[2:] or ["squad-en"])
    with tempfile.TemporaryDirectory() as folder:
        docs = shutil.copytree(suite / "docs", Path(folder, "docs"))
        store = ["--store", f"{folder}/runs.db", "--json"]
        subprocess.run(
            [*EVIGATE, "eval", suite / "cases.jsonl", "--docs", docs, *store], capture_output=True
        )
        shutil.rmtree(docs)
        began = time.perf_counter()
        found = json.loads(subprocess.run([*EVIGATE, "replay", *store], capture_output=True).stdout)
        rate = found["runs"] / (time.perf_counter() - began)
    print(
        f"{found['runs']} runs, {len(found['differences'])} differ, {rate:.0f} a second, start-up included"
    )


if __name__ == "__main__":
    main()
