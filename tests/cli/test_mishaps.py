"""Damaged caches, full disks, files that went missing, and rows that could be misread."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from support import one_clear_line, write

from evigate.decisions import Decision
from evigate.sources.documents.index import Index

ASK = ["ask", "How long is the notice period?", "--docs", "docs"]
EVIGATE = [sys.executable, "-m", "evigate"]


@pytest.fixture(autouse=True)
def documents():
    file = write("docs/notice.md", "The notice period is 30 days.")
    os.utime(file, (0, 0))


def zero(file):
    content = file.read_bytes()
    at = len(content) - 200 if file.suffix == ".db" else len(content) // 3
    file.write_bytes(content[:at] + bytes(len(content[at : at + 60])) + content[at + 60 :])


def test_whichever_file_of_the_index_is_damaged_it_is_made_again(cli):
    assert "30 days. [1]" in cli(*ASK).out
    folder = Index(Path("docs")).folder
    for pattern in ("*.store", "*.term", "*.idx", "*.fieldnorm", "meta.json", "c*.json", "*.db"):
        zero(next(folder.glob(pattern)))
        assert "30 days. [1]" in cli(*ASK).out, pattern
    for pattern, content in (
        ("catalogue.json", "[]"),
        ("checksums.json", "[]"),
        ("*.db", "x" * 999),
    ):
        next(folder.glob(pattern)).write_text(content)
        assert "30 days. [1]" in cli(*ASK).out, pattern


def test_a_full_disk_is_one_line():
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with open("/dev/full", "w") as full:
        asked = [*EVIGATE, *ASK, "--json", "--judge", "quote"]
        printing = subprocess.run(asked, stdout=full, stderr=subprocess.PIPE, text=True)
    indexing = subprocess.run(
        [*EVIGATE, "index", "--docs", "docs", "--words-only"],
        env=os.environ | {"EVIGATE_CACHE": "cache", "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=small_files, capture_output=True, text=True,
    )  # fmt: skip
    for done, said in (printing, "No space left"), (indexing, "EVIGATE_CACHE"):
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and said in done.stderr


@pytest.mark.parametrize(
    ("flag", "file", "kind"),
    [
        ("--logs", "a.log", "system_state"),
        ("--metrics", "a.csv", "system_state"),
        ("--docs", "a.md", "external_knowledge"),
    ],
)
def test_a_source_that_is_deleted_during_a_run_is_a_recorded_failure(cli, flag, file, kind):
    cli("start", "What is wrong?", flag, write(file, "time,a\n2026-03-01 10:00,1"))
    gap = cli("call", "last", "open_gap", f'{{"question": "What?", "kind": "{kind}"}}').json()
    os.remove(file)
    search = f'{{"gap": "G1", "source": "{gap["sources"][0]}", "query": "a"}}'
    assert cli("call", "last", "acquire", search).json()["outcome"] == "tool_failure"
    one_clear_line(cli("start", "What is wrong?", flag, file), file)


@pytest.mark.parametrize(
    ("header", "row", "status", "said"),
    [
        ("Question,Never says", "30 days", 1, "it says '30 days'"),
        ("question,expect.never-says", "30 days", 1, "it says '30 days'"),
        ("question,Expected answers,Notes", "30 days,by Ann", 0, "ignored: notes"),
        ("question,answers,As of", "30 days,some time ago", 2, "not a date"),
        ("question,answers,nevr_says", "30 days,30", 2, "did you mean 'never_says'"),
        ("question,answers,Must not contain", "30 days,30", 2, "would not be checked"),
        ("question,says,Says", "30 days,60", 2, "twice"),
        ("question,answers", "30 days\n,60 days", 2, "row 3: the case has no question"),
        ("query,answers", "30 days", 2, "no column `question`"),
    ],
)
def test_no_case_passes_by_being_misread(cli, header, row, status, said):
    cases = write("cases.csv", f"{header}\nHow long is the notice period?,{row}\n")
    done = cli("eval", cases, "--docs", "docs", "--judge", "quote")
    assert done.status == status and said in done.out + done.err


def test_a_write_that_fails_keeps_the_old_file(cli):
    cli(*ASK)
    write("run.json", "the old one")
    done = subprocess.run(
        [*EVIGATE, "export", "last", "--out", "run.json"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert done.returncode and "Traceback" not in done.stderr
    assert Path("run.json").read_text() == "the old one" and not list(Path().glob("*.partial"))


def test_output_that_is_closed():
    done = subprocess.run(
        [*EVIGATE, "--version"], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1)
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_formula_without_a_result_is_not_taken_for_an_empty_cell(cli):
    book = openpyxl.Workbook()
    book.active.append(["Question", "Answers", "Never says"])
    book.active.append([ASK[1], "30 days", '=30&" days"'])
    book.save("cases.xlsx")
    one_clear_line(cli("eval", "cases.xlsx", "--docs", "docs"), "C2", "Excel")


def test_labels_that_differ_in_spacing_are_one(cli):
    rows = [
        f"{text} {n},{label.replace(' ', gap)}"
        for n, gap in enumerate([" ", "\u00a0", "  "] * 3)
        for text, label in (("I lost my card", "card lost"), ("What is my balance", "see balance"))
    ]
    write("rows.csv", "\n".join(["text,label", *rows]))
    files = [x for name in ("train", "calibration", "test") for x in (f"--{name}", "rows.csv")]
    assert cli("calibrate", *files, "--out", "fitted").status == 0
    assert set(Decision.load("fitted").candidates) == {"card lost", "see balance"}


def test_a_search_of_runs_does_not_match_earlier_turns(cli):
    for question in ("Tell me about zebras.", ASK[1]):
        cli("ask", question, "--docs", "docs", "--conversation", "a")
    assert [x["question"] for x in cli("runs", "zebras", "--json").json()] == [
        "Tell me about zebras."
    ]
