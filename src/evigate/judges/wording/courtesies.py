"""Closed tables of phrases. One clears a sentence only if it accounts for every word of it."""

from __future__ import annotations

import re

from evigate.judges.wording.short_replies import is_only, plain, words
from evigate.text.sentences import sentences

_COURTESY = words(
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there)?|(?:good)?bye|take care"
    r"|(?:many )?thanks?(?: you)?(?: (?:so|very) much)?"
    r"(?: for (?:waiting|asking|confirming|your patience|letting me know|getting in touch))?"
    r"|you(?:'re| are) (?:very |most )?welcome|my pleasure|(?:happy|glad) to help"
    r"|(?:i'm |i am )?(?:so |very )?sorry(?: about that| to hear that| for the (?:wait|trouble))?"
    r"|(?:good|great) question|got it|understood|i understand|good luck|safe travels"
    r"|(?:i )?hope (?:this|that) helps|have a (?:good|great|nice|wonderful) (?:day|evening|weekend|trip)"
    r"|(?:is there )?anything else(?: (?:that )?i can (?:help|assist)(?: you)? with)?(?: today)?"
    r"|how (?:can|may) i (?:help|assist)(?: you)?(?: today)?|i (?:don't|do not) know"
    r"|i (?:cannot|can't) answer(?: this| that)?",
    "[你您]好|(?:非常)?(?:谢谢|感谢)[你您]?|不客气|再见|(?:非常|很)?抱歉|对不起|收到|明白了?|我?无法回答"
    "|还有(?:什么|其他)(?:问题|需要|可以帮[你您]的)吗|希望对[你您]有所?帮助",
)
# After a request these are courtesies. After a question of yes or no, they are its answer.
_ASSENT = words(
    r"of course|certainly|sure(?: thing)?|absolutely|no problem|no worries|ok(?:ay)?|alright|great|perfect",
    "好的|没问题|当然(?:可以)?",
)
_ASKS = re.compile(
    r"[?吗呢]|能不能|可不可以|^(?:can|could|may|is|are|do|does|will|would|should|am|was|were) "
)
_OPEN_QUESTION = re.compile(r"(?:what|when|where|which|who|why|how(?! about))\b[^,]*$")
_SOURCES = (
    r"(?:the )?(?:(?:given|provided|above) )?(?:passages?|documents?|context|sources?|information)"
    r"(?: \d(?:(?:,| and|, and) \d){0,5})?(?: provided| given)?"
)
_REFERENCE = re.compile(
    rf"(?i) ?\((?:see |from )?{_SOURCES}\)|,? ?\b(?:based on|according to) {_SOURCES}(?=\W?$|[,:]),? ?"
    r"|^(?:根据|依据)(?:以上|上述|所?提供的)?(?:资料|文档|材料|信息|内容)[，,：:]"
    r"|^(?:sure|certainly|of course|answer|step \d|好的|[你您]好)[,:，：] ?"
)


def is_a_courtesy(sentence: str, question: str) -> bool:
    """Tell whether a sentence is made of courtesies alone, as a reply to `question`."""
    asked = (part.text for part in sentences(question) if _ASKS.search(plain(part.text)))
    may_be_a_yes = not all(_OPEN_QUESTION.match(plain(text)) for text in asked)
    known = (_COURTESY,) if may_be_a_yes else (_COURTESY, _ASSENT)
    return len(sentence) < 200 and is_only(plain(sentence), *known)


def is_an_assent(sentence: str) -> bool:
    return (
        len(sentence) < 200
        and is_only(said := plain(sentence), _COURTESY, _ASSENT)
        and bool(_ASSENT.search(said))
    )


def without_references(sentence: str) -> str:
    """Leave out "according to passage 1" and the like, which a small model takes for a claim."""
    text = _REFERENCE.sub("", sentence).strip()
    return text[:1].upper() + text[1:] if sentence[:1].isupper() else text
