"""Progress on stderr and results on stdout. Text from documents or users is never markup."""

from __future__ import annotations

import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.text import Text

from evigate.cli.options import shown
from evigate.kernel.record.result import cost_in_words
from evigate.support import progress
from evigate.text.escaping import HEADING
from evigate.text.script import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from evigate.kernel.record.result import Citation, Result

STYLES = {
    "AUTO": "green", "ALLOW_DEGRADED": "yellow", "ABSTAIN": "cyan", "ESCALATE": "magenta",
    "BLOCK": "red", "failed": "red",
}  # fmt: skip


def console() -> Console:
    wide = None if sys.stdout.isatty() else 10_000  # a pipe gets no line breaks that were not there
    return Console(markup=False, highlight=False, emoji=False, width=wide)


def plain(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        is_in_the_result = getattr(record, "code", None) == "run_failed"
        if record.levelno >= logging.WARNING and not is_in_the_result:
            print(printable(f"warning: {record.getMessage()}"), file=sys.stderr)


@contextmanager
def _logging(handler: logging.Handler) -> Iterator[None]:
    logger = logging.getLogger("evigate")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class Activity:
    """A spinner for the current step, and bars for downloads and indexing."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def showing(self, *, warnings: bool = True) -> Iterator[None]:
        # What a user's own function prints must not end up in the JSON.
        with (
            redirect_stdout(sys.stderr),
            _logging(_Warnings() if warnings else logging.NullHandler()),
        ):
            if not sys.stderr.isatty():
                yield
                return
            self._bars = bars = _bars()
            self._step = bars.add_task("Starting…", total=None, amount="")
            token = progress.display.set(self._track)
            try:
                with bars:
                    yield
            finally:
                progress.display.reset(token)

    def say(self, line: str) -> None:
        if self._bars:
            self._bars.update(self._step, description=printable(line))

    @contextmanager
    def _track(self, task: progress.Task) -> Iterator[progress.Advance]:
        bars, done = self._bars, 0
        assert bars is not None
        bar = bars.add_task(printable(task.label), total=task.total, amount="")

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            scale, unit = (1e6, "MB") if task.unit == "bytes" else (1, task.unit or "files")
            count = f"{done / scale:,.0f}/{(task.total or 0) / scale:,.0f} {unit}"
            bars.update(bar, completed=done, amount=count)

        try:
            yield advance
        finally:
            bars.remove_task(bar)

    @contextmanager
    def printing(self, out: TextIO) -> Iterator[None]:
        """Let results go to the real `out` while the work goes on."""
        if self._bars:
            self._bars.stop()
        with redirect_stdout(out):
            yield
        if self._bars:
            self._bars.start()

    def ask(self, prompt: str) -> str | None:
        if self._bars:
            self._bars.stop()
        Console(stderr=True).print(plain(f"{prompt} ", "bold"), end="", soft_wrap=True)
        reply = sys.stdin.readline()
        if self._bars:
            self._bars.start()
        return reply.strip() or None


def _bars() -> Progress:
    from rich.progress import BarColumn, Progress, SpinnerColumn, Task, TextColumn

    class KnownShare(BarColumn):
        def render(self, task: Task) -> Text:  # type: ignore[override]
            return super().render(task) if task.total else Text()  # type: ignore[return-value]

    return Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        KnownShare(),
        TextColumn("{task.fields[amount]}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(*header, box=None, header_style="dim", pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)


def show_result(result: Result, roots: Mapping[str, Path]) -> None:
    """`roots` are the folders of document sources, so that each citation is a path to open."""
    out = console()
    label = result.outcome or result.status
    out.print(plain(f" {label.upper()} ", f"bold reverse {STYLES.get(label, 'blue')}"), "")
    text = plain(_with_paths(result, roots))
    text.highlight_regex(HEADING, "bold")
    text.highlight_regex(r"\[\d+\]", "cyan")
    for near in (near for near in result.nearest if near.highlight):
        text.highlight_words(
            [_indented(near.excerpt[slice(*near.highlight or ())]).strip()], "bold"
        )
    out.print(text, end="\n\n" if result.text else "")
    out.print(plain(_footer(result), "dim"), soft_wrap=True)


def show_passages(found: Sequence[Citation], roots: Mapping[str, Path]) -> None:
    out = console()
    for number, passage in enumerate(found, 1):
        place = passage.locator.within(_path_of(passage, roots))
        out.print(plain(f"[{number}] {place} {passage.url or ''}".rstrip(), "cyan"), soft_wrap=True)
        out.print(plain(_indented(passage.excerpt)), end="\n\n")
    if not found:
        print("No admissible passage matches. `evigate trace last` shows any that were rejected.")


def _indented(text: str) -> str:
    return printable(textwrap.indent(text, "  ", lambda line: True))


def _path_of(cited: Citation, roots: Mapping[str, Path]) -> str:
    if not ((root := roots.get(cited.source)) and cited.document):
        return cited.document or cited.source
    return str(shown(root if root.is_file() else root / cited.document))


def _with_paths(result: Result, roots: Mapping[str, Path]) -> str:
    """Put its folder before each document that a list names."""

    def located(match: re.Match[str]) -> str:
        for root in roots.values():
            file = root if root.name == match[2] and root.is_file() else root / match[2]
            if len(match[2]) < 200 and file.is_file():
                return f"{match[1]}{shown(file)}"
        return match[0]

    text = result.text
    for number, cited in enumerate(result.citations, 1):
        if cited.document:
            file = _path_of(cited, roots)
            text = text.replace(f"\n[{number}] {cited.document}", f"\n[{number}] {file}")
    return re.sub(r"(?m)^(- )([^\n:›]+\.\w+)(?=:| ›|$)", located, text)


def _footer(result: Result) -> str:
    usage = result.usage
    calls = f"{usage.model_calls} model call{'s' * (usage.model_calls != 1)}"
    spent = [f"{usage.tokens:,} tokens in {calls}"] if usage.tokens else []
    spent += filter(None, [cost_in_words(usage.money, usage.unpriced_tokens)])
    next_step = f"why: evigate trace {result.run_id}"
    if any(each.status == "unknown" for each in result.actions):
        next_step = (
            f"to settle it: evigate review {result.run_id} applied (or failed) --reason TEXT"
        )
    elif any(each.kind == "approval" for each in result.pending):
        next_step = f"to go on: evigate approve {result.run_id} (or --deny)"
    elif result.status == "waiting":
        next_step = f"to go on: evigate resume {result.run_id} --answer TEXT (or --decline)"
    elif result.status == "failed":
        next_step = f"to go on: evigate resume {result.run_id}"
    return " · ".join([*spent, next_step])
