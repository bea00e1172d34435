"""What an action's result says of its write, where the form of the result makes that plain.

Any sign of an error, a refusal or a wait counts. A result confirms only if it has no such sign, and
is in a closed table, says that the action's own deed was done, or is a record with no prose in it.
All else is left to a language model, and without one the write is unknown.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from evigate.judges.wording.short_replies import plain, words
from evigate.kernel.record.base import ReceiptStatus
from evigate.kernel.record.judgement import Write
from evigate.text.json_fields import is_an_id_key, words_of
from evigate.text.negation import has_negation

LONGEST, MAX_DEPTH = 2000, 3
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
_REFUSED = words(
    "errors?|fail(?:ed|ure)?|declined|rejected|denied|refused|not found|false",
    "失败|错误|拒绝|驳回",
)
_WAITS = words(
    "pending|queued|awaiting|waiting|processing|in progress|(?:under|in) review|requires|needs|on hold",
    "待|排队|处理中|审核中|审批中",
)
_DONE = words(
    "ok|true|success(?:ful|fully)?|succeeded|done|completed?|confirmed|applied|created|added|updated|saved"
    "|sent|paid|booked|reserved|scheduled|issued",
    "成功|完成|已(?:确认|生效|创建|添加|更新|保存|发送|支付|预订|预约|登记)",
)
_QUALIFIES = words(
    "already|previously|will|would|if|but|only|cannot|partial(?:ly)?|dry run",
    "将|如果|但|仅|之前|部分",
)
_ERROR_KEYS = ("error", "errors", "err", "iserror", "errcode", "errorcode", "errormessage")
_CODE_KEYS = ("status", "statuscode", "httpstatus", "code")
_STATUS_KEYS = ("status", "state", "result", "outcome", "状态", "结果")
_PROSE_KEYS = ("message", "msg", "reason", "detail", "warning", "note", "原因", "消息")
_WRAPPER_KEYS = ("result", "data", "response", "body", "payload", "output")
_NOTHING: tuple[object, ...] = (None, False, "", "0", [], {})
_STRICTEST_FIRST: tuple[ReceiptStatus | None, ...] = ("unknown", "failed", "pending", None)


def status_in(result: Any, write: Write, depth: int = 0) -> ReceiptStatus | None:
    """Give the status that a result plainly shows, or None if it has to be read."""
    if result is False:
        return "failed"
    if not result:
        return "unknown"  # returning is no proof
    if isinstance(result, str):
        return _in_words(result, write)
    if isinstance(result, bool | int | float):
        return "verified_applied" if result > 0 and not 400 <= result < 600 else None
    if depth > MAX_DEPTH or not isinstance(result, Mapping | list):
        return None
    if isinstance(result, Mapping):
        return _in_record(result, write, depth)
    statuses = {status_in(item, write, depth + 1) for item in result}
    return statuses.pop() if len(statuses) == 1 else None


def after_error(error: str) -> ReceiptStatus:
    """Give the status of a write that reports `error`."""
    return "unknown" if _UNCERTAIN.search(error[:LONGEST]) else "failed"


def _in_words(text: str, write: Write) -> ReceiptStatus | None:
    if _ERROR.match(text[:200]):
        return after_error(text)
    said = _past_of(write).sub("done", plain(text[:LONGEST]).replace("_", " ")).strip(" .!。")
    if _REFUSED.fullmatch(said):
        return "failed"
    if _WAITS.match(said) and not _REFUSED.search(said):
        return "pending"
    is_in_doubt = any(sign.search(said) for sign in (_REFUSED, _WAITS, _QUALIFIES))
    if is_in_doubt or has_negation(said) or len(text) > LONGEST:
        return None
    is_a_reference = len(text.split()) <= 2 and re.fullmatch(r"[ -~]*\d[!-~]*", text)
    return "verified_applied" if is_a_reference or _DONE.search(said) else None


def _past_of(write: Write) -> re.Pattern[str]:
    """`cancel_order` has done its work if the order is cancelled, and `decline_invite` if declined."""
    deeds = [*words_of(write.action)[:1], *words_of(write.description)[:1]]
    english = [
        rf"{re.escape(deed.rstrip('ey'))}[a-z]?(?:ed|en)" for deed in deeds if deed.isascii()
    ]
    chinese = [f"已{re.escape(deed[:2])}" for deed in deeds if not deed.isascii()]
    return words("|".join(english) or "(?!)", "|".join(chinese))


def _in_record(record: Mapping[Any, Any], write: Write, depth: int) -> ReceiptStatus | None:
    """What only repeats an argument is no sign of anything: `set_status(status="rejected")`."""
    sent = list(write.args.values())
    fields = {
        re.sub(r"[\W_]", "", str(key).lower()): value
        for key, value in record.items()
        if not (value in sent and (isinstance(value, str) or write.args.get(key) is value))
    }
    codes = [fields.get(key) for key in _CODE_KEYS]
    if any(fields.get(key) not in _NOTHING for key in _ERROR_KEYS) or any(
        type(code) is int and 400 <= code < 600 for code in codes
    ):
        return after_error(str(record))
    flags = {key: value for key, value in fields.items() if isinstance(value, bool)}
    own_flags = [
        value for key, value in flags.items() if _in_words(key, write) == "verified_applied"
    ]
    stated = [
        value for key, value in fields.items() if key in _STATUS_KEYS and isinstance(value, str)
    ]
    wrapped = [
        fields[key]
        for key in _WRAPPER_KEYS
        if isinstance(fields.get(key), Mapping | bool) and fields[key] != {}
    ]
    objects = [value for value in fields.values() if isinstance(value, Mapping) and value]
    wrapped = wrapped or (objects if len(fields) == 1 else [])
    signs = [status_in(sign, write, depth + 1) for sign in (*own_flags, *stated, *wrapped)]
    if "failed" in signs:
        return after_error(str(record))
    if signs:
        return _strictest(signs)
    if prose := [fields[key] for key in _PROSE_KEYS if fields.get(key)]:
        return _strictest(status_in(text, write, depth + 1) for text in prose)
    is_the_object = len(fields) < len(record) or any(is_an_id_key(str(key)) for key in record)
    return "verified_applied" if is_the_object and all(flags.values()) else None


def _strictest(statuses: Iterable[ReceiptStatus | None]) -> ReceiptStatus | None:
    found = set(statuses)
    return next((status for status in _STRICTEST_FIRST if status in found), "verified_applied")
