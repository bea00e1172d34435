"""A tool's reply that reports an error is no confirmation, and no evidence."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_ERROR = re.compile(
    r"(?i)\W{0,3}(?:(?:an? )?(?:\w+ )?(?:error|exception|failure)\b(?![- ](?:report"
    r"|log|ticket|free))|\w+(?:Error|Exception)\b|err\b|traceback"
    r"|(?:\w+ ){0,2}(?:failed|was (?:declined|refused|denied))\b|(?:could|can)(?: ?not"
    r"|n?'t)\b|unable to|invalid\b|not (?:found|allowed|authori[sz]ed)"
    r"|(?:permission|access) denied|unauthori[sz]ed|forbidden|sorry\b|(?:request )?timed out"
    r"|(?:http )?[45]\d\d (?:bad|not|internal|service|gateway|conflict|forb|unauth)"
    r"|[^\W\da-z]{0,6}(?:错误|失败|出错|异常|超时)|无法|抱歉)"
)
# After these the write may still have been made.
_UNCERTAIN = re.compile(
    r"(?i)time[d ]*out|deadline|connection|network|\b5\d\d\b|internal|unavailable\W*$"
    r"|service unavailable|gateway|unknown error|unexpected"
    r"|partial|traceback|(?-i:[a-z]Error\(|Exception)|超时|连接|网络|未知|内部|异常"
)
_FLAGS = ("ok", "success", "succeeded", "successful")
_FAILED = ("error", "failed", "failure", "fail", "失败", "错误")


def decoded(reply: Any) -> Any:
    """Some frameworks have turned a tool's result into JSON text by now."""
    if isinstance(reply, str) and reply.lstrip().startswith(("[", "{", "null")):
        with suppress(ValueError, RecursionError):
            return json.loads(reply)
    return reply.model_dump(mode="json") if hasattr(reply, "model_dump") else reply


def reports_an_error(reply: Any) -> bool:
    """An error string, or an object with an error field."""
    reply = decoded(reply)
    if isinstance(reply, list | tuple) and len(reply) == 1:
        return reports_an_error(reply[0])
    if not isinstance(reply, Mapping):
        return isinstance(reply, str) and _ERROR.match(reply[:200]) is not None
    fields = {re.sub("[^a-z]", "", str(key).lower()): value for key, value in reply.items()}
    codes = [fields.get(key) for key in ("status", "statuscode", "httpstatus", "code")]
    return (
        any(
            fields.get(key) not in (None, False, "", "0", [], {})
            for key in ("error", "errors", "err", "iserror", "errcode", "errorcode", "errormessage")
        )
        or any(fields.get(key) is False for key in _FLAGS)
        or any(str(fields.get(key)).lower() in _FAILED for key in ("status", "result", "outcome"))
        or any(type(code) is int and 400 <= code < 600 for code in codes)
    )


def leaves_it_open(error: str) -> bool:
    """Whether this error is of a kind after which the write may still have been made."""
    return _UNCERTAIN.search(error[:2000]) is not None


def error_in(reply: Any) -> str:
    """Its message, where it has one for a person. Else all of it."""
    found = decoded(reply)
    while isinstance(found, Mapping):
        found = next(
            (found[key] for key in ("message", "error", "detail", "reason") if found.get(key)), None
        )
    is_all_said = isinstance(found, str) and leaves_it_open(found) == leaves_it_open(str(reply))
    return found if is_all_said else str(reply)
