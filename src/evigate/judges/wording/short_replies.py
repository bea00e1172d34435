"""Short replies. A reading stands only if it accounts for every word: the rest may take it back."""

from __future__ import annotations

import json
import re

from evigate.kernel.record.judgement import Write
from evigate.text.json_fields import fields_of, words_of
from evigate.text.negation import has_negation
from evigate.text.script import HAN, normalise
from evigate.text.terms import simplified

LONGEST = 300  # characters. Nothing longer is a plain reply.


def words(english: str, chinese: str = "") -> re.Pattern[str]:
    """Any of some English words or phrases, whole, or of some Chinese ones."""
    return re.compile("|".join(filter(None, [rf"(?<![a-z'])(?:{english})(?![a-z'])", chinese])))


def plain(text: str) -> str:
    """In lower case and simplified characters, with the apostrophes that people leave out."""
    # In chat, a space between Chinese clauses stands for a comma.
    parted = re.sub(f"(?<=[{HAN}]) (?=[{HAN}])", "，", text)
    said = simplified(normalise(parted)).replace(" & ", " and ")
    said = re.sub(
        r"\b(do|does|did|have|has|is|are|was|ca|wo|would|should|could|ai)nt\b", r"\1n't", said
    )
    return re.sub(
        r"\b(that|it|let|what)s\b(?<!its)", r"\1's", re.sub(r"\bi(m|ve)\b", r"i'\1", said)
    )


def is_only(text: str, *known: re.Pattern[str]) -> bool:
    for pattern in known:
        text = pattern.sub(" ", text)
    return not re.search(r"\w", text)


COURTESY = words(
    r"thanks?(?: you)?(?: (?:so|very) much| a lot| again)?(?: for (?:your help|asking|checking))?"
    r"|thx|ty|cheers|please|pls|plz|i appreciate (?:it|that|your help)|much appreciated|oh|um+|well|lol"
    r"|god|sadly|honestly|for the record",
    "非常感谢|谢谢[你您]?|谢[了啦]|多谢|感谢|辛苦[你您]?|麻烦[你您]?|拜托|请|[了啦吧啊呀呢哦哈嘞的滴哒呗咯]",
)
_GREETING = words(
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks?(?: you)?(?: a lot| very much)?"
    r"|bye|goodbye)(?: there| again)?",
    "(?:你好|您好|嗨|哈喽|早上好|下午好|晚上好|谢谢你?|多谢|再见)[呀啊]?",
)
UNSURE = words(
    r"not (?:\w+ )?sure|unsure|no idea|(?:don't|do not|can't|cannot) (?:really )?(?:know|tell|say|remember)"
    r"|maybe|perhaps|dunno|idk|rather not say|unknown|hard to (?:say|tell)",
    "不太?(?:知道|确定|清楚)|不记得|记不清|说不[准清上好]|也许|可能|不好说",
)
_NEGATIVE_YES = words(
    "no (?:problems?|prob|worries|objections?|changes?|complaints|doubt)|i don't mind|"
    "(?:i )?(?:don't see )?why not|not a problem",
    "[没木]有?(?:问题|意见|毛病|异议)|没错|无误|不错|不介意|不反对",
)
_APPROVAL = words(
    r"y|ye+s+|yea+h?|ya|yah|ye?p|yup|aye|ok+(?:ay|ey|ie)?|kk?|ofc|mhm|carry on|"
    r"sure(?: thing)?|al(?:l )?right|absolutely"
    r"|definitely|certainly|of course|by all means|correct|exactly|affirmative|confirm(?:ed)?|approved?"
    r"|agreed?|proceed|continue|go(?: right)? ahead|go for it|go on|good to go|let's go|do (?:it|that|so)"
    r"|please do|(?:sounds?|looks?|all|that's|that is|seems) (?:all )?(?:good|great|fine|right|perfect)"
    r"|(?:that|it)(?: would|'d) be (?:great|perfect|fine|lovely|wonderful)|i'm sure|i authori[sz]e"
    r"|awesome|go|perfect|fine|great|lgtm|works for me|that works|green light|make it so",
    r"👍|👌|✅|^\+1$|是|对|好|行|可以|嗯|恩|确认|确定|同意|批准|当然|执行|继续|就这样|就这么[办定]|照办|正确|妥|成"
    "|^中|^要得?|可|赞成|通过|准|开始|动手|就按|[办弄来去冲]吧",
)
_APPROVAL_FILLER = words(
    r"it|it's|that|that's|this|them|the|a|my|all|both|everything|is|are|and|then|now|right|away|just"
    r"|with|to|for|me|you|can|may|i|i'd|would|like|want|let's|as|planned|proposed|ahead|go|off|out|over"
    r"|through|along|do|good|details|changes?|one|so|totally|100|looks|sent|be|love|cool|in"
    r"|up|already|what i wanted|these|those|info|information|e-?mail|message|order|booking|meeting|request"
    r"|room|payment|file|invite|reservation|action|plan|him|her|works|man|mate|kindly|described|listed",
    "直接|赶紧|马上|现在|尽管|放心|[就去来办做弄搞你您我它都也很挺太帮给出掉按照]|这[样么]|这个(?!嘛)|那|一下|说|操作|信息|全部"
    "|[把这他她快噻得喽咧哟]|需要|送|邮件|订单|会议|方案|内容|核对|完全|非常|安排|合适|过去|立[即刻]",
)
WRITE_VERB = words(
    "send|e-?mail|message|text|notify|forward|book|reserve|schedule|move|reschedule|postpone|cancel"
    "|refund|return|exchange|replace|pay|transfer|delete|remove|update|change|modify|edit|set|rename"
    "|create|add|open|file|register|order|buy|restart|deploy|publish|lock|block|close|share|invite",
    "发|寄|通知|订|约|安排|改|挪|移|取消|退|换|付|转|缴|删|更新|建|加|提交|下单|买|重启|部署|冻结|关",
)
_UNDOES = words(
    "cancel|scrap|kill|drop|call off|change|switch|correct that|hold|keep", "取消|撤|退|改|换|停"
)
_REFUSAL = words(
    r"no+|n|nope|nah|not|don't|never(?: mind)?|nevermind|stop|wait|hold (?:on|off)|abort|forget it"
    r"|scrap (?:it|that)|pass|forget|cancel(?: that| it)?|skip it|leave it|scratch that|negative",
    "👎|不|别|否|算了|取消|等等|等一下|停|拒绝",
)


_LEAD = re.compile(
    r"(?:(?P<yes>yes|yep|yeah|是的?|对的?|可以的?|能|行|会的?|要的?|需要|有的?|还在|算)"
    r"|(?:no|nope|不是的?|不可以|不能|不行|不会|不用|不需要|没有|不算|否))(?:[,.!;:。—-]+ ?|$)",
)


def split_verdict(statement: str) -> tuple[bool | None, str]:
    """The yes or no that a statement begins with, and the rest."""
    text = statement.strip()
    found = _LEAD.match(text.lower().translate(str.maketrans("，！；：", ",!;:")))
    return (bool(found["yes"]), text[found.end() :].strip()) if found else (None, text)


def is_greeting(text: str) -> bool:
    return (
        len(text) < 60 and bool(_GREETING.match(said := plain(text))) and is_only(said, _GREETING)
    )


def deed_of(write: Write) -> re.Pattern[str]:
    """The word with which its owner begins the action's name, or its description."""
    firsts = [*words_of(write.action)[:1], *words_of(write.description)[:1]]
    english = [re.escape(word) for word in firsts if word.isascii()]
    return words(
        "|".join(english) or "(?!)", "|".join(word[:2] for word in firsts if not word.isascii())
    )


def argument_values(write: Write) -> list[str]:
    """Each value among the arguments that a user could have said, as text."""
    fields = fields_of(json.dumps(write.args, default=str))
    given = (
        field.value for field in fields if not (field.is_length or isinstance(field.value, bool))
    )
    return [text for value in given if (text := re.sub(r"\.0$", "", str(value)).strip())]


def approves(reply: str, write: Write | None = None) -> bool | None:
    """None for all that is neither a plain yes nor a refusal, such as "yes, but at four"."""
    said = _NEGATIVE_YES.sub(" yes ", plain(reply))
    if len(said) > LONGEST or "?" in said or UNSURE.search(said):
        return None
    own = deed_of(write) if write else _APPROVAL
    for named in (
        re.findall(
            r"[a-z]{3,}|\d+|[^\W\da-z_]{2,}", plain(" ".join(argument_values(write)))[:LONGEST]
        )
        if write
        else ()
    ):
        if not (_UNDOES.search(named) or _REFUSAL.search(named) or _APPROVAL.search(named)):
            said = words(named).sub(" ", said)
    says_yes = bool(_APPROVAL.search(said) or own.search(said))
    # "Cancel it" approves a cancellation, and refuses anything else.
    undoes = _UNDOES.search(own.sub(" ", re.sub(r"\b(?:the|this|that) \w+", " ", said)))
    is_plain = is_only(said, _APPROVAL, COURTESY, own, WRITE_VERB, _APPROVAL_FILLER)
    if says_yes and is_plain and not (undoes or has_negation(said) or said == "cancel"):
        return (
            None if re.search(r"我(?:自己)?[来去]|\bi (?:can|would) (?!like|love)", said) else True
        )
    clauses = [clause for clause in re.split("[,.!;。]| but ", said) if clause.strip()]
    urges = any(
        (_APPROVAL.search(x) or own.search(x)) and not (has_negation(x) or _REFUSAL.search(x))
        for x in clauses
    )
    refuses = any(_REFUSAL.search(clause) or has_negation(clause) for clause in clauses)
    return False if refuses and not urges else None
