"""Golden runs of the current kernel. If one replays otherwise, raise KERNEL_VERSION.

`python tests/release/test_kernel.py` then records the runs of the new version.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from evigate.kernel.decide import KERNEL_VERSION

HERE = Path(__file__).parent.absolute()
CURRENT = HERE / f"kernel-{KERNEL_VERSION}.sqlite"
CLINIC = ["--config", "examples/clinic/evigate.toml"]
SESSIONS = [
    ["ask", "How much can I spend on a hotel?", "--docs", "examples/handbook", "--conversation", "a"],
    ["ask", "And meals?", "--docs", "examples/handbook", "--conversation", "a"],
    ["ask", "How long is a sabbatical?", "--docs", "examples/handbook"],
    ["ask", "远程办公每周最多几天？", "--docs", "examples/handbook"],
    ["ask", "How often should I do the pendulum exercise?", *CLINIC],
    *(["resume", "last", "--answer", reply] for reply in ("asdf", "no", "Gentle exercise is fine.")),
    ["ask", "My fingers have gone numb.", *CLINIC],
    ["check", "Hotels cost up to 180 euros a night. Meals cost up to 45 euros a week. I have booked one.",
     "--evidence", "examples/handbook/expenses.txt"],
]  # fmt: skip


@pytest.mark.parametrize(
    "file", sorted({CURRENT, *HERE.glob("kernel-*.sqlite")}), ids=lambda x: x.stem
)
def test_golden_runs_replay(cli, file):
    shutil.copy(file, "runs.db")
    found = cli("replay", "--store", "runs.db", "--json").json()
    assert found["matches"] and found["runs"] >= 6
    assert file != CURRENT or "rules_changed" not in found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="golden-") as folder:
        shutil.copytree(HERE.parent.parent / "examples", Path(folder, "examples"))
        os.chdir(folder)
        for session in SESSIONS:
            subprocess.run(
                [sys.executable, "-m", "evigate", *session, "--store", "runs.db"],
                stdin=subprocess.DEVNULL,
            )
        CURRENT.unlink(missing_ok=True)
        with closing(sqlite3.connect("runs.db")) as database:
            database.execute("VACUUM INTO ?", [str(CURRENT)])
