"""Every example in the manual is run. In a console block, each line shown must be printed."""

import asyncio
import importlib
import inspect
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from provider import calls, says
from release.test_surface import named
from support import ROOT, python, write

import evigate
from evigate import Config

PAGES = sorted(
    [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
)
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
EXAMPLES = [
    pytest.param(kind, code, id=f"{page.relative_to(ROOT)}-{number}")
    for page in PAGES
    for number, (kind, code) in enumerate(
        re.findall(r"```(python|toml|console)\n(.*?)```", page.read_text(), re.S)
    )
]
STEP = re.compile(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)(?:\$ echo \$\?\n(\d)\n)?", re.M)
PUBLIC = re.findall(r"(?m)^python ([\w.]+)$", (ROOT / "tests/release/surface.txt").read_text())


@pytest.fixture
def clone():
    ignored = shutil.ignore_patterns(".evigate", "*.db")
    shutil.copytree(ROOT / "examples", "examples", ignore=ignored)


def run_console(cli, code):
    """A command must exit with 0, unless `echo $?` shows otherwise. `…` stands for any text."""
    for command, shown, status in STEP.findall(code):
        program, *arguments = shlex.split(command)
        done = SimpleNamespace(status=0, out="", err="")
        if program in ("evigate", "python"):
            done = (cli if program == "evigate" else python)(*arguments)
        elif program == "cd":
            os.chdir(*arguments)
        else:
            subprocess.run([program, *arguments], check=True)
        assert done.status == int(status or 0), (command, done.out, done.err)
        for line in filter(None, shown.splitlines()):
            assert re.search(".*".join(map(re.escape, line.strip().split("…"))), done.out), done.out


@pytest.mark.parametrize(("kind", "code"), EXAMPLES)
def test_example(cli, clone, kind, code, request):
    if "OpenAI()" in code:
        hours = calls(("opening_hours", {})), says("The shop is open from 9 to 18.")
        ruling = (
            '{"sentences": [{"n": 1, "verdict": "supported", "proof": [[2, "open from 9 to 18"]]}]}'
        )
        request.getfixturevalue("provider").replies = [*hours, says(ruling)]
    if kind == "python":
        with asyncio.Runner():  # or the loop that Pydantic AI makes for `run_sync` is never closed
            exec(compile(code, write("example.py", code), "exec"), {"__name__": "__main__"})
    elif kind == "toml":
        assert Config.load(write("evigate.toml", code)).policy
    else:
        run_console(cli, code)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_tutorial(cli, clone, page):
    blocks = re.findall(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', page.read_text(), re.S)
    for kind, file, code in blocks:
        if file:
            write(file, code)
        elif kind != "text":
            assert kind == "console"
            run_console(cli, code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    listed = {named(x) for x in re.findall(r"(?m)^::: (\S+)", (ROOT / "docs/api.md").read_text())}
    found = (each.name for each in pkgutil.walk_packages(evigate.__path__, "evigate."))
    modules = [evigate, *(importlib.import_module(name) for name in found if "__" not in name)]
    exported = [f"{x.__name__}.{name}" for x in modules for name in getattr(x, "__all__", ())]
    assert [each for each in exported if named(each) not in listed] == []


def test_every_public_function_says_what_it_does_with_each_argument():
    lacking = []
    for path in PUBLIC:
        owner, _, name = path.rpartition(".")
        if callable(function := named(path)) and inspect.isroutine(function) and name != "__init__":
            said = inspect.getdoc(named(path.removesuffix("_sync"))) if function.__doc__ else ""
        elif inspect.isfunction(function):
            said = named(owner).__doc__
        else:
            continue
        arguments = set(inspect.signature(function).parameters) - {"self", "request_id", "options"}
        lacking += [path] * (not said)
        lacking += [f"{path}({x})" for x in arguments if not re.search(rf"`{x}\b|{x}:", said)]
    assert lacking == []
