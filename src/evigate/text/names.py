"""Names that tell near twins apart: the R7 from the R7 Plus, grade 2 from grade 3, 一级 from 二级."""

from __future__ import annotations

import functools
import re
from collections import defaultdict

from evigate.text.figures import plain
from evigate.text.numerals import chinese_number
from evigate.text.terms import STOP_WORDS, simplified
from evigate.text.units import UNITS

_VARIANT = r"plus|pro|max|mini|lite|ultra|air|se|xl|neo|增强版|专业版|标准版|青春版"
_CODE = re.compile(
    r"(?<![a-z\d_.-])(?P<code>[a-z]{1,8}-?\d[a-z\d]{0,8}(?:\.\d{1,4}){0,3}|\d{1,4}(?:\.\d{1,4}){2,3})"
    rf"(?![a-z\d_])(?P<variant>\+|(?: ?(?:{_VARIANT})(?![a-z])){{1,2}})?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"(?<![A-Za-z])(?P<kind>[A-Za-z]{3,20}):? (?P<value>\d{1,3}|[A-HJ-Z])(?![\w'’%/-]|[.,:]\d)"
    rf"(?:(?P<variant> (?i:{_VARIANT})\b)| (?P<unit>[a-z]{{1,12}}))?"
)
_CLASSED = re.compile(
    r"(?<![\dA-Za-z])(?P<value>[一二三四五六七八九十]{1,3}|\d{1,2}|[A-Z甲乙丙丁]) ?(?P<kind>[级类档型区等])"
)
_PROPER = re.compile(r"\b[Tt]he (?P<name>[A-Z][a-z]{2,}) (?P<kind>[a-z]{3,})\b")  # the Porto office
_YEAR = re.compile(r"(?<![\w.$£€-])(?:19|20)\d\d(?![\da-zA-Z%]|[.,]\d| ?[元个人])", re.ASCII)
# After these a number is an amount, and names nothing.
_COUNTING = STOP_WORDS | {
    "after", "before", "over", "under", "within", "only", "every", "least", "most", "last", "next",
    "first", "past", "get", "got", "take", "need", "pay", "buy", "use", "around", "between", "until",
}  # fmt: skip

Names = dict[str, set[str]]


@functools.lru_cache(maxsize=2048)
def names_in(text: str) -> Names:
    """For each family of names, such as `r#` or `grade`, the members that the text holds."""
    text, found = simplified(plain(text)), defaultdict(set)
    for match in _CODE.finditer(text):
        code = match["code"].lower().replace("-", "")
        found[re.sub(r"\d+", "#", code)].add(
            code + (match["variant"] or "").lower().replace(" ", "")
        )
    for match in _NUMBERED.finditer(text):
        if match["kind"].lower() not in _COUNTING and match["unit"] not in UNITS:
            found[match["kind"].lower().removesuffix("s")].add(
                match["value"] + (match["variant"] or "").lower()
            )
    for match in _CLASSED.finditer(text):
        value = match["value"]
        is_numeral = value[0] in "一二三四五六七八九十"
        found[match["kind"]].add(str(chinese_number(value)) if is_numeral else value)
    for match in _PROPER.finditer(text):
        if match["kind"] not in STOP_WORDS and match["name"].lower() not in STOP_WORDS:
            found[f"the {match['kind']}"].add(match["name"].lower())
    return dict(found)


def names_another(one: str, other: str) -> bool:
    """Whether the texts name members of one family, and none of them in common."""
    ours, theirs = names_in(one), names_in(other)
    return any(ours[family].isdisjoint(theirs[family]) for family in ours.keys() & theirs.keys())


def dates_another(question: str, text: str) -> bool:
    """Whether the question names a year, and the text only other years."""
    asked, held = set(_YEAR.findall(question)), set(_YEAR.findall(text))
    return bool(asked and held) and asked.isdisjoint(held)
