"""The web page: served as three files, or with one trace inside it as a single file."""

from __future__ import annotations

import base64
import hashlib
from importlib.resources import files as package_files

from evigate.audit.trace import Trace

_RUN_VIEW = ("words.js", "parts.js", "answer.js", "turn.js", "run.js")
_SERVED = (
    "api.js",
    "ask.js",
    "review.js",
    "conversation.js",
    "audit.js",
    "statistics.js",
    "main.js",
)
_SHELL = """<!doctype html><html lang="en"><meta charset="utf-8">{head}
<meta name="viewport" content="width=device-width, initial-scale=1"><title>evigate</title>
<link rel="icon" href="data:,">
<header></header><main tabindex="-1"></main><dialog aria-labelledby="place"></dialog>{scripts}</html>"""


def _read(*names: str) -> str:
    return "\n".join(
        (package_files(__package__) / "static" / name).read_text("utf-8") for name in names
    )


def files() -> dict[str, tuple[str, str]]:
    shell = _SHELL.format(
        head='<link rel="stylesheet" href="app.css">', scripts='<script src="app.js"></script>'
    )
    return {
        "/": (shell, "text/html"),
        "/app.css": (_read("app.css"), "text/css"),
        "/app.js": (_read(*_RUN_VIEW, *_SERVED), "text/javascript"),
    }


def standalone(trace: Trace) -> str:
    style, script = _read("app.css"), _read(*_RUN_VIEW, "standalone.js")
    allowed = f"style-src {_allowing(style)}; script-src {_allowing(script)}"
    policy = f"default-src 'none'; img-src data:; {allowed}"
    data = trace.model_dump_json().replace("<", "\\u003c")
    return _SHELL.format(
        head=f'<meta http-equiv="Content-Security-Policy" content="{policy}"><style>{style}</style>',
        scripts=f'<script type="application/json" id="trace">{data}</script><script>{script}</script>',
    )


def _allowing(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
