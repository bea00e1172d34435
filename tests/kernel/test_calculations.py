import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from support import ROOT, codes, found, knowledge_gap, python

from evigate import Refused
from evigate.testing import ScriptedJudge

FEES = (
    "The old fund charges 0.60% a year. The new fund charges 0.30% a year. Switching costs 400 yuan. "
    "The wire fee is $25. Sales were $  1,452.4 and the loss was (2,935). Hosting is 10 yuan a month "
    "and the domain 100 yuan a year."
)


@pytest.fixture
async def held(runtime):
    run = await runtime(sources={"guide": [FEES]}).start("I hold 100,000 yuan. Should I switch?")
    gap = await knowledge_gap(run, "What are the fees?")
    (fees,) = await found(run, gap)
    await run.resolve(gap=gap.id, answer=FEES, evidence=[fees])
    return run, lambda value, unit=None: {"value": value, "unit": unit, "evidence": fees}


def saving(run, cite, period):
    return run.calculate(
        expression="amount * (old - new) * period",
        inputs={
            "amount": {"value": 100000, "evidence": run.question_evidence},
            "old": cite("0.60", "%/year"),
            "new": cite("0.3%", "%/year"),
            "cost": cite(400),
            "period": {"value": period, "unit": "months", "assumption": "holding period"},
        },
        break_even="cost",
    )


async def test_an_unknown_holding_period_gives_scenarios_and_no_recommendation(held):
    run, cite = held
    period = await run.open_gap(question="How long will you hold it?", kind="user_information")
    saved = await saving(run, cite, [6, 18])
    assert [(each.input, each.value) for each in saved.scenarios] == [(6, 150), (18, 450)]
    assert (saved.break_even, saved.unit) == (16, "CNY")
    result = await run.conclude(
        claims=[
            {"kind": "calculation", "rests_on": [saved.id], "conditional_on": [period.id]},
            {"kind": "judgement", "text": "You should switch.", "rests_on": ["claim1"]},
        ]
    )
    assert result.outcome == "ABSTAIN" and "should switch" not in result.text
    for told in (
        "150 CNY at 6 months",
        "450 CNY at 18",
        "| 16 months",
        "holding period = 6 months",
    ):
        assert told in result.text
    assert "would settle it: “How long will you hold it?”" in result.text


async def test_an_assumption_propagates_and_caps_the_outcome(held):
    run, cite = held
    first = await saving(run, cite, 18)
    inputs = {"saved": {"calculation": first.id}, "cost": cite(400)}
    net = await run.calculate(expression="saved - cost", inputs=inputs)
    result = await run.conclude(claims=[{"text": "The net gain is 50 yuan.", "rests_on": [net.id]}])
    assert (result.outcome, codes(result)) == ("ALLOW_DEGRADED", ["assumption"])
    assert (
        "450 CNY - 400 CNY = 50 CNY" in result.text and "holding period = 18 months" in result.text
    )


@pytest.mark.parametrize(
    ("expression", "inputs", "value", "unit"),
    [
        ("a - b", {"a": ("0.60%",), "b": ("0.30%",)}, "0.3", "%"),
        ("a * 1000", {"a": ("0.60%",)}, "6", None),
        ("a * 2", {"a": ("$  1,452.4",)}, "2904.8", "USD"),
        ("a / 2", {"a": ("(2,935)",)}, "-1467.5", None),
        ("max(a, 2 * a)", {"a": (400,)}, "800", "CNY"),
        ("round(a / 3, 2)", {"a": (400,)}, "133.33", "CNY"),
        ("a * (1 + b) ^ 2", {"a": (400,), "b": ("0.006",)}, "404.8144", "CNY"),
        ("0.1 + 0.2", {}, "0.3", None),
    ],
)
async def test_values_and_units(held, expression, inputs, value, unit):
    run, cite = held
    given = {name: cite(*each) for name, each in inputs.items()}
    result = await run.calculate(expression=expression, inputs=given)
    assert (result.value, result.unit) == (Decimal(value), unit)


@pytest.mark.parametrize(
    ("expression", "inputs", "code"),
    [
        ("a", {"a": (450,)}, "figure_not_in_evidence"),
        ("a", {"a": (400, "USD")}, "figure_not_in_evidence"),
        ("a", {"a": (-400,)}, "figure_not_in_evidence"),
        ("a", {"a": ("0.60",)}, "figure_not_in_evidence"),
        ("a", {"a": ("0.60", "%/month")}, "figure_not_in_evidence"),
        ("a + b", {"a": (400, "yuan"), "b": (25, "dollars")}, "unit_mismatch"),
        ("a + b", {"a": (400,), "b": (25,)}, "unit_mismatch"),
        ("a / b", {"a": (400,), "b": (25,)}, "unit_mismatch"),
        ("a + b", {"a": (10, "CNY/month"), "b": (100, "CNY/year")}, "unit_mismatch"),
        ("9 ** 9 ** 9", {}, "too_large"),
        ("1000 ** 1000", {}, "too_large"),
        ("1 / 0", {}, "undefined"),
        ("b", {}, "unknown_input"),
        ("__import__('os').getpid()", {}, "invalid_expression"),
        ("(" * 400, {}, "invalid_expression"),
        ("True + 1", {}, "invalid_expression"),
    ],
)
async def test_an_error_is_never_a_number(held, expression, inputs, code):
    run, cite = held
    with pytest.raises(Refused) as refusal:
        await run.calculate(expression=expression, inputs={n: cite(*x) for n, x in inputs.items()})
    assert refusal.value.code == code


async def test_a_number_from_nowhere_is_an_assumption_and_a_wrong_result_is_withheld(held):
    run, cite = held
    sum_ = await run.calculate(expression="a * 1.19", inputs={"a": cite(400)})
    assert sum_.assumptions == ["1.19"]
    result = await run.conclude(claims=[{"text": "It costs 480 yuan.", "rests_on": [sum_.id]}])
    assert result.withheld[0].reason == "figure_not_in_evidence"


async def test_a_calculation_falls_with_the_resolution_under_it(held):
    run, cite = held
    double = await run.calculate(expression="a * 2", inputs={"a": cite(400)})
    await run.reopen(gap="G1", reason="A newer table exists.")
    assert not (await run.conclude(claims=[{"rests_on": [double.id]}])).claims


async def test_a_models_wording_of_a_result_must_pass_the_judge(runtime):
    judge = ScriptedJudge(follows="irrelevant")
    run = (await runtime(judge=judge).start("What is twice 400 yuan?")).acting_as("model")
    inputs = {"a": {"value": 400, "evidence": run.question_evidence}}
    double = await run.calculate(expression="a * 2", inputs=inputs)
    result = await run.conclude(claims=[{"text": "A risk-free 800 yuan.", "rests_on": [double.id]}])
    assert "risk-free" not in result.text and "Result: 800 CNY." in result.text


@pytest.mark.parametrize(
    ("flag", "before", "after"),
    [("--markdown", "| 16 months", "| 8 months"), ("--zh", "| 16个月", "| 8个月")],
)
def test_changing_a_fee_in_the_example_changes_its_answer(flag, before, after):
    shutil.copytree(ROOT / "examples" / "fund-switch", "funds")
    assert before in python("funds/switch.py", flag).out
    for file in Path("funds/docs").rglob("*.md"):
        file.write_text(file.read_text().replace("0.60%", "0.90%"))
    assert after in python("funds/switch.py", flag).out


@pytest.mark.parametrize(
    ("value", "unit", "working"),
    [
        ("2", "/day", "2 a day × 6 weeks = 84"),
        ("twice", "per day", "2 a day × 6 weeks = 84"),
        ("2", "times/day", "2 times a day × 6 weeks = 84 times"),
        ("twice a day", None, "2 times a day × 6 weeks = 84 times"),
        ("twice", "session/day", "2 sessions a day × 6 weeks = 84 sessions"),
        ("3", "/day", None),
        ("2", "/week", None),
        ("2", "mg/day", None),
    ],
)
async def test_twice_a_day_is_two_of_anything_that_is_counted(runtime, value, unit, working):
    dose = "Do it twice a day for six weeks."
    run = await runtime(sources={"guide": [dose]}).start("How many in all?")
    gap = await knowledge_gap(run, "How often?")
    (held,) = await found(run, gap)
    await run.resolve(gap=gap.id, answer=dose, evidence=[held])
    inputs = {
        "rate": {"value": value, "unit": unit, "evidence": held},
        "period": {"value": "six weeks", "evidence": held},
    }
    if working is None:
        with pytest.raises(Refused, match="does not hold rate"):
            await run.calculate(expression="rate * period", inputs=inputs)
        return
    total = await run.calculate(expression="rate * period", inputs=inputs)
    result = await run.conclude(claims=[{"kind": "calculation", "rests_on": [total.id]}])
    assert f"\n{working}\n" in result.text
