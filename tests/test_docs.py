"""Every example in the manual is run. In a console block, each line shown must be printed."""

import re
import shlex
import shutil

import pytest
from support import ROOT, python, write

from evigate import Config

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
EXAMPLES = [
    pytest.param(kind, code, id=f"{page.relative_to(ROOT)}-{number}")
    for page in sorted(PAGES)
    for number, (kind, code) in enumerate(
        re.findall(r"```(python|toml|console)\n(.*?)```", page.read_text(), re.S)
    )
]


@pytest.mark.parametrize(("kind", "code"), EXAMPLES)
def test_example(cli, kind, code):
    shutil.copytree(
        ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".evigate", "*.db")
    )
    if kind == "python":
        exec(compile(code, write("example.py", code), "exec"), {"__name__": "__main__"})
    elif kind == "toml":
        assert Config.load(write("evigate.toml", code)).policy
    else:
        for program, command, shown in re.findall(
            r"^\$ (evigate|python) (.*)\n((?:[^$\n].*\n|\n)*?)(?=\$|\Z)", code, re.M
        ):
            done = (cli if program == "evigate" else python)(*shlex.split(command))
            assert done.status == 0, done.err
            for line in filter(None, shown.splitlines()):
                assert line.strip() in done.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
