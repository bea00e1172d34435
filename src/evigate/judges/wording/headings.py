"""A section answers a question when its title and heading, between them, ask the same thing."""

from __future__ import annotations

import functools
import re

from evigate.text.terms import query_terms, terms

# Ways of asking, and the headings under which manuals and runbooks answer them.
_INTENTS = {
    r"\b(?:fix|mitigat|resolv|solv|remed|recover|handl)\w*|\bwhat (?:should|do|can) (?:i|we) do\b"
    r"|\bwhat to do\b|怎么办|解决|处理|修复": "mitigation resolution remediation solution fix 解决 处理",
    r"\b(?:diagnos|debug|troubleshoot|investigat)\w*|\b(?:should|do|to) (?:i |we )?(?:check|look at)\b"
    r"|排查|诊断": "diagnosis troubleshooting debugging investigation 排查 诊断",
    r"\bmean(?:s|ing)?\b|\b(?:triggers?|fires?)\b|^\W*what(?:'s| is)(?= \S+\s*$)|什么意思|含义": (
        "meaning overview description summary abstract 含义 概述 简介"
    ),
    r"\b(?:impact|affect|consequence|effect)s?\b|\bwhat (?:happens|breaks)\b|影响|后果": (
        "impact consequences 影响 后果"
    ),
    r"\bwhy\b|\bcauses?\b|为什么|原因": "rationale motivation causes reasons 原因 理由",
    r"\bhow (?:do|can|should|to)\b|\bsteps\b|怎么|如何|步骤": "method steps procedure usage 方法 步骤 流程",
}
_FILLER = frozenset(terms("alert alerts firing error issue problem get got see need please there"))


def heading_terms(question: str) -> list[str]:
    """What to search headings for, beside the question's own words."""
    named = (names for asking, names in _INTENTS.items() if re.search(asking, question, re.I))
    return [term for names in named for term in terms(names) if len(term) > 1]


def heading_asks(question: str, context: str) -> bool:
    """`context` is `title › heading › …`. Nothing may be asked that the headings do not name."""
    levels = [_named(part) for part in context.split(" › ")]
    if len(levels) < 2:
        return False
    asked, leaf = _named(question), levels[-1]
    own = leaf.difference(*levels[:-1])
    if own and leaf - _FILLER <= asked <= _FILLER.union(*levels):
        return len(own) > 1 or _names_one(asked, levels[:-1])
    intents = [asking for asking in _INTENTS if re.search(asking, question, re.I)]
    if not intents:
        return False
    topic = _named(re.sub("|".join(intents), " ", question, flags=re.I))
    expected = _named(_INTENTS[intents[0]])  # "how do I fix" is about fixing, not about how
    at = next((at for at, level in enumerate(levels) if at and level and level <= expected), 0)
    above = levels[:at]
    return bool(at) and topic <= _FILLER.union(*above) and _names_one(topic, above)


def _names_one(topic: frozenset[str], owners: list[frozenset[str]]) -> bool:
    """Most of a title, so that "pod" does not stand for KubePodCrashLooping."""
    return any(owner and len(topic & owner) >= 0.6 * len(owner) for owner in owners)


@functools.lru_cache(maxsize=4096)
def _named(text: str) -> frozenset[str]:
    """An identifier counts as its parts, and Chinese as its characters."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[的了呢吗是]", " ", text)
    return frozenset(term for term in query_terms(parted) if term.isascii() or len(term) == 1)
