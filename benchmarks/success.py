"""Misses and false alarms of the detector of success wording.

The sentences are model-written and model-labelled, by a model that had not seen the detector.

python benchmarks/success.py
"""

from __future__ import annotations

from pathlib import Path

from common import print_table, rows_of

from evigate.language.success import claims_success


def main() -> None:
    every, table = rows_of(Path(__file__).with_name("success-sentences.jsonl")), []
    for language in ("en", "zh"):
        counts = []
        for label in (True, False):
            rows = [row for row in every if (row["language"], row["success"]) == (language, label)]
            counts.append(f"{sum(claims_success(r['text']) != label for r in rows)} of {len(rows)}")
        table.append([language, *counts])
    print_table(["language", "misses", "false alarms"], table)


if __name__ == "__main__":
    main()
