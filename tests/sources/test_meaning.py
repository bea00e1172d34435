import sqlite3
from contextlib import closing

import pytest
from support import wait_for, write

from evigate import Agent, Config
from evigate.sources.documents.index import Index
from evigate.support.cache import cache_folder
from evigate.testing import ScriptedJudge

DESK = "We subsidize a desk in a co-working space."


@pytest.fixture(autouse=True)
def _docs():
    write("docs/desk.md", DESK)
    write("docs/plants.md", "The office plants are watered on Fridays.")


@pytest.mark.parametrize("judge", ["local", ScriptedJudge()])
def test_a_passage_is_found_by_its_meaning_under_any_judge(judge):
    with Agent(docs="docs", judge=judge) as agent:
        assert [each.excerpt for each in agent.search_sync("coworking reimbursement")] == [DESK]


def test_search_by_words_can_be_chosen():
    sources = {"docs": {"type": "documents", "path": "docs", "search": "words"}}
    with Agent(Config.from_dict({"sources": sources})) as agent:
        assert agent.search_sync("coworking reimbursement") == []


def test_the_quote_judge_downloads_nothing_and_the_trace_says_so(cli, monkeypatch):
    monkeypatch.setenv("EVIGATE_CACHE", "empty")
    assert cli("ask", "desk", "--docs", "docs", "--judge", "quote", "--json").json()["claims"]
    assert "by words alone" in cli("trace", "last").out
    assert not list(cache_folder("models").iterdir())


def test_a_large_folder_is_served_by_words_until_its_vectors_are_there(cli):
    write("docs/parts.csv", "Part,Shelf\n" + "".join(f"bolt {n},{n % 7}\n" for n in range(700)))
    with Agent(docs="docs") as agent:
        assert [each.excerpt for each in agent.search_sync("desk")] == [DESK]
        assert "have no vector yet" in cli("trace", "last").out
        wait_for(lambda: agent.search_sync("coworking reimbursement"), seconds=120)
    assert "by words alone" not in cli("trace", "last").out


def test_vectors_follow_edits_and_go_with_their_passages(cli, tmp_path):
    def stored():
        (file,) = Index(tmp_path / "docs").folder.glob("vectors-*.db")
        with closing(sqlite3.connect(file)) as connection:
            return {key for (key,) in connection.execute("SELECT key FROM vectors")}

    cli("index", "docs")
    before = stored()
    write("docs/desk.md", "Bicycles are kept in the basement.")
    found = cli("search", "where to park my bike", "--docs", "docs", "--json").json()
    assert found[0]["document"] == "desk.md"
    assert (len(before), len(stored()), len(before & stored())) == (2, 2, 1)
