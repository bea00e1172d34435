"""What the manual shows stays. A line of surface.txt may be added, and never changed or removed.

`python tests/release/test_surface.py` adds the new ones. Stored events have golden files instead.
"""

import importlib
import inspect
import re
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import BaseModel

import evigate
from evigate.cli import app
from evigate.guard.setup import Options
from evigate.kernel.commands import COMMANDS
from evigate.kernel.replies import Reply
from evigate.server import operating, routes

FILE = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
FOR_CONTRIBUTORS = ("architecture.md", "benchmarks.md")


def named(path):
    module, _, name = path.rpartition(".")
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError:
        return getattr(named(module), name, None)


def reference():
    """The names of docs/api.md, each with the members that its page lists."""
    page = (ROOT / "docs/api.md").read_text()
    for path, options in re.findall(r"(?m)^::: (\S+)\n((?: .*\n)*)", page):
        value = named(path)
        yield path, value
        only = re.search(r"members: \[(.*)\]", options)
        for name, member in vars(value).items() if inspect.isclass(value) else ():
            if name == "__init__":
                is_listed = "merge_init_into_class: false" not in options
            elif only:
                is_listed = name in only[1].split(", ")
            else:
                is_hidden = name.startswith(("_", "model_")) or name in (
                    "weigh",
                    "identity",
                    "ready",
                )
                is_code = inspect.isroutine(member) or isinstance(member, property)
                is_listed = is_code and not is_hidden and bool(member.__doc__)
            if is_listed:
                yield f"{path}.{name}", getattr(member, "__func__", member)


def shown_as_code():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")]
    texts = [page.read_text() for page in pages if page.name not in FOR_CONTRIBUTORS]
    docstrings = "\n".join(value.__doc__ or "" for _, value in reference())
    code = re.findall(r"(?s)```.*?```|`[^`\n]+`", "\n".join([*texts, docstrings]))
    attributes = re.findall(r"(?m)^ +(\w+): ", docstrings)
    return {*re.findall(r"[\w-]+", " ".join(code)), *attributes}


def arguments(name, function):
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {at}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        if each.name != "self" and each.kind != each.VAR_KEYWORD:
            yield f"{name}({each.name}{place}{', required' * (each.default is each.empty)})"


def fields(annotation, shown, seen):
    """Those that are shown, and that are reached through fields that are shown."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            if name in shown:
                yield f"field {annotation.__name__}.{name}"
                if annotation is not evigate.Trace:  # the manual shows none of its parts' fields
                    yield from fields(field.annotation, shown, seen)
    for inner in get_args(annotation):
        yield from fields(inner, shown, seen)


def surface():
    shown, seen = shown_as_code(), set()
    for path, value in reference():
        if value is not Options:
            yield f"python {path}"
        yield from arguments(f"python {path}", value) if inspect.isfunction(value) else ()
        yield from fields(value, shown, seen)
    yield from (f"guard option {name}" for name in Options.__annotations__)
    for name, command in typer.main.get_command(app).commands.items():
        flags = (each.opts[0] for each in command.params)
        yield from (f"cli {name} {flag}" for flag in flags if flag in shown or flag[0] != "-")
    for route in (*routes.router.routes, *operating.router.routes):
        yield from (f"route {method} {route.path}" for method in route.methods)
    for name, command in COMMANDS.items():
        yield from (f"command {name} by {who}" for who in command.callers if name in shown)
    for record in (*COMMANDS.values(), Reply):
        yield from fields(record, shown, seen)


def test_nothing_public_is_gone_and_all_that_the_manual_shows_is_promised():
    promised, offered = set(FILE.read_text().splitlines()), set(surface())
    assert sorted(promised - offered) == []
    assert sorted(offered - promised) == []
    assert len(evigate.__all__) <= 25


if __name__ == "__main__":
    FILE.write_text(
        "".join(f"{line}\n" for line in sorted({*FILE.read_text().splitlines(), *surface()}))
    )
