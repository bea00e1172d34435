"""Split someone's prose into the statements that it makes."""

from __future__ import annotations

import re

from evigate.judges.wording.cues import gives_advice
from evigate.text.figures import figures
from evigate.text.sentences import sentences, without_marker

_SOURCE = (
    r"(?:the )?(?:(?:given|provided|above|following|available|retrieved|three|first|second|third) ){0,4}"
    r"(?:information (?:provided |given )?in (?:the )?(?:given |provided )?)?"
    r"(?:passages?|documents?|context|sources?|evidence|information(?: provided| given)?)"
    r"(?: \d+(?:(?:, ?| and |, and | & )(?:passage )?\d+)*)?(?: provided| given| above)?"
)
_REFERENCE = re.compile(
    rf" ?\((?:see |from |source: ?|ref: ?|as (?:\w+ )?in |refer to |according to )?{_SOURCE}[^()]{{0,24}}\)"
    r"| ?\[(?:\d{1,2}(?:, ?\d{1,2})*|[EU]\d[\w.-]*(?:, ?[EU]\d[\w.-]*)*|passage \d+)\]"
    rf"|,? ?\b(?:based (?:solely )?on|according to|as (?:per|\w+ed (?:in|by))) {_SOURCE}(?=\W*$|,|:),?"
    rf"|^(?:in |from ){_SOURCE},"
    rf"|\b{_SOURCE} (?:\w+ )?(?:state|mention|say|suggest|note|indicate|explain|clarifie)s? that"
    r"|^(?:\w+, )?(?:here(?:'s| is) )?(?:the|a|my) (?:brief )?answer to (?:the|your) question"
    r"(?:,? ?[\"“][^\"”]*[\"”])?,?[\w ]{0,48}?(?::|$| is\b(?: that)?:?)|^passage \d+:"
    r"|^(?:sure|certainly|of course|answer|step \d+|好的|答)\s*[,!.:，！：]"
    r"|^(?:根据|依据)(?:以上|上述|所?提供的|现有)?(?:资料|文档|材料|信息|内容)[，,：:]",
    re.IGNORECASE,
)
# Whole sentences that are about the conversation, and say nothing of the world.
_ASIDE = re.compile(
    r"(?:i hope (?:this|that) helps|hope (?:this|that) helps|you're welcome|thank you(?: for asking)?"
    r"|(?:please )?let me know if you (?:have|need) [\w ]{0,50}"
    r"|i(?:'d be (?:happy|glad) to| can) help(?: you)?(?: with that)?"
    r"|good luck|\(?(?:therefore,? |sorry, |i'm sorry, but )?(?:i am |i'm |it is )?"
    r"(?:unable|not able) to answer[\w ]{0,50}"
    r"|i (?:do not|don't) know|i (?:cannot|can't) answer[\w ]{0,40}"
    r"|希望(?:这|以上)?[^，]{0,8}有所?帮助|如有[^，]{0,8}问题，?[^，]{0,12}|我?无法回答[^，]{0,8}|不客气)\W*",
    re.IGNORECASE,
)
# A remark on what the sources lack, as long as it does not go on to fill the hole.
_NOT_COVERED = re.compile(
    rf"(?:[\w ]{{0,24}}[,:] |(?:please note|note|it seems) that )?"
    rf"(?:{_SOURCE} (?:do(?:es)? ?n[o']t|provides? no)"
    r"|(?:i am |i'm |it is )?(?:unable|not possible) to answer|i cannot (?:provide|answer)"
    r"|the user(?:'s question is| is asking| asks)"
    r"|there is (?:no|not enough) (?:\w+ )?information)(?!.*\b(?:but|however|so|although)\b)[^;:]*"
    r"|(?:资料|文档|材料)中?(?:没有|未)(?:提到|提及|说明)[^，；]*",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r".{0,160}\b(?:here (?:is|are)|here's|as follows|the following|these steps|steps)\b.{0,120}:"
    r"|.{0,120}\b(?:are|include|by):"
    r"|.{0,40}(?:如下|以下).{0,20}[:：]|(?:[\w'-]{1,40} ){0,3}[\w'-]{1,20}:",
    re.IGNORECASE,
)
_NUMBERED_SOURCE = re.compile(r"(?i)\b(passages?) \d+(?:(?:,| and|, and) \d+)*")
_THINKING = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)
_EMPHASIS = re.compile(r"\*\*|(?m:^#{1,6} )")


def statements(prose: str) -> list[str]:
    """Without citation marks and pleasantries. Whatever might assert something is kept."""
    text = _EMPHASIS.sub("", _THINKING.sub("", prose))
    # Unlike a document, a reply is not hard-wrapped: each of its lines stands alone.
    parts = (each.text for line in text.splitlines() for each in sentences(line))
    cleaned = (_cleaned(without_marker(part)) for part in parts)
    return list(dict.fromkeys(each for each in cleaned if _asserts(each)))


def _cleaned(sentence: str) -> str:
    text = _REFERENCE.sub("", _REFERENCE.sub("", sentence).strip()).strip(" ,，")
    text = _NUMBERED_SOURCE.sub(r"\1", text)  # the number is a reference, not a figure
    return text[:1].upper() + text[1:] if sentence[:1].isupper() else text


def _asserts(sentence: str) -> bool:
    if not re.search(r"\w", sentence):
        return False
    if any(not figure.doubtful for figure in figures(sentence)) or gives_advice(sentence):
        return True
    return not (
        _ASIDE.fullmatch(sentence)
        or _NOT_COVERED.fullmatch(sentence)
        or _LEAD_IN.fullmatch(sentence)
    )
