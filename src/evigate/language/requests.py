"""What a message asks for, by its form. These are the default back ends of the agent's decisions."""

from __future__ import annotations

import re
from collections.abc import Mapping

from evigate.language.script import normalise
from evigate.language.success import writes_asked_for
from evigate.language.terms import query_terms, terms
from evigate.language.wording import is_greeting

_FORBIDS = re.compile(
    r"\b(?:don't|dont|do not|never|no need to|not to|stop|without|hold off on|rather you didn't)"
    r"(?! forget| worry| hesitate| know| think| have| mind| care)((?: [\w']+){1,4})"
    r"|(?:不要|不用|先别|别(?!忘|的|人)|不必|无需|请勿|先不|暂不)([^,。;]{1,12})"
)
_MUSES = re.compile(
    r"\b(?:should i|shall i|what if|what would|what happens|how (?:do|would|can) i|maybe|perhaps"
    r"|i might|thinking (?:of|about)|wondering (?:if|whether) i|not sure)\b"
    r"|要不要|该不该|如果我|也许|在考虑|怎么"
)
_CHINESE_VERBS = {
    "send": "发|寄", "email": "发|邮", "book": "订|约", "move": "改|挪|移|调", "cancel": "取消|退",
    "delete": "删", "pay": "付|转", "transfer": "转", "restart": "重启", "order": "下单|买|订",
}  # fmt: skip
_FOLLOWS = re.compile(
    r"^(?:and|what about|how about|also|go on|continue|more|then)\b|^(?:那么?|还有|继续)|呢\??$"
)
_REFERS = re.compile(r"\b(?:it|its|that|this|they|them|those|there)\b|它|这个|那个|那里")


def route(message: str, candidates: Mapping[str, str]) -> str:
    if is_greeting(message):
        return "greeting"
    return "action" if writes_asked_for(message) else "research"


def follow_up(message: str, candidates: Mapping[str, str]) -> str | None:
    """Where the wording cannot tell, the search and the judge try both readings."""
    said = normalise(message)
    leans = _REFERS.search(said) and len(query_terms(said)) <= (4 if said.isascii() else 16)
    return "follow_up" if _FOLLOWS.search(said) or leans else None


def intent(text: str, candidates: Mapping[str, str]) -> str | None:
    """`text` is the action on its first line, and then what the user said since the run began."""
    action, _, message = normalise(text.replace("\n", "\0", 1)).partition("\0")
    verb = (terms(action.replace("_", " ")) or [""])[0]
    ruled_out = [english or chinese for english, chinese in _FORBIDS.findall(message)]
    for words in ruled_out:
        named = verb in terms(words) or re.search(_CHINESE_VERBS.get(verb, "$^"), words)
        if named or re.match(r" (?:do|change|touch) (?:any|it|that)|做|执行|了", words):
            return "not_requested"
    unclear = any(writes_asked_for(words) for words in ruled_out) and not writes_asked_for(
        _FORBIDS.sub("", message)
    )
    return None if unclear or _MUSES.search(message) else "requested"
