import json

import pytest
from support import HANDBOOK, one_clear_line, write

from evigate import check_sync

EVIDENCE = [
    "The fund charges 0.30% a year. Early sales are not allowed.",
    {
        "text": "The minimum purchase is 1,000 dollars. It has three share classes.",
        "document": "terms.md",
    },
    "本基金的认购上限为10万元。孕妇禁止参加线下活动。",
]


@pytest.mark.parametrize(
    ("answer", "document"),
    [
        (
            "Based on passage 1, the fund's yearly charge is 0.3% [1]. I hope this helps!",
            "passage 1",
        ),
        ("You need at least $1000 to buy.", "terms.md"),
        ("There are 3 share classes.", "terms.md"),
        ("认购上限是100,000元。", "passage 3"),
    ],
)
def test_a_supported_claim_names_its_passage(answer, document):
    report = check_sync(answer, EVIDENCE)
    assert report.grounded and [each.document for each in report.citations] == [document]


@pytest.mark.parametrize(
    "answer",
    [
        "The fund charges 3% a year.",
        "Early sales are allowed.",
        "The fund cures cancer.",
        "The manager, Jane Doe, won several industry awards for her ethical investing strategy.",
        "孕妇可以参加线下活动。",
        "Take 800 mg as follows:",
        "I hope this helps!",
    ],
)
def test_an_unsupported_answer_is_not_grounded(answer):
    assert not check_sync(answer, EVIDENCE).grounded


def test_the_command(cli):
    answer = "The notice period is thirty days. Laptops may be kept for 2 years."
    rows = [
        {
            "id": 7,
            "question": "?",
            "answer": answer,
            "evidence": [(HANDBOOK / "leaving.md").read_text()],
        }
    ]
    write("rows.jsonl", json.dumps(rows[0]))
    row = cli("check", "--batch", "rows.jsonl", "--json").json()
    shown = cli("check", answer, "--evidence", HANDBOOK / "leaving.md").out

    assert (row["id"], row["grounded"], len(row["claims"])) == (7, False, 1)
    assert "✓ The notice period" in shown and "leaving.md:11-12" in shown and "✗ Laptops" in shown
    write("rows.jsonl", '{"answer": "Yes."}')
    one_clear_line(cli("check", "--batch", "rows.jsonl"), "line 1", "evidence")
