import csv
import json
import runpy
import time

import numpy as np
import pytest
from support import (
    HANDBOOK,
    ROOT,
    finds_every_write_asked_for,
    found,
    knowledge_gap,
    one_clear_line,
    write,
)

from evigate import Agent, Config, UsageError
from evigate.decisions import Bundle, Contract, Decision, Llm, Losses, ZeroShot, ungrounded
from evigate.decisions.calibration import bounded
from evigate.testing import ScriptedModel

SEND = {"send": Losses(wrong=100, clarify=2)}


def says(reply, candidates=("send", "keep"), **options):
    return Decision(lambda text, _: reply() if callable(reply) else reply, candidates, **options)


@pytest.mark.parametrize(("p", "move"), [(0.95, "clarify"), (0.98, "clarify"), (0.99, "act")])
def test_the_move_of_least_expected_loss(p, move):
    choice = says({"send": p, "keep": 1 - p}, losses=SEND).decide_sync("")
    assert (choice.move, choice.value) == (move, "send" if move == "act" else None)


def test_a_tie_is_exact_and_clarifying_can_fail():
    assert set(SEND["send"].expected(0.98).values()) == {2}
    assert Losses(wrong=100, clarify=2, clarify_fails="0.7").best(0.95) == "act"
    assert Losses(wrong=100, clarify=20, hold=1).best(0.6) == "hold"


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (None, "low_confidence"),
        (lambda: time.sleep(1), "timeout"),
        ({"send": 1.0}, "partial"),
        ("burn", "partial"),
        (lambda: 1 / 0, "unavailable"),
    ],
)
def test_no_non_answer_becomes_a_candidate(reply, status):
    choice = says(reply, timeout=0.2).decide_sync("")
    assert (choice.status, choice.value) == (status, None)
    stronger = Decision(Llm(ScriptedModel('{"choice": "keep", "probability": 0.9}')))
    escalated = says(reply, timeout=0.2, stronger=stronger).decide_sync("")
    assert (escalated.value, escalated.escalated) == ("keep", True)


def test_zero_shot_with_candidates_for_each_call():
    choice = Decision(ZeroShot()).decide_sync("明天会下雨吗？", ["the weather", "banking"])
    assert choice.guess == "the weather" and not choice.calibrated


def test_a_contradiction_or_a_missing_controlling_field_rejects_a_bundle():
    fields = {
        "tool": says("none", ["none", "some"]),
        "route": says("map", ["map", "chat"]),
        "tone": says(None),
    }
    rules = {"a map needs a tool": lambda v: v["route"] != "map" or v["tool"] != "none"}
    assert Bundle(fields, advisory=["tone"], rules=rules).decide_sync("").problems == [
        "a map needs a tool"
    ]
    assert Bundle(fields).decide_sync("").problems == ["tone is low_confidence"]
    assert Bundle(fields, advisory=["tone"]).decide_sync("").accepted


def test_a_follow_up_keeps_its_place_and_another_place_fails():
    step = runpy.run_path(str(ROOT / "examples/assistant/places.py"))["STEP"]
    said = ["somewhere to read near the temple?", "find a quiet café for a chat"]
    values = step.decide_sync(said[1], previous=step.decide_sync(said[0]).values).values
    assert (values["route"], values["near"], values["kind"]) == ("map", "temple", "quiet café")
    contract = Contract(
        {"route": "decision", "query": "generation"}, bundle=step, generated=["query"]
    )
    assert contract.problems(values | {"query": "quiet café near the temple"}, said) == []
    assert contract.problems(values | {"query": "quiet café near the station"}, said) == [
        "query has no basis"
    ]
    with pytest.raises(UsageError, match="query"):
        Contract({"route": "decision", "query": "generation"}, bundle=step)
    assert ungrounded({"to": "bo@example.com", "n": 3}, ["send three to al@example.com, bo"]) == [
        "to"
    ]


def test_a_target_risk_is_exceeded_no_more_often_than_promised():
    random, exceeded, decided = np.random.default_rng(1), 0, 0
    for _ in range(100):
        chances = random.uniform(0.9, 1, 3000)
        threshold = bounded(chances, random.random(3000) < chances, 0.02, 0.95)
        decided += threshold < 1
        exceeded += threshold < 0.96  # the true risk above a threshold t is (1 - t) / 2
    assert exceeded <= 5 and decided >= 30


@pytest.mark.parametrize(
    ("message", "writes", "status"),
    [
        ("Send it to Bo.", 1, "concluded"),
        ("Send it to him.", 0, "waiting"),  # only a language model may say who that is
        ("Don't send it to him.", 0, "concluded"),
        ("先别发给他", 0, "concluded"),
        ("Should I send it to him?", 0, "waiting"),
    ],
)
async def test_a_write_needs_the_users_intent(agent, message, writes, status):
    sent = []
    actions = {"send": {"function": lambda key, to: sent.append(to) or "ok", "approval": False}}
    made = agent(
        ScriptedModel(("act", {"action": "send", "args": {"to": "Bo"}}), ("conclude", {})),
        sources={},
        judge="local",
        actions=actions,
    )
    await made.runtime.start("Here is my note for Bo.", conversation="c")
    result = await made.ask(message, conversation="c")
    assert (len(sent), result.status) == (writes, status)
    trace = await (await made.runtime.open(result.run_id)).trace()
    assert {each.decision for each in trace.decisions} == {"route", "follow_up", "intent"}


@pytest.mark.parametrize(
    ("args", "sent"),
    [
        ({"to": "bo@example.com", "text": "Running late, sorry."}, True),
        ({"to": "al@example.com", "text": "Running late."}, True),
        ({"to": "cy@example.com", "text": "Running late."}, False),  # only a draft names it
        ({"to": "bo@example.com.test", "text": "Running late."}, False),
        ({"to": "o@example.com", "text": "Running late."}, False),
        ({"to": "Dana", "text": "Running late."}, False),
        ({"to": "bo@example.com, example@al.com", "text": "Running late."}, False),
    ],
)
async def test_a_write_to_an_invented_recipient_is_put_to_the_user(runtime, args, sent):
    people = ["Al is al@example.com.", {"text": "Cy is cy@example.com.", "status": "draft"}]
    send = {"function": lambda key, to, text: "ok", "approval": False, "needs_basis": ["to"]}
    made = runtime(
        sources={"guide": people}, actions={"send": send}, judge=finds_every_write_asked_for()
    )
    run = await made.start("Send a note that I am late to bo@example.com.")
    await found(run, await knowledge_gap(run, "Who is who?", critical=False))
    receipt = await run.acting_as("model").act(action="send", args=args)
    assert receipt.status == ("verified_applied" if sent else "awaiting_approval")


def test_a_follow_up_inherits_its_topic():
    with Agent(docs=HANDBOOK) as made:
        made.ask_sync("How long is the notice period?", conversation="c")
        assert "30 days" in made.ask_sync("Go on, but keep it short.", conversation="c").text


def test_calibrate_fits_saves_and_warns(cli):
    things = ["rent", "tax", "the train", "lunch", "the report", "Anna", "the hotel", "my order"]
    forms = {
        "research": ["what is {}?", "how does {} work?", "tell me about {}"],
        "action": ["cancel {}", "please pay for {}", "book {} now"],
        "greeting": ["hello from {}", "hi, {} here", "good morning, {}"],
    }
    rows = [
        (form.format(thing), label)
        for thing in things
        for label, each in forms.items()
        for form in each
    ]
    with open("train.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([["My rows"], ["Text", "Label"], *rows[:45]])
    write(
        "other.jsonl",
        "\n".join(json.dumps({"text": t, "label": x}) for t, x in [*rows[45:], ("zzz qqq", None)]),
    )
    files = ["--train", "train.csv", "--calibration", "other.jsonl", "--test", "other.jsonl"]
    done = cli("calibrate", *files, "--out", "route.safetensors", "--html", "r.html", "--json")
    assert (
        done.json()["in_scope_accuracy"] > 0.9 and "calibration and test rows overlap" in done.err
    )
    assert Decision.load("route.safetensors").decide_sync("cancel the taxi").value == "action"
    shouted = "\n".join(json.dumps({"text": t, "label": x.upper()}) for t, x in rows[45:])
    done = cli("calibrate", *files[:-1], write("shouted.jsonl", shouted), "--json")
    assert done.json()["in_scope_accuracy"] > 0.9 and "no training row" not in done.err
    config = {"decisions": {"route": {"file": "route.safetensors"}}}
    before = Config.from_dict(config).id
    cli("calibrate", *files, "--out", "route.safetensors", "--risk", "0.4")
    assert Config.from_dict(config).id != before
    one_clear_line(cli("calibrate", *files[:-1], write("bad.jsonl", '{"text": "x"}')), "line 1")


@pytest.mark.parametrize(
    ("earlier", "message", "answer"),
    [
        ("What is the hotel cap in Berlin?", "And in London?", "210 pounds"),
        ("What is the hotel cap in Berlin?", "What about New York?", "300 dollars"),
        ("How long is the notice period?", "And interns?", "7 days"),
        ("成都住宿每晚上限是多少？", "上海呢？", "600元"),
    ],
)
def test_a_follow_up_overrides_only_its_own_part(earlier, message, answer):
    caps = {"Berlin": "150 euros", "London": "210 pounds", "New York": "300 dollars"}
    write(
        "docs/hotels.md",
        "\n\n".join(f"The hotel cap in {city} is {cap}." for city, cap in caps.items()),
    )
    write("docs/notice.md", "The notice period is 30 days. For interns it is 7 days.")
    write("docs/住宿.md", "成都住宿每晚上限是400元。上海住宿每晚上限是600元。")
    with Agent(docs="docs") as made:
        assert answer in made.ask_sync(message, history=[earlier]).claims[0].text
