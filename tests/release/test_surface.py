"""What is public stays. A line of surface.txt may be added, and never changed or removed.

`python tests/release/test_surface.py` adds the new ones.
"""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import BaseModel

import evigate
from evigate.cli import app
from evigate.guard.setup import Options
from evigate.kernel.commands import COMMANDS
from evigate.kernel.record.events import EVENT_TYPES
from evigate.kernel.replies import Reply
from evigate.server import operating, routes

FILE = Path(__file__).with_name("surface.txt")
# Other modules of the package use these, so they have no underscore. They are not promised.
INTERNAL = re.compile(
    r"Config\.(deciders|inference|judge|planner|policy|record)|(Run|Refused|Classifier)\.__init__"
    r"|(Classifier|Llm|ZeroShot|Scripted\w+)\.(identity|ready|scores|scores_of|prompt|judge|complete)|Query\.key"
    r"|Decision\.(identity|most_cost|scores_of|weigh)"
)


def arguments(name, function):
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {at}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        if each.name != "self" and each.kind != each.VAR_KEYWORD:
            yield f"{name}({each.name}{place}{', required' * (each.default is each.empty)})"


def fields(annotation, seen):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            yield f"field {annotation.__name__}.{name}"
            yield from fields(field.annotation, seen)
    for inner in get_args(annotation):
        yield from fields(inner, seen)


def python_names(seen):
    found = (
        each.name
        for each in pkgutil.walk_packages(evigate.__path__, "evigate.")
        if "__" not in each.name
    )
    for module in [evigate, *map(importlib.import_module, found)]:
        for name in getattr(module, "__all__", ()):
            value, full = getattr(module, name), f"python {module.__name__}.{name}"
            yield full
            yield from fields(value, seen)
            members = vars(value).items() if inspect.isclass(value) else [("", value)]
            for own, member in (
                (n, m) for n, m in members if n == "__init__" or not n.startswith(("_", "model_"))
            ):
                yield f"{full}.{own}".rstrip(".")
                if inspect.isroutine(member) and inspect.isfunction(
                    function := getattr(member, "__func__", member)
                ):
                    yield from arguments(f"{full}.{own}".rstrip("."), function)


def surface():
    seen = set()
    yield from (line for line in python_names(seen) if not INTERNAL.search(line))
    yield from (f"guard option {name}" for name in Options.__annotations__)
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"cli {name} {each.opts[0]}" for each in command.params)
    for route in (*routes.router.routes, *operating.router.routes):
        yield from (f"route {method} {route.path}" for method in route.methods)
    yield from (
        f"command {name} by {who}" for name, each in COMMANDS.items() for who in each.callers
    )
    yield from (f"event {name}" for name in EVENT_TYPES)
    for record in (*COMMANDS.values(), *EVENT_TYPES.values(), Reply):
        yield from fields(record, seen)


def test_nothing_public_is_gone_and_nothing_is_public_by_accident():
    promised, offered = set(FILE.read_text().splitlines()), set(surface())
    assert sorted(promised - offered) == []
    assert sorted(offered - promised) == []
    assert len(evigate.__all__) <= 25


if __name__ == "__main__":
    FILE.write_text(
        "".join(f"{line}\n" for line in sorted({*FILE.read_text().splitlines(), *surface()}))
    )
