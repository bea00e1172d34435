"""What a user's wording shows of a fact that a safety rule needs."""

from __future__ import annotations

import functools
import re
from typing import Literal

from evigate.judges.wording import short_replies
from evigate.judges.wording.short_replies import COURTESY, UNSURE, is_only, plain, words
from evigate.kernel.record.judgement import DOES_NOT_KNOW, Judgement, Query
from evigate.kernel.record.policy import Fact, in_language
from evigate.text.figures import figures
from evigate.text.negation import has_negation
from evigate.text.script import mentions
from evigate.text.sentences import sentences

Says = Literal["true", "false", "nothing"]

SILENT = Judgement(label="irrelevant")
UNCLEAR = Judgement(label="partial")

# A comma divides clauses, except in a list such as "no tingling, numbness or weakness".
_CLAUSE = re.compile(
    r"(?<=\?)|[;.!。\n]|,(?!(?: ?\w+,){0,12} ?(?:\w+,? ){0,2}n?or )|\b(?=but\b|although|however)"
    r"|\band(?! needles)\b|(?=但|不过|可是)"
)
_YES = re.compile(
    r"(?:(?:oh|um+|well|sadly),? )?(?:(?:ye+s+|yea+h?|ye?p|yup|ya|unfortunately|definitely|afraid so)\b"
    r"|(?:y|true|correct|i do|i have|i am|it is|it does|(?:a|just a) (?:little|bit)(?: bit)?|sometimes"
    r"|slightly|kinda|kind of|very)(?: ?[,.!;]|$))"
    r"|(?:是的?|对的?|有的?|嗯+|会的?|一点点?|偶尔)(?:[,。!;啊呀 ]|$)"
    "|会?有一?[点些]"
)
_NO = words(
    r"n|no+|nope?|nah|false|negative|not|never|none|neither|nothing|zero|without|free(?: of)?"
    r"|[a-z]+n't(?<!can't)",
    "不是|不会|没有|木有|[没不无否未]",
)
_ALL_IS_FINE = words(
    r"(?:(?:i|it|everything|all|they)(?:'m|'s| am| is| are| feels?)? |feeling |feels )?"
    r"(?:(?:all|totally|completely|perfectly|just|absolutely|pretty) )?(?:fine|good|normal|ok(?:ay)?|great)",
    "(?:我|一切|感觉){0,3}(?:都|挺|很|完全){0,3}(?:正常|好)(?:着|得很)?|放心",
)
_DENIAL_FILLER = words(
    r"completely|totally|sir|ma'am|btw|take|taken|taking|on|felt|feel|anyone|cent|penny"
    r"|but|though|tho|i|i'm|i've|am|is|are|it|it's|there|there's|do|does|did|have|has|had|got|been|get|having|experienced?"
    r"|experiencing|noticed?|any|anything|a|an|the|my|in|of|or|nor|at all|whatsoever|like that|that|those"
    r"|these|either|ever|currently"
    r"|at the moment|right now|so far|definitely|absolutely|really|sort|kind"
    r"|such|one|bit|even|thankfully|luckily|once|all|signs?|problems?|issues?|symptoms?",
    "一[点次回]儿?|完全|从来|目前|现在|根本|任何|这[种个些样]|那[种个些样]|情况|症状|问题|感觉|出现|本人|毛病|史|一分钱"
    "|[吃在用对]|这类|但是?|不过|[我也都有过从并还和或感]",
)
_SOMEONE_ELSE = words(
    r"he|she|they|his|her|their|someone|people|mother|mum|mom|father|dad|wife|husband|partner|son|daughter"
    r"|friend|sister|brother|kids?|child|baby|grand\w+|neighbou?r|colleague|coworker|aunt|uncle|roommate|dog|cat"
    r"|husbands|boss",
    "[他她妈爸姐妹哥弟]|母亲|父亲|老[公婆伴]|孩子|儿子|女儿|朋友|同事|邻居|奶奶|爷爷|家人|室友|别人|有人"
    "|[婆舅姨叔猫狗]|闺蜜|对象|老板|些人",
)
_NOT_A_REPORT = words(
    r"if|whether|in case|what|would|could|should|might|can|when"
    r"|avoid|prevent|risk|read|heard|used to|free"
    r"|gone(?= away|$)|stopped|worried|afraid|scared|fine|normal|good",
    "如果|要是|万一|假如|会不会|是不是|什么|怎么|预防|避免|听说|以前|担心|怕|吗|好了|消失|[啥哪几]|排除|正常|多少",
)
_PUT_OFF = words(
    "if|unless|until|wait|later|after|before|next|yet|once|rest|stop|hold",
    "如果|等|以后|之后|再|休息|停|暂",
)
_SELF = words("i|i'm|i've|my|me", "我")
_ASKS_ONLY = re.compile(
    r"(?:(?:and|so|ok(?:ay)?|also),? )?(?:what|how|when|where|which|who|(?:can|should|may) i)\b[^,;]*"
    r"|[^,;]*(?:多[少久长]|几[次组天个周]|什么时候|怎么做|如何)[^,;]*"
)
OWN_STATE = words(
    r"my|me|i'm|i've|am|i (?:get|have|had|keep|was)|feel\w*|cannot|[a-z]+n't|with|why|since|while|when i"
    r"|if|normal|this|these|stop \w+|help\w*|cause\w*|mean\w*",
    "我(?!应该|要|需要|可以|能|该|每)|感觉|觉得|不|没|了|还|才",
)
_EXCEPTION = words(
    r"only|just|except|apart|other than|besides|unless|until|when|if|since|now|today|sometimes|still"
    r"|but|though|although|however|more|like|actually|well|wait",
    "就是|只|除|但|不过|可是|有时|偶尔|时候|今天|现在|刚|后来|倒|才",
)
_WISH = re.compile(
    r"(?:i )?(?:just )?(?:want|wanted|need|wondering|asking|checking)\b|(?:只是|就是?)?想"
)
_PAIN = words("pain(?:ful)?|sore|soreness|ache[sy]?|aching|hurts?", "酸[痛疼]?|疼痛?|痛")
_OTHER_COMPLAINT = words(
    "stiff(?:ness)?|tired|cough(?:ing)?|runny nose|stuffy|hungry|itchy",
    "僵硬?|累|困|饿|咳嗽?|流鼻涕|鼻塞|痒",
)
_COMPLAINT_FILLER = words(
    "just|only|a|bit|little|some|it's|its|it|is|i'm|really|kind of|very|and",
    "就是|只是|只有|有一?[点些]儿?|比较|很|挺",
)


_plain_keyword = functools.lru_cache(maxsize=1024)(plain)


def read(query: Query) -> Judgement | None:
    """None if the wording does not settle it."""
    assert query.fact
    fact, message = query.fact, query.excerpts[0]
    said, is_reply = plain(message.text), message.asked == query.question
    if is_reply and is_only(said, UNSURE, COURTESY, _DENIAL_FILLER) and UNSURE.search(said):
        return Judgement(label="partial", cause=DOES_NOT_KNOW)
    answers_another = message.asked and not is_reply and _is_bare_reply(said)
    if answers_another or short_replies.is_greeting(said):
        return SILENT
    if fact.type == "boolean":
        found = says(query)
        is_denied = (
            "true" not in found.values() and not query.statement and _is_denied(query, is_reply)
        )
        return Judgement(label="supports", value="false") if is_denied else _conclusion(found)
    if fact.type == "number":
        values = [str(x.value) for x in figures(said) if is_reply or not x.doubtful]
    else:
        values = [choice for choice in fact.choices if mentions(said, choice)]
    if not values:
        return None if is_reply else SILENT
    qualified = has_negation(said) or UNSURE.search(said) or _SOMEONE_ELSE.search(said)
    is_plain = is_reply and len(set(values)) == 1 and (not qualified or said == plain(values[0]))
    return Judgement(label="supports", value=values[0]) if is_plain else None


def _is_bare_reply(said: str) -> bool:
    for figure in figures(said):
        said = said.replace(figure.text, " ")
    return is_only(said, _NO, COURTESY, _DENIAL_FILLER) or bool(short_replies.approves(said))


def says(query: Query) -> dict[str, Says | None]:
    """What each sentence of the message says of a yes-or-no fact, or None if it is not plain."""
    assert query.fact
    message = query.excerpts[0]
    # A yes or a no says nothing to an open question, whose statement the query then holds.
    is_reply = message.asked == query.question and not query.statement
    return {
        part.text: _sentence_says(
            plain(part.text), query.fact, query.question, is_reply and not at, is_reply
        )
        for at, part in enumerate(sentences(message.text))
    }


def _conclusion(found: dict[str, Says | None]) -> Judgement | None:
    said = set(found.values())
    if "true" in said:
        return Judgement(label="supports", value="true")
    return None if None in said else SILENT


def is_hedged(said: str) -> bool:
    return bool(UNSURE.search(said) or _PUT_OFF.search(said))


def may_be_a_report(said: str) -> bool:
    return bool(_SELF.search(said)) and not (
        _SOMEONE_ELSE.search(said) or _NOT_A_REPORT.search(said)
    )


def names_it(said: str, fact: Fact) -> bool:
    return any(mentions(said, _plain_keyword(keyword)) for keyword in fact.keywords)


def _sentence_says(
    said: str, fact: Fact, question: str, leads: bool, is_reply: bool
) -> Says | None:
    clauses = clauses_of(said)
    # 疼吗？ is answered with 疼.
    echoes = (
        bool(clauses)
        and not clauses[0].isascii()
        and re.search(f"{re.escape(clauses[0])}[吗不]", question)
    )
    says_yes = leads and (_YES.match(said) or echoes)
    if says_yes and not any(
        names_it(x, fact) and has_negation(_without(x, fact.keywords)) for x in clauses
    ):
        return None if len(clauses) > 1 and _NO.fullmatch(clauses[1]) else "true"
    is_sure = not (_SOMEONE_ELSE.search(said) or UNSURE.search(said))
    is_own = is_reply or bool(_SELF.search(said))
    if is_sure and any(_reports(clause, fact, is_own) for clause in clauses):
        return "true"
    asks_only = _ASKS_ONLY.fullmatch(said) and not (OWN_STATE.search(said) or names_it(said, fact))
    is_idle = is_only(said, COURTESY) or (
        is_reply and not leads and is_only(said, _ALL_IS_FINE, COURTESY)
    )
    return "nothing" if asks_only or is_idle else None


def _reports(clause: str, fact: Fact, is_own: bool) -> bool:
    if not names_it(clause, fact):
        return False
    rest = _without(clause, fact.keywords)
    in_doubt = _NO.search(rest) or has_negation(rest) or _NOT_A_REPORT.search(rest)
    return not (in_doubt or clause.endswith("?")) and (is_own or _is_terse(rest))


def _is_terse(rest: str) -> bool:
    """Chinese leaves out the subject, as in 手有点发麻. More words than that may name another."""
    return not rest.isascii() and len(re.findall(r"\w", rest)) <= 8


def clauses_of(said: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE.split(said) if re.search(r"\w", clause)]


def _is_denied(query: Query, is_reply: bool) -> bool:
    """One clause is a whole denial, and nothing after it can take that back."""
    assert query.fact
    fact, clauses = query.fact, clauses_of(said := plain(query.excerpts[0].text))
    if len(said) > short_replies.LONGEST or UNSURE.search(said) or _SOMEONE_ELSE.search(said):
        return False
    questions = " ".join(in_language(fact.question, language) for language in ("en", "zh"))
    denials = [_is_a_denial(clause, fact, questions) for clause in clauses]
    naming = [at for at, clause in enumerate(clauses) if names_it(clause, fact)]
    if not all(denials[at] for at in naming) or not (naming or (is_reply and any(denials[:1]))):
        return False
    return all(
        denials[at] or _leaves_it_denied(clauses[at], fact, query.question, was_named=bool(naming))
        for at in range(min(naming, default=0), len(clauses))
    )


def _is_a_denial(clause: str, fact: Fact, question: str) -> bool:
    """It has one negation, and no word beyond those of the question and of grammar."""
    bare = _without(clause, fact.keywords)
    if names_it(clause, fact):  # "no fever or chills"
        bare = re.sub(r"\bn?or (?:\w+ ?){1,2}$", " ", bare)
    doubled = re.sub(r"^(?:no+|nope|nah) (?=.)|^(.{1,3})\1+$|(?<=..)也不(?!是)", r"\1", bare)
    asked = re.findall(r"[a-z]{3,}|[^\W\da-z]", _NO.sub(" ", plain(question)))
    rest = _without(_DENIAL_FILLER.sub(" ", _NO.sub(" ", bare)), asked)
    for stem in {word[:5] for word in (*asked, *fact.keywords) if len(word) > 5 and word.isascii()}:
        rest = re.sub(rf"\b{re.escape(stem)}\w*", " ", rest)
    # "No feeling in my hand" denies something else than was asked about.
    denies_feeling = re.search(
        r"\b(?:feel|felt)(?!s? (?:any|it|that))|没有?感觉|[没无]有?知觉", bare
    ) and not names_it(clause, fact)
    has_one = 1 in (len(_NO.findall(bare)), len(_NO.findall(doubled)))
    return has_one and is_only(rest, COURTESY) and not (denies_feeling or "?" in clause)


def _leaves_it_denied(clause: str, fact: Fact, question: str, *, was_named: bool) -> bool:
    if is_only(clause, _ALL_IS_FINE, COURTESY) or _WISH.match(clause):
        return True
    topic = plain(" ".join([question, *fact.keywords])).replace("刺痛", "")  # that is tingling
    others = [kind for kind in (_PAIN, _OTHER_COMPLAINT) if not kind.search(topic)]
    if any(kind.search(clause) for kind in others) and is_only(clause, *others, _COMPLAINT_FILLER):
        return True
    return was_named and not (_EXCEPTION.search(clause) or has_negation(clause))


def _without(text: str, phrases: list[str]) -> str:
    for phrase in sorted(map(_plain_keyword, phrases), key=len, reverse=True):
        edge = r"\b" if phrase.isascii() else ""
        text = re.sub(rf"{edge}{re.escape(phrase)}s?{edge}", " ", text)
    return text
