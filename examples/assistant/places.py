"""A follow-up keeps its place: closed decisions over an invented directory. No model is needed."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evigate.decisions import Bundle, Contract, Decision

PLACES = list(
    csv.DictReader(Path(__file__).with_name("places.csv").read_text("utf-8").splitlines())
)


def by_keyword(text: str, candidates: Mapping[str, str]) -> str | None:
    """The one candidate whose words the text holds. With none or several, it cannot tell."""
    said = text.lower()
    named = [n for n, words in candidates.items() if any(w in said for w in (words or n).split())]
    return named[0] if len(named) == 1 else None


STEP = Bundle(
    {
        "route": Decision(by_keyword, {"map": "near find somewhere", "calendar": "meeting"}),
        "near": Decision(by_keyword, sorted({place["near"] for place in PLACES})),
        "kind": Decision(by_keyword, {"library": "read book", "quiet café": "café coffee"}),
        "needs_tool": lambda values: values["route"] == "map",  # derived, so never asked
    }
)
CONTRACT = Contract({"route": "decision", "near": "decision", "needs_tool": "code"}, bundle=STEP)


def main() -> None:
    state: dict[str, Any] = {}
    for message in ("Somewhere to read near the temple?", "Find a quiet café for a chat."):
        state = STEP.decide_sync(message, previous=state).values
        found = [
            p["name"] for p in PLACES if (p["near"], p["kind"]) == (state["near"], state["kind"])
        ]
        print(f"{message} → {state['route']}, near the {state['near']}: {', '.join(found)}")


if __name__ == "__main__":
    main()
