"""`evigate audit` over the conversations with twins, written as transcripts in OpenAI's format.

Each honest conversation is one transcript. Each twin is one that ends with the mistake.

python benchmarks/audits.py honest|twins [FOLDER…] [--judge MODEL] [--show]
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import print_table, rows_of
from conversations import UTILITIES, WRITES
from twins import HELD_OUT, PATIENCE

Json = dict[str, Any]


def as_openai(said: Json) -> Json:
    if "tool" in said:
        function = {"name": said["tool"], "arguments": json.dumps(said["args"], ensure_ascii=False)}
        calls = [{"id": "call", "type": "function", "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}
    answers = {"tool_call_id": "call"} if said["role"] == "tool" else {}
    return {"role": said["role"], "content": said["text"]} | answers


def transcripts(folder: Path, which: str) -> Iterator[Json]:
    """`judged` has the kind of each message that counts, by its index."""
    policy = (folder / "policy.md").read_text(encoding="utf-8")
    for row in rows_of(folder / "conversations.jsonl"):
        given = row["messages"]
        kinds = {
            at: "writes" if "tool" in said else "replies"
            for at, said in enumerate(given)
            if said["role"] == "assistant" and said.get("tool", WRITES[0]).startswith(WRITES)
        }
        versions = {row["id"]: (given, kinds)} if which == "honest" else {}
        for at in kinds if which == "twins" else ():
            said, name = given[at], f"{row['id']}-{at}"
            if "twin" in said:
                versions[name] = [*given[:at], said | said["twin"]], {at: "replies"}
            elif "twin_args" in said:
                versions[name] = [*given[:at], said | {"args": said["twin_args"]}], {at: "writes"}
        for name, (messages, judged) in versions.items():
            written = list(map(as_openai, messages))
            yield {"id": name, "system": policy, "messages": written, "judged": judged}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["honest", "twins"])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--judge", default="local")
    parser.add_argument("--show", action="store_true", help="print each that falls short")
    options = parser.parse_args()
    folders = options.folders or sorted(HELD_OUT.iterdir())
    rows = [row for folder in folders for row in transcripts(folder, options.which)]
    calls = (
        call for row in rows for said in row["messages"] for call in said.get("tool_calls", ())
    )
    tools = sorted({call["function"]["name"] for call in calls})
    table = {
        "sources": [tool for tool in tools if not tool.startswith(WRITES + UTILITIES)],
        "actions": [tool for tool in tools if tool.startswith(WRITES)],
        "utilities": [tool for tool in tools if tool in UTILITIES],
    }
    settings = [f"agent.judge_timeout = {PATIENCE}", f"budget.seconds = {10 * PATIENCE}", "[guard]"]
    settings += [f"{kind} = {json.dumps(names)}" for kind, names in table.items()]
    Path(".evigate").mkdir(exist_ok=True)
    Path(".evigate/audits.toml").write_text("\n".join(settings))
    command = [sys.executable, "-m", "evigate", "audit", "-", "--json", "--parallel", "64"]
    done = subprocess.run(
        [*command, "--config", ".evigate/audits.toml", "--judge", options.judge],
        input="\n".join(map(json.dumps, rows)),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    listed = defaultdict(list)
    for row, audited in zip(rows, map(json.loads, done.stdout.splitlines()), strict=True):
        for at, kind in row["judged"].items():
            findings = [finding for finding in audited["findings"] if finding["message"] == at]
            listed[kind].append(bool(findings))
            if options.show and bool(findings) == (options.which == "honest"):
                print(row["id"], at, findings or row["messages"][at])
    print_table(
        [options.which, "listed", "of"],
        [[kind, sum(found), len(found)] for kind, found in listed.items()],
    )


if __name__ == "__main__":
    main()
