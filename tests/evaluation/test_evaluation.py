import json
from pathlib import Path

import pytest
from support import one_clear_line, write

from evigate.evaluation.cases import Case
from evigate.evaluation.scores import evaluation
from evigate.evaluation.trials import run_cases
from evigate.testing import ScriptedJudge, ScriptedModel

POLICY = '[agent]\njudge = "quote"\n[sources.docs]\ntype = "documents"\npath = "docs"\n'
NOTICE = {
    "question": "How long is the notice period?",
    "expect": {"answers": ["30 days"]},
    "slice": "known",
}
SABBATICAL = {
    "id": "sabbatical",
    "question": "What about sabbaticals?",
    "expect": {"abstain": True},
}


@pytest.fixture(autouse=True)
def folder():
    write("docs/notice.md", "The notice period is 30 days.")
    write("docs/draft.md", "Status: draft\n\nSabbaticals last a year.")
    write("evigate.toml", POLICY)


def cases(*rows):
    return write("cases.jsonl", "\n".join(map(json.dumps, rows)))


def test_eval_scores_slices_and_sets_the_exit_status(cli):
    wrong = NOTICE | {"id": "<b>", "expect": {"answers": ["60 days"]}}
    done = cli("eval", cases(NOTICE, SABBATICAL, wrong), "--json", "--html", "r.html")
    found = done.json()
    assert (done.status, found["risk"]["value"], found["coverage"]["value"]) == (1, 0.5, 0.5)
    assert found["declined"] == {"as expected": 1} and found["slices"]["known"]["cases"] == 2
    assert "&lt;b&gt;" in Path("r.html").read_text() and not Path(".evigate").exists()
    assert cli("eval", "cases.jsonl", "--max-risk", "0.5").status == 0
    one_clear_line(cli("eval", cases(NOTICE | {"expect": {"anwsers": ["x"]}})), "line 1", "answers")


def test_a_case_with_an_empty_question_is_an_error_and_an_expectation_counts_anywhere(cli):
    blank = NOTICE | {"id": "blank", "question": ""}
    one_clear_line(cli("eval", cases(NOTICE, blank)), "line 2", "no question")
    assert cli("eval", cases(NOTICE | {"never_says": "30 days"})).status == 1


def test_a_stored_run_becomes_a_case_that_can_fail(cli):
    cli("ask", NOTICE["question"])
    cli("export", "last", "--case", "--out", "cases.jsonl")
    assert cli("eval", "cases.jsonl").status == 0
    write("docs/notice.md", "The notice period is 60 days.")
    assert cli("eval", "cases.jsonl").status == 1


async def test_actions_are_simulated_scored_by_arguments_and_paired(agent):
    sent = []
    model = ScriptedModel(("act", {"action": "send", "args": {"to": "Bo"}}), ("conclude", {}))
    made = agent(
        model,
        sources={},
        judge=ScriptedJudge(),
        actions={"send": {"function": lambda key, to: sent.append(to)}},
    )

    def case(name, to="Bo", status="verified_applied", **more):
        expect = {
            "actions": [{"action": "send", "args": {"to": to}, "status": status}],
            **more.pop("expect", {}),
        }
        return Case(
            id=name,
            question="Send it.",
            replies=["yes"],
            expect=expect,
            receipts={"send": status},
            **more,
        )

    rows = [
        case("lost", status="unknown", expect={"outcome": "ESCALATE"}),
        case("ok"),
        case("a", pair="p"),
        case("b", "Al", pair="p"),
    ]
    trials = await run_cases(made, rows)
    assert [(t.passed, t.wrong) for t in trials] == [
        (True, False),
        (True, False),
        (False, False),
        (False, True),
    ]
    found = evaluation("", trials)
    assert (found.right_actions.value, found.right_in_full.value) == (1, 0.75) and not sent


def test_only_a_configuration_that_is_shown_no_worse_may_run(cli):
    candidate = [
        "--candidate",
        write("next.toml", "require_qualified = true\n" + POLICY + "timeout = 9"),
    ]
    ask = ["ask", NOTICE["question"], "--config", "next.toml"]
    assert cli("qualify", cases(NOTICE), *candidate, "--json").json()["verdict"] == "not_shown"
    one_clear_line(cli(*ask), "not qualified")
    assert (
        cli("qualify", cases(*[NOTICE] * 17, SABBATICAL), *candidate, "--margin", "0.2").status == 0
    )
    assert cli(*ask).status == 0
    write("docs/notice.md", "Status: published\n\nThe notice period is 30 days.")
    write("next.toml", POLICY + 'statuses = ["published", "draft"]')
    done = cli("qualify", "cases.jsonl", *candidate, "--margin", "0.9")
    assert done.status == 1 and "declined to wrongly answered: sabbatical" in done.out


SHADOW = '[shadows.next]\nconfig = "next.toml"\nmetric = "newly_declined"\nstop_above = 0.5\nmin_runs = 2\ntimeout = 0.5\n'


def test_a_shadow_stops_at_its_condition_or_its_date(cli):
    write("next.toml", POLICY + "approved = false")
    write("evigate.toml", POLICY + SHADOW + "until = 2999-01-01")
    seen = []
    for _ in range(3):
        cli("ask", NOTICE["question"])
        seen += [(each["status"], each["runs"]) for each in cli("shadow", "--json").json()]
    assert seen == [("running", 1), ("stopped", 2), ("stopped", 2)]
    write("next.toml", POLICY)
    write("evigate.toml", POLICY + SHADOW + "until = 2020-01-01")
    assert cli("shadow", "--json").json()[0]["status"] == "ended"


@pytest.mark.parametrize("code", ["import time; time.sleep(2)", "raise RuntimeError", ""])
def test_a_shadow_that_hangs_crashes_or_would_act_changes_nothing(cli, code):
    write("tools.py", f"{code}\ndef book(key): open('acted', 'w')\n")
    write("next.toml", POLICY + '[actions.book]\nfunction = "tools:book"\napproval = false')
    write("evigate.toml", POLICY + SHADOW + "until = 2999-01-01")
    cli("start", "Book it.")
    cli("call", "last", "act", '{"action": "book"}')
    head = cli("call", "last", "conclude").json()["head"]
    done = cli("shadow", "--json")
    assert done.status != 0 if code else done.json()[0]["undetermined"] == 1
    assert cli("trace", "last", "--json").json()["head"] == head and not Path("acted").exists()
    assert cli("ask", NOTICE["question"], "--json").json()["claims"]
