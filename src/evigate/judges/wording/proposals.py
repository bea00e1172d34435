"""A reply that takes up what the assistant proposed: "Yes, go ahead, and use my gift card"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evigate.judges.wording.replies import plain, words
from evigate.judges.wording.writes import short_values, verbs_for
from evigate.kernel.record.evidence import Turn
from evigate.kernel.record.judgement import Write
from evigate.text.script import mentions
from evigate.text.values import values_in

LONGEST = 1000
_ASKS = re.compile(
    r"\?|\b(?:confirm|let me know|proceed|please (?:provide|choose|select))\b|确认|请(?:提供|选择|告)"
)
_CLAUSE = re.compile(r"[^,.;!?。]+\??")
_GO_AHEAD = re.compile(
    r"^(?:(?:oh|ah|ugh|great|thanks|thank you|well|hmm|so|and|then) )*"
    r"(?:yes|yeah|yep|sure|ok(?:ay)?|alright|all right|fine"
    r"|very well|absolutely|correct|confirm(?:ed)?|perfect"
    r"|(?:that |it |all |everything )*(?:sounds|looks) (?:good|great|right|fine)"
    r"|that(?:'s| is) (?:all )?(?:correct|right|fine|perfect)|that works)\b"
    r"|(?:^|please |let's |like to |you can |and |so |just )(?:go ahead"
    r"|proceed|go with|go for|do (?:it|that))\b|\bi confirm\b"
    r"|^(?:please |let's |you can |i(?:'ll| will|(?:'d| would) (?:like"
    r"|prefer) to| want to) )?(?:use|take|choose|pay with)\b"
    r"|^(?:好的?|是的?|对的?|可以|行|没问题|确认|确定|同意|嗯+|没错)[了啊吧的]?$|^(?:那就|那|就|请)(?:用|选|按|刷)|^.{0,4}都对$"
)
_CONDITION = words(
    r"only if|unless|as long as|provided|not (?:yet|now|today|until)"
    r"|before (?:you|we|that|doing|proceeding)|do it myself"
    r"|^(?:if|once|when|after|until|first)|maybe|not sure$",
    "前提|除非|只有|只要|^如果|^要是|的话$|^等(?!级)|之前先|我自己",
)
# These take back a yes that came before them, and give way to one that comes after.
_RETRACTS = words(
    r"wait|hold (?:on|off)|never ?mind|scratch that|second thought"
    r"|(?<!won't )(?<!not )changed? my mind|let me (?:think|check)|kidding"
    r"|(?:don't|do not) (?:do|proceed|go|make|want (?:to|it|that))|^(?:actually )?(?:no|nope|don't|stop)$",
    "等等|等一下|先别|先不|暂时|再想想|算了|^不(?:要|用|了|行)?了?$",
)
_AMENDS = re.compile(
    r"^(?:except|however|actually|just not)\b|\b(?:but|instead|rather)\b|^(?:但|不过|可是)|改成|换成"
)
_DEFERS = words(
    r"if|not|don't|first|after|once|when|until|later|tomorrow|next \w+",
    "不(?!过)|别|明天|以后|稍后|回头|再说",
)
_POLITE = words(
    r"if (?:possible|you (?:can|could|don't mind)|that's (?:ok|okay"
    r"|possible))|no problem|no longer needed|no worries",
    "不需要了|不想要了",
)


def takes_up(message: str, write: Write, history: Sequence[Turn]) -> bool:
    """The assistant asked, this write is what was spoken of, and the user agrees without reserve."""
    if not history or history[-1].role != "assistant" or len(message) > LONGEST:
        return False
    proposal, said = plain(history[-1].text), _POLITE.sub(" ", plain(message))
    verbs, talk = verbs_for(write), plain(" ".join(turn.text for turn in history))
    if not (
        _ASKS.search(proposal) and (verbs.search(f"{talk} {said}") or _names_it(write, proposal))
    ):
        return False
    # A "but" in the middle of a later sentence belongs to that sentence.
    said = re.sub(
        r"([.!] (?![^.!]*\b(?:yes|ahead|proceed|confirm)\b)\w[^.!]{20,}), but\b", r"\1,", said
    )
    agrees, values = False, list(short_values(write.args))
    for clause in (x.strip() for x in _CLAUSE.findall(re.sub(r"(?<=\w)\.(?=\w)", "_", said))):
        goes_ahead = _GO_AHEAD.search(clause) or (verbs.search(clause) and clause.endswith("吧"))
        is_reason = re.split(r"\b(?:because|since|as)\b", clause)[0]
        if clause.endswith("?"):
            continue
        # A correction stands in the way of nothing, if the write has taken it in.
        is_taken_in = any(mentions(clause, value.replace(".", "_")) for value in values)
        if _CONDITION.search(clause) or (_AMENDS.search(clause) and not is_taken_in):
            return False
        if (goes_ahead or _AMENDS.search(clause)) and _DEFERS.search(is_reason):
            return False
        is_put_off = (
            verbs.search(clause)
            and re.search(r"\b(?:it|that|this)\b|^.{0,6}$", clause)
            and _DEFERS.search(is_reason)
        )
        agrees = not (_RETRACTS.search(clause) or is_put_off) and bool(agrees or goes_ahead)
    return agrees and not departs_from(f"{history[-1].text} {message}", write, f"{talk} {said}")


def _names_it(write: Write, proposal: str) -> bool:
    """By its object, where the verbs differ: an invoice is made out, by `send_invoice`."""
    named = (x for x in short_values(write.args) if len(x) > 3 and mentions(proposal, x))
    objects = re.findall(r"[a-z]{4,}", write.action.lower().partition("_")[2])
    return len(set(named)) >= 2 or bool(objects and all(mentions(proposal, x) for x in objects))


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
