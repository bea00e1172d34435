"""Every behavioural setting is in a configuration's id, and nothing else is."""

import copy
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from evigate import Config
from evigate.guard.setup import Setup

BASE = {
    "agent": {"max_risk": 0.1, "support": "strict", "judge_timeout": 9},
    "budget": {
        "money": 9,
        "commands": 9,
        "judge_calls": 9,
        "characters": 9,
        "attempts_per_minor_gap": 1,
    },
    "sources": {
        "docs": {"type": "documents", "path": "a"},
        "logs": {"type": "logs", "path": "a", "year": 2020},
    },
    "actions": {
        "book": {
            "function": "tools:book",
            "records": {"room": {"from": "docs"}},
            "rules": {"free": {"require": "room.free", "reason": "It is taken."}},
        }
    },
    "facts": {"pain": {"question": "Pain?"}},
    "rules": {"flag": {"when": "pain"}},
}
OTHER = {
    "support": "balanced", "when_asked_enough": "wait", "outcome": "BLOCK", "on_unknown": "BLOCK", "when": "!pain",
    "on_failure": "REJECT", "on_partial": "REJECT", "timezone": "Asia/Tokyo", "success_wording": "audit",
    "judge": "quote", "model": "openai:gpt-5", "policy": ["grade"], "grades": ["X"], "min_grade": "B", "allow": "true",
    "kept_for_answer": "0.5", "max_risk": 0.2, "statuses": ["a"], "versions": ["a"], "jurisdictions": ["a"],
    "keywords": ["a"], "attempts": 5, "day_first": True, "lookup": "tools:book", "target": ["room"], "needs_basis": ["room"], "snapshot": "a",
    "statement": "a", "failed_when": "reply == 0",  "params": {"room": {}}, "unit": "day", "search": "words", "gates": {"own": "true"},
    "unverified": "deliver", "fallback": "Call us.", "multilingual_support": "a/b",
    "approval_when": "true", "reviewer_when": "true", "from": ["logs"], "where": "record.a == 1", "require": "false",
}  # fmt: skip
# Places; what only a language model uses; and what cannot change alone.
APART = {
    "path",
    "manifest",
    "tuned",
    "require_qualified",
    "spans",
    "webhook",
    "retention",
    "mcp",
    "model_timeout",
    "max_output_tokens",
    "price",
    "judge_price",
    "type",
    "channel",
    "fact_type",
    "choices",
    "hierarchy",
    "function",
    "excerpts",
    "guard",  # it is in the id of the guard's own configuration, below
}


@pytest.fixture(autouse=True)
def tools():
    write("tools.py", "def book(key, room): return 1\n")


def settings_of(record, path=()):
    for name, field in type(record).model_fields.items():
        value, name = getattr(record, name), field.alias or name
        if name in APART or name == "kinds":
            continue
        if hasattr(type(value), "model_fields"):
            yield from settings_of(value, (*path, name))
        elif isinstance(value, dict):
            yield from (
                each
                for key, inner in value.items()
                for each in settings_of(inner, (*path, name, key))
            )
        else:
            yield (*path, name), value


def changed(name, value):
    if name in OTHER or name == "facts":
        return OTHER.get(name, ["pain"])
    return (
        not value
        if isinstance(value, bool)
        else value + 1
        if isinstance(value, int | float | Decimal)
        else value + "x"
    )


def test_each_setting_changes_the_id():
    base, ids = Config.from_dict(BASE), []
    for (*tables, name), value in settings_of(base):
        data = table = copy.deepcopy(BASE)
        for each in tables:
            table = table.setdefault(each, {})
        table[name] = changed(name, value)
        ids.append(Config.from_dict(data).id)
        assert ids[-1] != base.id, (tables, name)
    assert len(set(ids)) == len(ids) > 70


def test_each_setting_of_a_guard_changes_the_id_of_its_runs():
    others = {
        "sources": ["find"],
        "actions": ["pay"],
        "unverified": "deliver",
        "fallback": "Call us.",
    }
    tables = [{}, *({name: value} for name, value in others.items())]
    ids = {Setup(config={"guard": {"sources": ["look"]} | table}).config.id for table in tables}
    assert len(ids) == len(tables)


@settings(max_examples=20)
@given(st.randoms(), st.text("abc/", min_size=1))
def test_order_paths_comments_and_secrets_do_not(monkeypatch, random, word):
    def shuffled(value):
        if not isinstance(value, dict):
            return value
        return {
            k: word if k == "path" else shuffled(value[k])
            for k in random.sample(list(value), len(value))
        }

    write("tools.py", "def book(key, room): return 1\n")
    before = Config.from_dict(BASE).id
    monkeypatch.setenv("OPENAI_API_KEY", word)
    write("tools.py", f"# {word}\ndef book(key, room):\n    return 1\n")
    operating = {"require_qualified": True, "retention": {"erase_after": "9d"}}
    assert Config.from_dict(shuffled(BASE) | operating).id == before
    write("tools.py", "def book(key, room): return 2\n")
    assert Config.from_dict(BASE).id != before
