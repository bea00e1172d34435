"""`evigate init` and its offer of a language model. The provider is a scripted mock."""

import os
import pty
import subprocess
from pathlib import Path

from provider import calls, fails
from support import EVIGATE

from evigate import Config

RIGHT = calls(("report", {"quotations": [{"excerpt": 2, "text": "Lunch is at 12:30."}]}))
WRONG = calls(("report", {"quotations": [{"excerpt": 1, "text": "Breakfast is at 8:00."}]}))


def judge_written():
    return Config.load().agent.judge


def in_a_terminal(typed):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*EVIGATE, "init"], stdin=theirs, stdout=theirs) as process:
        os.write(ours, typed.encode())
        assert process.wait(90) == 0
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    return shown


def test_a_named_judge_is_tried_and_written(cli, provider):
    provider.replies = [RIGHT]
    assert cli("init", "--judge", "openai:mock").status == 0
    assert (judge_written(), len(provider.requests)) == ("openai:mock", 1)


def test_a_judge_that_fails_its_trial_is_not_written(cli, provider):
    for reply, said in (WRONG, "failed a simple test"), (fails(401, "no"), "key"):
        provider.replies = [reply]
        done = cli("init", "--judge", "openai:mock")
        assert done.status == 2 and said in done.err and not Path("evigate.toml").exists()


def test_a_key_that_is_only_found_is_not_used(cli, provider):
    assert "Model (Enter for none)" in in_a_terminal("\n")
    assert cli("init", "other").status == 0
    assert (judge_written(), provider.requests) == ("local", [])


def test_a_terminal_is_asked_until_a_model_works(provider):
    provider.replies = [RIGHT]
    assert "use local, cascade, quote, or a name like" in in_a_terminal("gpt\nopenai:mock\n")
    assert judge_written() == "openai:mock"
