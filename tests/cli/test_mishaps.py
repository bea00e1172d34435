"""Damaged caches, full disks, files that went missing, and rows that could be misread."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import one_clear_line, write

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
