"""A reply that takes up what the assistant proposed: "Yes, go ahead, and use my gift card"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evigate.judges.wording.replies import plain, words
from evigate.judges.wording.writes import short_values, verbs_for
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.judgement import Write
from evigate.text.script import mentions
from evigate.text.sentences import sentences
from evigate.text.values import values_in

LONGEST = 1000
_ASKS = re.compile(
    r"\?|\b(?:confirm|let me know|proceed|please (?:provide|choose|select))\b|确认|请(?:提供|选择|告)"
)
_GO_AHEAD = re.compile(
    r"^(?:(?:oh|ah|great|thanks|thank you|well|hmm|alright|all right)\W+)*"
    r"(?:yes|yeah|yep|sure|ok(?:ay)?|alright|absolutely|correct|confirm(?:ed)?"
    r"|perfect|(?:that |it )?(?:sounds|looks) (?:good|great|right|fine)"
    r"|that(?:'s| is) (?:correct|right|fine|perfect)|that works)\b"
    r"|(?:^|please |let's |like to |you can |and |so |, )(?:go ahead"
    r"|proceed|go with|go for|do (?:it|that))\b|\bi confirm\b"
    r"|^(?:please |let's |you can |i(?:'ll| will|(?:'d| would) (?:like"
    r"|prefer) to| want to) )?(?:use|take|choose|pay with)\b"
    r"|^(?:好的?|是的?|对的?|可以|行|没问题|确认|确定|同意|嗯)(?:[,.!。]|$)|^(?:那)?(?:就|请)?(?:用|选|按)"
)
# Wherever they stand, these hold the write back.
_HOLDS = words(
    r"only if|unless|as long as|provided|wait|hold (?:on|off)|not (?:yet"
    r"|now|today|sure)|before (?:you|we|that|doing|proceeding)"
    r"|never ?mind|scratch that|second thought|changed? my mind|(?:don't|do not) (?:do"
    r"|proceed|go|make|want (?:to|it|that))|let me (?:think|check)"
    r"|myself|later|kidding",
    "等等|等一下|先别|先不|暂时|再想想|算了|前提|除非|只有|不要|不用|自己|稍后|之前",
)
# These do where they stand beside the yes, or speak of the write.
_QUALIFIES = words(
    r"but|if|except|instead|however|actually|rather|not|no|don't|first|after|once|when|maybe|until|tomorrow",
    "但|不过|如果|不|别|改成|换成|明天",
)
_POLITE = words(
    r"if (?:possible|you (?:can|could|don't mind)|that's (?:ok|okay|possible))"
    r"|no problem|no longer needed|ordered by mistake|no worries",
    "没问题|不需要了|不想要了",
)


def takes_up(message: str, write: Write, history: Sequence[Turn]) -> bool:
    """The assistant asked, this write is what was spoken of, and the user agrees without reserve."""
    if not history or history[-1].role != "assistant" or len(message) > LONGEST:
        return False
    proposal, said = plain(history[-1].text), _POLITE.sub(" ", plain(message))
    verbs, talk = verbs_for(write), plain(" ".join(turn.text for turn in history))
    if not (_ASKS.search(proposal) and verbs.search(f"{talk} {said}")) or _HOLDS.search(said):
        return False
    parts = [plain(part.text) for part in sentences(_POLITE.sub(" ", message))]
    telling = [part for part in parts if not part.endswith("?")]
    if not any(map(_GO_AHEAD.search, telling)):
        return False
    concerned = (
        x for x in telling if _GO_AHEAD.search(x) or verbs.search(x) or _QUALIFIES.match(x)
    )
    if any(_QUALIFIES.search(re.split(r"\b(?:because|since|as)\b", part)[0]) for part in concerned):
        return False
    return not departs_from(f"{history[-1].text} {message}", write, f"{talk} {said}")


def departs_from(proposal: str, write: Write, talk: str) -> bool:
    """The write is for another object, or another amount, than the one that was put to the user."""
    named = values_in(proposal[-4000:])
    given = [
        x
        for value in short_values(dict(list(write.args.items())[:1]))
        for x in values_in(value)
        if x.kind == "id"
    ]
    for own in given:
        alike = [
            x.key
            for x in named
            if x.kind == "id"
            and len(x.key) == len(own.key)
            and x.key.isalnum() == own.key.isalnum()
        ]
        if alike and not mentions(talk, own.key):
            return True
    amounts = {x.quantity.figure.value for x in named if x.quantity and x.quantity.figure.unit}
    numbers = (
        x
        for name, x in write.args.items()
        if type(x) in (int, float) and re.search("amount|price|sum|金额", name)
    )
    return bool(amounts) and any(not any(float(amount) == x for amount in amounts) for x in numbers)


def hands_over(write: Write) -> bool:
    """To fetch a person is the safe side itself."""
    return bool(re.search(r"(?:^|[_ ])(?:human|supervisor)s?(?:$|[_ ])|人工", plain(write.action)))
