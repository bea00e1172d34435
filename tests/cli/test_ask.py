import json
import re

import pytest
from support import HANDBOOK, one_clear_line, write

from evigate import Agent


def ask(cli, question, *more):
    return cli("ask", question, "--docs", HANDBOOK, *more)


@pytest.mark.parametrize(
    ("question", "answer", "document"),
    [
        ("How long is the notice period?", "30 days", "leaving.md"),
        ("Up to how much are hotel stays reimbursed?", "180 euros", "expenses.txt"),
        ("每周可以远程办公几天？", "三天", "远程办公.md"),
    ],
)
def test_an_answer_cites_its_passage(cli, question, answer, document):
    result = ask(cli, question, "--json").json()
    citation = result["citations"][0]
    first, last = citation["locator"]["lines"]
    assert (result["outcome"], citation["document"]) == ("AUTO", document)
    assert answer in result["claims"][0]["text"]
    assert answer in " ".join((HANDBOOK / document).read_text().split("\n")[first - 1 : last])


def test_an_abstention_names_the_rejected_document_and_not_its_text(cli):
    done = ask(cli, "How long is a sabbatical?")
    assert done.status == 0 and "ABSTAIN" in done.out
    assert "sabbatical-draft.md: its status is draft" in done.out and "12 weeks" not in done.out
    assert "source_status_not_allowed" in cli("trace", "last").out


def test_an_abstention_on_the_topic_shows_the_nearest_passages_and_what_to_do(cli):
    question = "How many days of parental leave do fathers get?"
    result = ask(cli, question, "--json").json()
    first = result["nearest"][0]
    assert (result["outcome"], result["claims"], first["document"]) == ("ABSTAIN", [], "leave.md")
    assert first["excerpt"][slice(*first["highlight"])].endswith(".")
    assert first["excerpt"] in result["text"] and "not confirmed" in result["text"]
    assert "G1" not in result["text"] and "budget" not in result["text"]
    assert "--judge" in ask(cli, question).out
    assert re.search(r"not confirmed score 0\.\d+, threshold 0\.\d+", cli("trace", "last").out)


def test_statistics_tell_not_found_from_not_confirmed(cli):
    ask(cli, "How many days of parental leave do fathers get?")
    assert ask(cli, "What is the boiling point of nitrogen?", "--json").json()["nearest"] == []
    counts = cli("stats", "--json").json()["attribution"]
    assert counts == {"not_confirmed": 1, "knowledge_missing": 1}


def test_search_lists_admissible_passages_and_gives_no_verdict(cli):
    found = cli("search", "time off after five years", "--docs", HANDBOOK, "--json").json()
    assert found[0]["document"] == "leave.md" and "sabbatical" not in json.dumps(found)
    assert cli("trace", "last", "--json").json()["usage"]["judge_calls"] == 0
    assert "leave.md:" in cli("search", "holidays", "--docs", HANDBOOK).out


def test_a_search_that_a_safety_rule_forbids_is_refused_and_not_empty(cli):
    write("evigate.toml", "rules.no = { when = \"message.contains('notice')\", outcome = 'BLOCK' }")
    one_clear_line(cli("search", "notice period", "--docs", HANDBOOK), "the rule no applies")


def test_a_batch_gives_one_line_for_each_row(cli):
    rows = [
        {"id": "a", "question": "What is the notice period?", "extra": 1},
        {"question": "Why is the sky blue?"},
    ]
    write("rows.jsonl", "\r\n".join(map(json.dumps, rows)).encode("utf-8-sig"))
    lines = cli("ask", "--batch", "rows.jsonl", "--docs", HANDBOOK, "--json").out.splitlines()
    assert [(row["id"], row["outcome"]) for row in map(json.loads, lines)] == [
        ("a", "AUTO"),
        (2, "ABSTAIN"),
    ]
    assert len(cli("runs", "--outcome", "abstain", "--json").json()) == 1


def test_the_library_gives_the_same_answer():
    with Agent(docs=HANDBOOK) as agent:
        assert "30 days" in agent.ask_sync("How long is the notice period?").text


def test_init_then_ask_with_a_required_question(cli):
    assert cli("init", "--docs", HANDBOOK).status == 0
    with open("evigate.toml", "a") as config:
        config.write('[required_gaps.contract]\nquestion = "Is your contract permanent?"\n')

    waiting = cli("ask", "How long is the notice period?", "--json").json()
    resumed = cli("resume", waiting["run_id"], "--answer", "Yes.", "--json").json()
    unasked = cli("ask", "How long is the notice period?", "--no-input", "--json").json()

    assert (waiting["status"], waiting["outcome"]) == ("waiting", None)
    assert waiting["pending"][0]["prompt"] == "Is your contract permanent?"
    assert (resumed["outcome"], unasked["outcome"]) == ("AUTO", "ABSTAIN")
    one_clear_line(cli("init"), "exists already")


def test_a_model_that_cannot_be_had_is_a_fault_and_not_an_abstention(cli):
    write("broken/config.json", "{}")
    write("evigate.toml", 'models.reader = "./broken"')
    done = ask(cli, "How long is the notice period?", "--json")
    assert (done.status, done.json()["status"], done.json()["outcome"]) == (1, "failed", None)
    assert "copy the whole model there" in done.err


def test_text_cannot_steer_the_terminal(cli):
    write("docs/[red]a.md", "The [bold]code[/bold] is \x1b[2Jseven.")
    shown = cli("ask", "code \x1b]0;x\x07?", "--docs", "docs", "--judge", "quote").out
    shown += cli("trace", "last").out + cli("runs").out
    assert "[bold]code[/bold]" in shown and "[red]a.md" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", "Why?", "--docs", "nowhere"], ["no folder", "nowhere"]),
        (["ask", "Why?", "--docs", "empty"], ["no documents"]),
        (["ask", " ", "--docs", HANDBOOK], ["question is empty"]),
        (["ask", "Why?"], ["--docs"]),
        (
            ["ask", "Why?", "--docs", HANDBOOK, "--as-of", "01/02/2026"],
            ["2026-01-02 or 2026-02-01"],
        ),
        (["ask", "--batch", "bad.jsonl", "--docs", HANDBOOK], ["line 2"]),
        (["ask", "Why?", "--dosc", "x"], ["--dosc"]),
        (["trace", "r-nope"], ["no run 'r-nope'"]),
        (["runs", "--store", "absent.db"], ["no ledger"]),
        (["call", "last", "aquire", "{}"], ["did you mean 'acquire'"]),
        (["call", "last", "acquire", "{"], ["not JSON"]),
        (["call", "last", "acquire", '{"gap": "G1", "sorce": "a"}'], ["did you mean 'source'"]),
    ],
)
def test_bad_input_gets_one_clear_line(cli, arguments, words):
    write("empty/.hidden.md", "x")
    write("bad.jsonl", '{"question": "Why?"}\n{"id": 2}')
    cli("start", "Why?")
    one_clear_line(cli(*arguments), *words)
