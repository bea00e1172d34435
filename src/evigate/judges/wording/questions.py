"""The form of a question: its parts, and the type of answer it wants."""

from __future__ import annotations

import re
from typing import Literal

from evigate.text.figures import figures
from evigate.text.script import has_han
from evigate.text.terms import CHINESE_QUESTION_WORDS, query_terms

Wanted = Literal["time", "amount", "person", "place", "reason", "method", "list", "yes_no", "thing"]

_WH = r"what|when|where|which|who|whom|whose|why|how"
_AUXILIARY = r"is|are|was|were|do|does|did|can|could|should|must|may|will|would|has|have|had"
_WANTED: list[tuple[Wanted, str]] = [
    ("reason", r"\bwhy\b|\bwhat (?:causes|caused|happens)\b|为什么|为何|原因|為什麼"),
    ("amount", r"\bhow (?:many|much|long|old|far|often|big|large|high|tall|fast|soon)\b"
     r"|\bwhat percent|多少|多久|多[长大高远重]|几(?![乎何])|幾"),
    ("time", r"^\W*when\b|\b(?:what|which) (?:year|date|day|month|century|decade|time)\b"
     r"|什么时[候间]|何时|哪一?[年天]|几月"),
    ("method", r"\bhow\b|\bwhat (?:should|do|can) (?:i|we|you) (?:do|check)\b|\bwhat to do\b"
     r"|\bsteps\b|怎么|怎样|如何|步骤|怎麼"),
    ("list", r"\b(?:what|which) are\b|^\W*list\b|哪些|哪几"),
    ("person", r"\bwho(?:m|se)?\b|谁|誰|哪位"),
    ("place", r"\bwhere\b|哪[里儿裡]|何处|什么地方"),
    ("yes_no", rf"^\W*(?:{_AUXILIARY})\b(?!.*\b(?:{_WH})\b)|[吗嗎]|是否|能否|(.)不\1"),
]  # fmt: skip
_NEXT_QUESTION = re.compile(
    rf"(?<=\?)\s+(?=\w)|(?<=？)(?=\w)|,? and (?=(?:{_WH})\b(?: \w+){{0,2}} (?:{_AUXILIARY}|to)\b)",
    re.IGNORECASE,
)
_TWO_THINGS = re.compile(
    r"(?P<lead>what (?:is|are) the )(?P<a>[\w -]{3,40}?),? and (?:the )?(?P<b>[\w -]{3,40}?)"
    r"(?P<tail> (?:of|for|in) .+|\W*)",
    re.IGNORECASE,
)
_TWO_THINGS_ZH = re.compile(
    r"(?P<lead>.+的|)(?P<a>[^的]{2,8})[和及](?P<b>[^的]{2,8}?)分别(?P<tail>是.+)"
)
_ONE_THING = re.compile(r"\b(?:between|differen|relation|both|pros|terms)", re.IGNORECASE)
_WH_PHRASE = re.compile(
    rf"\b(?:how (?:many|much|long|old|far|often)|(?:what|which) (?:year|kind of|type of)|{_WH})\b",
    re.IGNORECASE,
)
_TIME_WORDS = re.compile(
    r"\d|\b(?:january|february|march|april|may|june|july|august|september|october|november"
    r"|december|century|after|before|when|during|until|if|once|every|daily|ago|\w*days?|weeks?|months?|years?)\b"
    r"|[年月日时朝代期后前纪]",
    re.IGNORECASE,
)
_OTHER_TIME = re.compile(
    r"\b(?:(?:19|20)\d\d|was|were|did|will|last|next|previous\w*|former\w*|old|new|future|ago)\b"
    r"|\d{4}|[去明前]年|[上下]个?月|以[前后]|之[前后]|过去|将|未来|曾|原来",
    re.IGNORECASE,
)


def wanted(question: str) -> Wanted:
    return next((kind for kind, pattern in _WANTED if re.search(pattern, question, re.I)), "thing")


def topic_terms(question: str) -> list[str]:
    """An answer to "how long must …" need say neither "long" nor "must"."""
    return query_terms(re.sub(r"(?i)\b(?:must|may|get|need)\b", " ", _WH_PHRASE.sub(" ", question)))


def has_type(text: str, kind: Wanted) -> bool:
    """False only where code can tell: a time or an amount is asked for, and there is none."""
    if kind == "amount":
        return bool(figures(text) or re.search(r"daily|weekly|monthly|every|每", text, re.I))
    return kind != "time" or _TIME_WORDS.search(text) is not None


def parts_of(question: str) -> list[str]:
    """The questions in "How often, and when must I stop?". Each needs an answer of its own."""
    question = question.strip()
    two = _TWO_THINGS.fullmatch(question) or _TWO_THINGS_ZH.fullmatch(question)
    if two and not _ONE_THING.search(question):
        return [f"{two['lead']}{two[side]}{two['tail']}" for side in "ab"]
    parts = _NEXT_QUESTION.split(question)
    if len(parts) == 1 and has_han(question):
        parts = re.split("[，,]", question)
    asks = CHINESE_QUESTION_WORDS if has_han(question) else re.compile(rf"(?i)\b(?:{_WH})\b|\?")
    if 1 < len(parts) <= 4 and all(asks.search(part) and query_terms(part) for part in parts):
        return parts
    return [question]


def names_a_time(question: str) -> bool:
    return _OTHER_TIME.search(question) is not None


def asks_about_own(question: str) -> bool:
    """True for "what is my plan?", false for "how do I change my plan?"."""
    return bool(
        re.match(r"(?i)\W*(?:(?:what|when|which|where)(?:['’]s| is| are| was) my |我的)", question)
    )


def is_a_question(message: str) -> bool:
    """As against a few keywords."""
    asks = re.search(rf"(?i)[?？]|\b(?:{_WH})\b|^(?:{_AUXILIARY})\b", message)
    return bool(asks or CHINESE_QUESTION_WORDS.search(message))


_MEASURES = {
    "mass": r"\b(?:weighs?|weight|how heavy)\b|多重|重量",
    "length": r"\bhow (?:tall|wide|deep|far)\b|\b(?:height|width|depth)\b|多[宽深远]",
}
_EXTREMES = (r"\bmax(?:imum)?\b|最[高大多长]|上限", r"\bmin(?:imum)?\b|最[低小少短]|下限")


def measures_another(question: str, text: str) -> bool:
    """A weight is asked for, and the text has only lengths; or a minimum, and it has a maximum."""
    asked, said = question.lower(), text.lower()
    for one, other in (_EXTREMES, _EXTREMES[::-1]):
        is_opposite = re.search(one, asked) and re.search(other, said) and len(figures(text)) <= 2
        if is_opposite and not (re.search(other, asked) or re.search(one, said)):
            return True
    held = {figure.unit.dimension for figure in figures(text) if figure.unit}
    sought = {kind for kind, words in _MEASURES.items() if re.search(words, asked)}
    names_it = any(re.search(_MEASURES[kind], said) for kind in sought)
    return bool(sought and held & _MEASURES.keys()) and sought.isdisjoint(held) and not names_it
