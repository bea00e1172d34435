"""The verbs by which people ask for a write, in families that mean the same."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping

from evigate.kernel.record.judgement import Write
from evigate.text.script import normalise

# The words that may name an action of the family; then those that only a user would say.
_FAMILIES = [
    ("send|email|e-mail|mail|message|text|notify|reply|forward",
     r"issue|msg|tell|ping|let \w+(?: \w+)? know|shoot|drop|write to|fire off|remind"
     "|发|寄|告诉|通知|回复|转告|说一?声"),
    ("book|reserve|schedule", "get|grab|set up|arrange|make a (?:booking|reservation)|订|约|定|安排"),
    ("move|reschedule|postpone", "push|shift|change|bump|bring|switch|改|挪|移|调|推|提前|延|换"),
    ("cancel|unsubscribe|terminate", "call off|scrap|kill|drop|end|取消|退|撤|作废"),
    ("refund|reimburse", "money back|credit|退"),
    ("return", "send back|退"),
    ("exchange|replace|swap", "switch|change|换"),
    ("pay|transfer|wire", "send|move|settle|付|转|汇|缴|交|打|还"),
    ("delete|remove|erase|purge", "trash|bin|wipe|clear|get rid of|drop|nuke|删|清|去掉|移除"),
    ("update|change|modify|edit|set|rename|upgrade|downgrade",
     "add|remove|switch|correct|fix|adjust|make|改|更新|换|设|调|加|升"),
    ("create|add|open|file|register", "make|raise|log|new|set up|sign|建|加|开|提|登记|报"),
    ("order|buy|purchase", "get|place|reorder|下单|买|订"),
    ("restart|reboot", "bounce|kick|重启"),
    ("deploy|release|publish|post", "ship|push|roll out|部署|发|上线"),
    ("lock|freeze|block|disable|suspend", "deactivate|turn off|锁|冻结|挂失|停|禁用"),
    ("close|archive|resolve", "mark|关|归档"),
    ("share|invite|grant", "give|add|分享|共享|邀请|授权"),
]  # fmt: skip


def _pattern(verbs: str) -> str:
    """English verbs are whole words, in any of their forms."""
    english = [verb.removesuffix("e") for verb in verbs.split("|") if verb.isascii()]
    chinese = [verb for verb in verbs.split("|") if not verb.isascii()]
    forms = rf"(?<![a-z])(?:{'|'.join(english)})(?:e|e?s|\w?ed|\w?ing|l?ation|ment)?(?![a-z])"
    return "|".join([forms, *chinese])


ANY_VERB = re.compile(_pattern("|".join(verbs for family in _FAMILIES for verbs in family)))


def verbs_for(write: Write) -> re.Pattern[str]:
    """What a user may call this action."""
    return _verbs_for(write.action, write.description)


@functools.lru_cache(maxsize=256)
def _verbs_for(action: str, description: str) -> re.Pattern[str]:
    name = re.findall(r"[^\W_]+", normalise(re.sub("(?<=[a-z])(?=[A-Z])", " ", action))) or ["?"]
    words = [name[0], *re.findall(r"\w+", normalise(description))[:1], *name[1:]]
    families = [f for word in words for f in _FAMILIES if word in f[0].split("|")]
    if name[-1] == "request":  # `send_return_request` returns something, and sends nothing
        families.reverse()
    return re.compile(_pattern("|".join([*(families[0] if families else ()), re.escape(name[0])])))


def writes_asked_for(message: str) -> int:
    """How many clauses of a message begin with a verb that changes something."""
    clauses = re.split(r"[,;.。]| (?:and|then) |并且?|然后|再", normalise(message))
    lead = re.compile(r"^ ?(?:(?:and|then|also|please|can you|could you) )*")
    found = (ANY_VERB.match if x.isascii() else ANY_VERB.search for x in clauses)
    return sum(
        bool(find(lead.sub("", clause))) and not re.search(r"查|^ ?(?:tell|get|give) me", clause)
        for find, clause in zip(found, clauses, strict=True)
    )


def short_values(value: object) -> Iterator[str]:
    """The names, ids and amounts among the arguments, also by the parts that a user would say."""
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from short_values(inner)
    elif (
        not isinstance(value, bool)
        and 0 < len(text := normalise(str(value))) <= 40
        and text.count(" ") < 3
    ):
        yield re.sub(r"\.0$", "", text)
        yield from re.findall(r"^[a-z]{2,}(?=[.@])|(?<=^[a-z]-)\d+$", text)
