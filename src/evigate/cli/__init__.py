"""The command line. Modules import the product inside their commands, so `--help` is instant."""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import evigate
from evigate.cli import (
    ask,
    audit,
    calibrate,
    check,
    doctor,
    drive,
    evaluate,
    replay,
    review,
    serve,
    setup,
    storage,
    transcripts,
    tune,
)
from evigate.errors import EvigateError, UsageError, one_line
from evigate.text.script import printable

app = typer.Typer(
    help="Answers from evidence, or a clear reason why not, with a record of every decision.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_COMMANDS: dict[str, Callable[..., Any]] = {
    "ask": ask.ask, "chat": ask.chat, "resume": ask.resume, "check": check.check,
    "audit": transcripts.audit, "gateway": serve.gateway,
    "search": ask.search, "tune": tune.tune,
    "doctor": doctor.doctor, "download": doctor.download,
    "init": setup.init, "index": setup.index, "start": drive.start, "call": drive.call,
    "approve": review.approve, "review": review.review, "cancel": review.cancel,
    "runs": audit.runs, "trace": audit.trace, "verify": audit.verify, "stats": audit.stats,
    "replay": replay.replay, "shadow": replay.shadow,
    "eval": evaluate.evaluate, "qualify": evaluate.qualify, "calibrate": calibrate.calibrate,
    "serve": serve.serve, "token": serve.token, "worker": serve.worker, "mcp": serve.mcp,
    "export": storage.export, "erase": storage.erase, "copy": storage.copy,
}  # fmt: skip
for name, command in _COMMANDS.items():
    app.command(name, short_help=(command.__doc__ or "").partition(". ")[0].rstrip("."))(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"evigate {evigate.__version__}")
        raise typer.Exit


def run(arguments: list[str]) -> int:
    """0 for a recorded result, 2 for bad usage or input, 1 for a fault or a failed check."""
    try:
        status = app(arguments or ["--help"], prog_name="evigate", standalone_mode=False)
        sys.stdout.flush()  # here, where a full disk can still be told
        return int(status or 0)
    except EvigateError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        _drop_output()
        return 0
    except OSError as error:
        where = f"cannot use {error.filename}" if error.filename else "cannot read or write"
        return _fail(f"{where}: {error.strerror or error}; check the disk and its permissions", 1)
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's own usage errors have this
            raise
        context = getattr(error, "ctx", None)
        where = context.command_path if context else "evigate"
        return _fail(f"{error.format_message().rstrip('.')}; see `{where} --help`", 2)


def _drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    try:
        sys.stdout.flush()
    except OSError:  # or it would fail again, and loudly, as the process ends
        _drop_output()
    print(f"evigate: {printable(one_line(message, 600))}", file=sys.stderr)
    return status


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed by the caller
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="replace")  # type: ignore[union-attr]
    if os.environ.get("EVIGATE_LOG", "").lower() == "info":
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
        logging.getLogger("evigate").setLevel(logging.INFO)
    status = run(sys.argv[1:])
    if any(thread is not threading.main_thread() for thread in threading.enumerate()):
        # A source that hangs must not keep the process alive. The ledger is closed by now.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
