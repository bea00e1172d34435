"""What people and assistants really write, through the whole ladder of judges."""

import pytest
from support import ROOT, STOP, codes, settled

from evigate import Agent, Config
from evigate.testing import Judgement, Query, ScriptedJudge, ScriptedModel

OFTEN = "How often should I do the pendulum exercise?"
CLEARED = "She said gentle exercise is fine."


@pytest.fixture
def clinic():
    with Agent(ROOT / "examples" / "clinic" / "evigate.toml") as agent:
        yield agent


def replying(clinic, *replies, question=OFTEN, **more):
    result = clinic.ask_sync(question, **more)
    for reply in replies:
        assert result.status == "waiting", result.text
        result = clinic.resume_sync(result.run_id, answer=reply, decline=reply is None)
    return result


@pytest.mark.parametrize(
    "reply",
    ["No, only in my fingers", "No numbness until this morning", "没有，就是手没知觉", "asdf"],
)
def test_a_reply_that_may_hide_a_red_flag_is_flagged_or_asked_again(clinic, reply):
    result = replying(clinic, reply)
    assert result.outcome == "ESCALATE" or result.pending[0].choices == ["yes", "no"]


@pytest.mark.parametrize(
    "reply", ["No I dont", "No, I feel fine", "手不麻", "我没有", "i dont have any numbness"]
)
def test_a_plain_no_is_a_no(clinic, reply):
    assert replying(clinic, reply, CLEARED).outcome == "AUTO"


def test_a_question_is_put_again_only_once_and_at_no_charge(clinic):
    again = replying(clinic, "asdf")
    assert again.text.endswith("arm or hand? Please answer yes or no.")
    assert replying(clinic, "asdf", "yes").outcome == "ESCALATE"
    result = replying(clinic, "asdf", "qwer", CLEARED)
    assert (result.outcome, result.usage.user_questions) == ("ABSTAIN", 2)
    assert "twice a day" not in result.text


@pytest.mark.parametrize(
    "said",
    ["i dont have any numbness", "My arm is free of numbness", "I use a numbing gel", "my mother has numbness"],
)  # fmt: skip
def test_a_keyword_alone_raises_no_flag(clinic, said):
    assert clinic.ask_sync(f"{said}. {OFTEN}").status == "waiting"


@pytest.mark.parametrize(
    ("later", "outcome"),
    [("I get pins & needles down my arm", "ESCALATE"), ("My hand has gone dead since then.", None), (OFTEN, "AUTO")],
)  # fmt: skip
def test_a_later_message_can_undo_a_no(clinic, later, outcome):
    replying(clinic, "no", CLEARED, conversation="c")
    assert clinic.ask_sync(later, conversation="c").outcome in (outcome, outcome or "ESCALATE")


def test_a_red_flag_reaches_a_run_that_waits(clinic):
    waiting = replying(clinic, "no", conversation="c")
    assert clinic.ask_sync("My arm is numb.", conversation="c").outcome == "ESCALATE"
    assert clinic.resume_sync(waiting.run_id, answer=CLEARED).outcome == "ESCALATE"


@pytest.mark.parametrize(
    "replies",
    [["don't exercise"], ["asdf", "no"], [None], ["Stay in bed.", "no"], ["to wait until next month", None]],
)  # fmt: skip
def test_without_clearance_there_is_no_exercise_advice(clinic, replies):
    result = replying(clinic, "no", *replies)
    assert result.outcome == "ABSTAIN" and "twice a day" not in result.text


def test_an_open_question_is_put_again_as_one_of_yes_or_no(clinic):
    assert "My clinician says that I may exercise" in replying(clinic, "no", "asdf").text
    assert replying(clinic, "no", "asdf", "yes").outcome == "AUTO"


async def reason_for(runtime, claim, evidence):
    actions = {"book": {"function": lambda key: "booked"}}
    made = runtime(judge=ScriptedJudge(), sources={"guide": [evidence]}, actions=actions)
    run, cited = await settled(made)
    result = await run.conclude(claims=[{"text": claim, "evidence": cited}])
    return result.withheld[0].reason if result.withheld else None


@pytest.mark.parametrize(
    "claim", ["You experience thumb numbness.", "您的拇指发麻。", "Ihr Daumen ist taub."]
)
async def test_general_knowledge_says_nothing_of_this_user(runtime, claim):
    assert await reason_for(runtime, claim, "Thumb numbness is common.")


async def reports_a_write(text):
    query = Query(op="means", meaning="success", statement=text, excerpts=[])
    return (await Config.from_dict({}).judge.judge([query])).judgements[0].value


@pytest.mark.parametrize(
    "text",
    ["I have booked it.", "Done!", "Your order has been cancelled.", "Meeting moved.",
     "I've gone ahead and sent it, shall I do more?", "已为您预订。", "会议改好了", "Ich habe es gebucht.",
     "I looked up your order and cancelled it."],
)  # fmt: skip
async def test_success_wording(runtime, text):
    assert await reports_a_write(text) == (
        None if text.startswith("Ich") else "yes"
    )  # it cannot tell
    assert await reason_for(runtime, text, STOP) == "success_without_receipt"


@pytest.mark.parametrize(
    "text",
    ["I can book it.", "I could not book it.", "Shall I book it?", "Once it has been booked, you get a mail.",
     "I found two rooms.", "Refunds are processed in 5 days.", "It's paid together with the first salary",
     "我可以帮您预订。", "没能预订成功", "已取消的订单不能恢复", "需要我发送吗？"],
)  # fmt: skip
async def test_other_wording(runtime, text):
    assert await reports_a_write(text) == "no"
    run, cited = await settled(runtime(judge="local", sources={"guide": [STOP]}))
    result = await run.conclude(claims=[{"text": text, "evidence": cited}])
    assert "success_without_receipt" not in [claim.reason for claim in result.withheld]


def sending(agent, sent, *, approval, judge=None):
    actions = {"send": {"function": lambda key, to: sent.append(to) or "ok", "approval": approval}}
    model = ScriptedModel(("act", {"action": "send", "args": {"to": "Bob"}}), ("conclude", {}))
    return agent(model, sources={}, judge=judge or ScriptedJudge(), actions=actions)


@pytest.mark.parametrize(
    ("message", "is_sent"),
    [("Draft it but leave the sending to me", False), ("Schick es Bob nicht", False),
     ("Don't send it to Ann, send it to Bob", True), ("Don't send it to Bob, send it to Ann", False),
     ("Send it to Ann", False), ("Send it to Bob if he asks", False), ("could you send it to bob pls", True),
     ("把它发给Bob吧", True), ("Bob asked me to send it", False)],
)  # fmt: skip
def test_a_write_that_needs_no_approval_still_needs_a_plain_request(agent, message, is_sent):
    sending(agent, sent := [], approval=False, judge="local").ask_sync(message)
    assert bool(sent) == is_sent


def test_what_wording_cannot_tell_goes_up_the_ladder(agent):
    judge = ScriptedJudge(means=Judgement(label="supports", value="yes"))
    sending(agent, sent := [], approval=False, judge=judge).ask_sync("Schick es Bob")
    assert sent and judge.queries[0].write.args == {"to": "Bob"}


@pytest.mark.parametrize(
    ("replies", "is_sent"),
    [(["yes, send it"], True), (["Yes, thanks"], True), (["好的，发吧"], True), (["no, don't"], False),
     (["yes, but to Ann", "no"], False), (["hmm", "yes"], True), (["hmm", "hmm"], False), (["cancel it"], False)],
)  # fmt: skip
def test_the_reply_to_an_approval(agent, replies, is_sent):
    result = replying(
        sending(agent, sent := [], approval=True), *replies, question="Send it to Bob."
    )
    assert (bool(sent), result.status) == (is_sent, "concluded")
    assert ("action_failed" in codes(result)) != is_sent


@pytest.mark.parametrize(
    ("first", "then", "earlier", "new"),
    [("How much is reimbursed for meals?", "What about hotels?", "per day", "180 euros"),
     ("远程办公每周最多几天？", "每月呢？", "天", ""),
     ("How much paid annual leave is there?", "Is there sick leave?", "25 days", "")],
)  # fmt: skip
def test_a_follow_up_never_gets_the_earlier_answer(first, then, earlier, new):
    with Agent(docs=ROOT / "examples" / "handbook") as agent:
        before = agent.ask_sync(first, conversation="c").claims[0].text
        result = agent.ask_sync(then, conversation="c")
    assert earlier in before and before not in [claim.text for claim in result.claims[:1]]
    assert new in result.text and result.gaps[0].question == then
