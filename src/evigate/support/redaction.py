"""Error texts come from other people's code, and may quote a key. The ledger must never hold one."""

from __future__ import annotations

import os
import re

from evigate.errors import EvigateError, one_line

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|DSN", re.IGNORECASE)
_SECRET = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"
    r"|(?:(?<=bearer )|(?<=basic ))[\w.~+/=-]{8,}"
    r"|\b(?:sk|pk|ghp|xox[a-z])[-_][\w*-]{8,}",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(
    r"""((?:key|token|secret|password|passwd|pwd|signature|sig)["']? ?[=:] ?["']?)[^\s&"',;]+""",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _ASSIGNED.sub(r"\1***", _SECRET.sub("***", text))


def for_a_log(error: BaseException) -> str:
    """Any message but our own may quote what a user said, so only its type is given."""
    return safe_description(error) if isinstance(error, EvigateError) else type(error).__name__


def safe_description(error: BaseException) -> str:
    """Redacted before it is cut short, so that no half of a key is left."""
    message = one_line(redact(str(error)[:5000]).encode(errors="replace").decode(), 400)
    if isinstance(error, EvigateError):
        return message
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
