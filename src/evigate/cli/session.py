"""An agent at a terminal."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any, TypeVar

from evigate.agent.agent import Agent
from evigate.agent.pilot import NOTHING_TO_SEARCH
from evigate.cli import options as o
from evigate.cli.terminal import Activity, show_result
from evigate.errors import UsageError
from evigate.kernel.record.result import Result
from evigate.support.threads import run_sync
from evigate.text.script import language_of, printable

_T = TypeVar("_T")
_MORE_ANSWERS = {
    "en": "For more answers, let a language model judge (--judge PROVIDER:MODEL), or accept more "
    "wrong ones (--max-risk 0.2).",
    "zh": "想得到更多答案，可以让语言模型来判定（--judge PROVIDER:MODEL），"
    "或接受更高的错误率（--max-risk 0.2）。",
}


class Session:
    """Shows progress while it works, and puts questions to the user in place."""

    def __init__(
        self,
        origin: o.Origin,
        store: str | None,
        *,
        no_input: bool = False,
        interactive: bool | None = None,
        asking: bool = False,
    ) -> None:
        self.activity = Activity()
        ask_user: Callable[[str], str | None] | None = None
        if no_input:
            ask_user = _decline
        elif interactive or (interactive is None and sys.stdin and sys.stdin.isatty()):
            ask_user = self.activity.ask
        config = o.config_from(origin)
        if asking and not (config.sources or config.actions):
            raise UsageError(NOTHING_TO_SEARCH)
        with self.activity.showing():
            self.agent = Agent(
                config, store=store, ask_user=ask_user, on_progress=self.activity.say
            )
        self.agent.runtime.engine.origin = origin | {
            name: [re.sub(r"(?<=://)[^/@]*@", "", each) for each in value]  # no password is stored
            for name, value in origin.items()
            if isinstance(value, list)
        }

    def __enter__(self) -> Session:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.agent.close()
        if kind is KeyboardInterrupt:
            print("evigate: interrupted; `evigate resume last` goes on", file=sys.stderr)

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        with self.activity.showing():
            return run_sync(work)

    def messages(self) -> Iterator[str]:
        while True:
            print("\n> ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if not line or line.strip() in ("/exit", "/quit"):
                return
            if line.strip():
                yield line.strip()

    @property
    def roots(self) -> dict[str, Path]:
        """The folder or file of each source that has one."""
        sources = self.agent.config.sources.items()
        return {name: path for name, each in sources if (path := getattr(each, "path", None))}

    def show(self, result: Result, json: bool, heading: str | None = None) -> None:
        if heading:
            print(printable(heading))
        show(result, self.roots, json)
        if result.nearest and not (json or heading) and self.agent.config.agent.judge == "local":
            print(_MORE_ANSWERS[language_of(result.text.partition("\n")[0])])


def show(result: Result, roots: dict[str, Path], json: bool) -> None:
    if not json:
        return show_result(result, roots)
    if result.status == "failed":
        print(f"evigate: {result.text}", file=sys.stderr)
    return o.print_json(result)


def _decline(prompt: str) -> None:
    return None
