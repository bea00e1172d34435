"""How questions and claims about a running system are worded."""

from __future__ import annotations

import functools
import re

from evigate.text.dates import MONTHS
from evigate.text.script import normalise
from evigate.text.terms import terms
from evigate.text.times import Span, span_in

_HAPPENING = re.compile(
    r"\b(?:wrong|happen\w*|going on|broke\w*|fail\w*|slow|down|crash\w*|spik\w*|outage|incident"
    r"|errors?|warnings?|logs?|metrics?|alerts?|firing|anomal\w*|unusual|healthy?|shows?|latency)\b"
    r"|怎么了|怎么回事|发生|故障|异常|报错|错误|失败|变慢|很慢|日志|指标|告警|问题|显示|延迟"
)
_HOW_TO = re.compile(
    r"^(?:how (?:do|can|should|to)|what (?:does .+ mean|should))\b|如何|怎么[办处]"
)
_CAUSE = re.compile(r"\b(?:why|cause[ds]?|causing|reason)\b|为什么|为何|原因|根因|导致")
_OPEN_ENDED = re.compile(
    r"\bwhat(?:'s| is| was| went| has)? (?:wrong|happen|going on)|\bwhat do(?:es)? .{1,80} show"
    r"|怎么了|怎么回事|发生了?什么|出了什么|显示了?什么"
)
_GENERIC = (
    "log metric show any anything there record happen last past between around since during after "
    "before until hour minute day today yesterday time service system high highest peak look like "
    "going wrong error warning attempt request return occur see get unusual problem issue slow down "
    "afternoon morning evening night logged cause reason am pm utc often line entry fire firing alert"
)


def asks_about_system(question: str) -> bool:
    said = normalise(question)
    return span_in(question) != Span() or bool(_HAPPENING.search(said) and not _HOW_TO.search(said))


def asks_for_cause(question: str) -> bool:
    return _CAUSE.search(normalise(question)) is not None


def asks_what_is_seen(question: str) -> bool:
    return _OPEN_ENDED.search(normalise(question)) is not None


@functools.cache
def _generic() -> frozenset[str]:
    return frozenset(terms(_GENERIC))


def words_sought(question: str) -> list[str]:
    """What a question names that a log might hold, without its time and the words that only ask."""
    if asks_what_is_seen(question):
        return []
    words = re.findall(r"[A-Za-z][\w.$-]*\w|(?<![\w:-])\d{3,}(?![\w:年-])", question)
    times = re.compile(
        rf"(?i)(?:{'|'.join(MONTHS)})(?:[a-z]*(?:ary|ber|ch|il|ust)|e|y)?|(?:19|20)\d\d"
    )
    return [w for w in words if not (_generic().issuperset(terms(w))) and not times.fullmatch(w)]


def matches_symptom(symptom: str, context: str, text: str) -> bool:
    """Whether a passage names an alert, or holds most of the words of a log's message."""
    wanted, held = set(terms(symptom)), set(terms(f"{context} {text}"))
    if " " not in symptom and symptom.isascii():
        return wanted <= held
    return len(wanted & held) >= max(3, 0.6 * len(wanted))
