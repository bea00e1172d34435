"""No pattern or parser of ours does more than linear work on long, repetitive text.

The regular-expression engine counts no steps, so work is CPU time, as a ratio between two sizes.
Eight times the text may cost 24 times as much; quadratic work costs 64 times.
"""

import ast
import gc
import importlib
import inspect
import itertools
import random
import re
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT

import evigate
from evigate import Config
from evigate.agent.check import check_sync
from evigate.errors import EvigateError
from evigate.sources.documents import readers
from evigate.sources.documents.document import Unreadable
from evigate.sources.documents.passages import passages_of

SMALL, FACTOR, ALLOWED = 1500, 8, 24
NOTICEABLE = 0.0004  # seconds at the small size, below which even quadratic work does no harm
ATOMS = [
    *" \n\t1aA一的，。.,-_:;/\\|*`#<>([{\"'$%@=+&!?", "1, ", "1 ", "1.", "a ", "A ", "a.", "a-", "- ",
    "1 kg ", "no ", "and ", "if ", "I ", "one ", "三十", "不", "1月", "10:30 ", "$1 ", "a: ", "| a ", "a\n",
]  # fmt: skip
SOURCE = Path(evigate.__file__).parent
FILES = {
    ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in sorted(SOURCE.rglob("*.py"))
    if file.stem != "__main__"
}
WITH_PATTERNS = [name for name, file in FILES.items() if "\nimport re\n" in file.read_text()]
OF_LANGUAGE = [name for name in FILES if re.match(r"evigate\.(text|judges\.wording)\.", name)]
ANCHORED = ("match", "fullmatch")


def units(seed, words=(), mixed=12):
    chance = random.Random(seed)
    pool = [*ATOMS, *(f"{word} " for word in words), *words]
    own = chance.sample(pool[len(ATOMS) :], min(8, 2 * len(words)))
    return [*ATOMS, *own, *("".join(chance.choices(pool, k=2)) for _ in range(mixed))]


def cost(work, text):
    began = time.process_time()
    with suppress(ValueError, EvigateError, Unreadable):
        work(text)
    return time.process_time() - began


def worst(work, candidates, lead=""):
    """The first unit whose repetition makes `work` grow too fast, in three tries of three."""
    salt = itertools.count()  # so that no cache answers

    def at(unit, size):
        return cost(work, lead + unit * (size // len(unit) + next(salt) % 20) + "~")

    gc.disable()
    try:
        for unit in candidates:
            if at(unit, SMALL) > NOTICEABLE and all(
                at(unit, FACTOR * SMALL)
                > max(0.02, ALLOWED * min(at(unit, SMALL), at(unit, SMALL)))
                for _ in range(3)
            ):
                return unit
    finally:
        gc.enable()
    return None


def compiled_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from compiled_in(each)


def patterns_of(name):
    """Each with where it stands and how it is used: the named ones, and those written in a call."""
    known, text = vars(importlib.import_module(name)), FILES[name].read_text()
    for label, value in known.items():
        uses = set(re.findall(rf"\b{label}\b(?! ?[:=])(?:\.(\w+))?", text))
        if re.search(rf"(?m)^{label}\b", text):
            method = min(uses) if uses and uses <= set(ANCHORED) and label[0] == "_" else "findall"
            yield from ((label, each, method) for each in compiled_in(value))
    for call in (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)):
        called = re.fullmatch(r"re\.(?!compile|escape)(\w+)", ast.unparse(call.func))
        with suppress(NameError):  # it is made of a function's own values, and tried with that
            if called:
                pattern = re.compile(eval(ast.unparse(call.args[0]), known))
                yield call.lineno, pattern, called[1] if called[1] in ANCHORED else "findall"


@pytest.mark.parametrize("name", WITH_PATTERNS)
def test_patterns(name):
    found = {}
    for label, pattern, method in patterns_of(name):
        use, is_text = getattr(pattern, method), isinstance(pattern.pattern, str)
        words = re.findall(r"(?<![\\<?])\b[a-z]{2,}|[一-鿿]+", str(pattern.pattern))
        work = use if is_text else lambda text, use=use: use(text.encode())
        for lead in ("", random.Random(0).choice(words or "a") + " "):
            if unit := worst(work, units(name, words), lead):
                found[label] = lead, unit
    assert not found


@pytest.mark.parametrize("name", OF_LANGUAGE)
def test_readers_of_language(name):
    found = {}
    for label, function in vars(importlib.import_module(name)).items():
        if (
            label[0] == "_"
            or not callable(function)
            or function.__module__ != name
            or label == "words"
        ):
            continue
        needed = [
            each.annotation
            for each in inspect.signature(function).parameters.values()
            if each.default is each.empty
        ] if not inspect.isclass(function) else []  # fmt: skip
        if needed and set(needed) <= {"str", "Sequence[str]", "Iterable[str]", "list[str]"}:

            def work(text, function=function, needed=needed):
                result = function(*(text if each == "str" else [text] for each in needed))
                return list(result) if inspect.isgenerator(result) else result

            if unit := worst(work, units(name, mixed=4)):
                found[label] = unit
    assert not found


@pytest.mark.parametrize("suffix", ["md", "txt", "rst", "html", "csv", "json", "yaml", "eml"])
def test_readers_of_files(suffix):
    def work(text):
        return list(passages_of(readers.read(f"a.{suffix}", text.encode(), {}), "a"))

    assert not worst(work, units(suffix), "a\n\n")


QUOTING = {"agent": {"judge": "quote"}}
CLINIC = Config.load(ROOT / "examples/clinic/evigate.toml").extended(judge="quote")
SAID = [
    "1, ",
    "1 kg ",
    "no ",
    "I have ",
    "a. ",
    "What? ",
    "and what ",
    "我没有麻木，",
    "$1 and ",
    "1月1日",
]


@pytest.mark.parametrize("door", ["question", "reply", "claim", "claim and evidence"])
def test_whole_runs(door):
    def work(text):
        if door.startswith("claim"):
            evidence = text if "evidence" in door else "It costs $1 and weighs 1 kg."
            return check_sync(f"It is {text}", [evidence], config=Config.from_dict(QUOTING))
        waiting = agent.ask_sync(f"How often? {text * (door == 'question')}")
        return door == "reply" and agent.resume_sync(waiting.run_id, answer=text)

    with evigate.Agent(CLINIC, store=":memory:") as agent:
        assert not worst(work, SAID)
