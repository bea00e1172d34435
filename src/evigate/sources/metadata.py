"""Metadata keys as people write them, mapped to the fields of a passage."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from typing import Any

from evigate.kernel.record.groups import NOBODY, all_of, restrictions
from evigate.sources.status import out_of_force
from evigate.text.dates import parse_period
from evigate.text.script import normalise
from evigate.text.terms import simplified

_SPELLINGS = {
    "title": "title|标题|题目",
    "version": "version|ver|revision|rev|edition|document version|版本|版本号|版次",
    "status": "status|state|document status|doc status|approval status"
    "|statut|état|estado|stato|статус|ステータス|상태|状态|文档状态|文件状态",
    "subject": "subject|applies to|product|适用对象|适用产品|产品|主体",
    "basis": "basis|口径|计算口径",
    "published": "published|date|created|issued|publication date|publish date|published on|updated"
    "|last updated|发布日期|发布时间|日期|公告日期|更新日期",
    "effective_from": "effective|effective from|effective date|effective on|valid from|in effect from"
    "|生效日期|生效时间|生效日|生效|施行日期|实施日期",
    "effective_to": "effective to|effective until|valid until|valid to|valid through|expires|expiry"
    "|expiry date|expiration date|失效日期|失效时间|有效期至|废止日期",
    "jurisdiction": "jurisdiction|region|适用地区|地区|司法辖区",
    "grade": "grade|evidence grade|evidence level|证据等级|证据级别",
    "url": "url|link|source url|permalink|canonical url|网址|链接|原文链接",
    "superseded_by": "superseded by|replaced by|被取代|替代文件",
    "draft": "draft|草稿",
    "restricted_to": "restricted to",
}
_FIELDS = {
    spelling.replace(" ", ""): field
    for field, spellings in _SPELLINGS.items()
    for spelling in spellings.split("|")
}
UNREADABLE_RESTRICTION = (
    "its restricted_to cannot be read, so nobody is served from it; write groups like: hr, legal"
)
DATES = ("effective_from", "effective_to", "published")
_NOTHING = ("", "-", "none", "null", "n/a", "无", "false", "no", "否")
_SAYS_DRAFT = re.compile(r"true|yes|y|on|是|draft|(?:v|no\.? ?|#)?\d[\d./-]*|.*\b(?:19|20)\d\d")


def field_of(key: object) -> str | None:
    """A slip in the spelling of `restricted_to` must not open a document to all."""
    squeezed = re.sub(r"[\W_]+", "", normalise(simplified(str(key))))
    is_a_slip = squeezed.startswith("re") and difflib.get_close_matches(
        squeezed, ["restrictedto"], 1, 0.91
    )
    return "restricted_to" if is_a_slip and squeezed != "restricted" else _FIELDS.get(squeezed)


def nearest_field(key: str) -> str | None:
    """The spelling of which `key` looks like a slip."""
    squeezed = re.sub(r"[\W_]+", "", normalise(key))
    close = difflib.get_close_matches(squeezed, [x for x in _FIELDS if len(x) > 4], 1, 0.8)
    return _FIELDS[close[0]] if close else None


def standard_metadata(given: Mapping[Any, Any]) -> dict[str, str]:
    """Keys that mean nothing to evigate are left out."""
    found: dict[str, str] = {}
    for key, value in given.items():
        if not (field := field_of(key)):
            continue
        if field == "restricted_to":
            found |= (
                {field: both} if (both := all_of(found.get(field), restrictions(value))) else {}
            )
            continue
        listed = value if isinstance(value, list) else [value]
        text = ", ".join(" ".join(str(each).split()) for each in listed if each is not None)
        if key == "published" and normalise(text) in ("true", "false"):  # a flag, not a date
            field, text = "draft", str(normalise(text) == "false")
        if field == "draft" and not _SAYS_DRAFT.fullmatch(normalise(text)):
            continue  # a ship's draft, or the meaning of the word
        # Of two statuses, the one that puts the document out of force counts.
        wins = field not in found or (field == "status" and out_of_force(text))
        if wins and normalise(text) not in _NOTHING:
            found[field] = text[: 2000 if field == "url" else 300]
    for flag, status in (("superseded_by", "Superseded"), ("draft", "Draft")):
        if found.pop(flag, None) and not out_of_force(found.get("status", "")):
            found["status"] = status
    return found


def overridden(own: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """`given` has the last word, except that it cannot publish a draft or lift a restriction."""
    kept = {"status": own["status"]} if out_of_force(own.get("status", "")) else {}
    if both := all_of(own.get("restricted_to"), given.get("restricted_to")):
        kept["restricted_to"] = both
    return {**own, **given, **kept}


def problem_with(metadata: Mapping[str, Any]) -> str | None:
    """Tell the operator of a value that cannot be read, and of what follows from that."""
    if NOBODY in metadata.get("restricted_to", ""):
        return UNREADABLE_RESTRICTION
    for field in (field for field in DATES[:2] if field in metadata):
        try:
            parse_period(metadata[field])
        except ValueError as error:
            return f"it is not admissible until {field} is clear: {error}"
    return None
