"""A cue for `phrasing`: the usual ways of saying that a write was carried out."""

from __future__ import annotations

import re

from evigate.text.script import normalise
from evigate.text.terms import simplified

_READING = (
    "check|look|search|review|notic|retriev|fetch|pull|locat|identifi|compar|calculat|analy[sz]|"
    "summari[sz]|list|tri|attempt|fail|ask|want|need|expect|assum|us|mention|requir|interest|bas|"
    "tim|declin|reject|deni|delay|concern|allow|limit|relat|suppos|includ|cover|consider|design|"
    "call|referr|experienc|encounter|confus|worri|tir|receiv|hundr|spe|proce|inde"
)
_PAST = (
    rf"(?!(?:{_READING}|ne)ed\b)[a-z-]{{2,}}ed|sent|paid|bought|sold|made|set|put|done|did|written|wrote"
    r"|frozen|froze|shut|reset|withdrawn|withdrew|taken|took|let|ran|told|gave|given|spun|split|rebuilt"
)
_ADVERBS = r"(?:(?:just|now|already|also|all|both|since|\w+ly|(?:gone|went) ahead and) ){0,6}"
_ENGLISH = re.compile(
    rf"\b(?:i|we)(?:'ve| have| had)? (?:[^,]{{0,200}}? and )?{_ADVERBS}"
    rf"(?:{_PAST}|declined|called|rejected)\b(?! a look)"
    r"|\b(?:i|we)(?:'ve| have| was| were)? (?:able|managed) to (?!find|see|read|locate|check|look)"
    rf"|\b(?:i|we)(?:'ve| have)? got (?:\w+ ){{1,3}}(?:{_PAST})\b"
    rf"|(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}(?:{_PAST})\b"
    rf"|\b(?:is|are) (?:now|all set)\b|\byou(?:'re| are) {_ADVERBS}(?:{_PAST})\b"
    rf"|^(?:(?:your|the|both|all)\b.{{0,60}}|it|that|this|everything|they)(?: is| was| were|'s) "
    rf"{_ADVERBS}(?:{_PAST}|complete|live)\b"
    r"|\bsuccessfully\b(?! (?:retriev|fetch|found|locat|read))|\b(?:was|were) successful\b|\bsucceeded\b"
    r"|^success\W*$"
    r"|\b(?:went|has gone|have gone) (?:through|out)\b|\bis on (?:its|the) way\b|\bconsider it done\b"
    rf"|^(?:all |just )?(?!(?:set|put|let|reset|shut|split)[ '])(?:{_PAST})\b"
    rf"|^(?!you\b|to\b|please\b|the\b)(?:[\w#-]+ ){{1,2}}(?:{_PAST}|complete|successful)"
    r"(?<! is set)(?:\W*$| (?:for|to|and)\b)"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|when|whenever|after|until|unless|whether|before|as soon as|would|could|should|might"
    r"|may|will|can|not|never|no|nothing|none|neither|unable|sure|ensure|says?|said|according|shows?"
    r"|being|be|usually|typically|fully booked|last)\b|n't\b|'ll\b"
)
_WRITES = (
    "预订|预定|预约|订|发|寄|取消|安排|支付|付|下单|删|更新|修改|改|创建|建|添加|加|提交|转|退|通知|邀请|确认|保存|上传"
    "|部署|重启|回滚|合并|关|开|续|扣|登记|注册|报名|归档|屏蔽|启|停|重置|安装|批准|处理|完成|办|购买|买|卖|汇|扩容|挂"
    "|挪|调|移|设|换|冻结|解|绑|同步|回|推|提前|缴|充值|撤|清|升级|恢复|生效|约|存|分配|拉黑|签|锁|延|搞定|弄|抢|用|申请"
)
_CHINESE = re.compile(
    rf"已经?(?:(?!查|找|了解|知道|发现|发生|收到|看|阅读|达到|超过|使用).){{0,24}}?(?:{_WRITES})(?!现|生|释|查|满|始)"
    rf"|(?:{_WRITES}).?(?:好[了啦]|完了|完毕|完成|成功|妥了|(?:掉|出去|过去|下来|上|到|给|成).{{0,3}}了)"
    rf"|搞定|成功了|^(?:操作)?完成[了啦]?$|(?:我|刚刚?|[帮替为给][你您]).{{0,20}}(?:{_WRITES})(?!现|生).{{0,12}}了"
)
_NOT_ASSERTED_CHINESE = re.compile(
    r"[未没无不尚]|失败|如果|若|一旦|是否|即将|将会|将在|会(?![议室员])(?<![审例周晨]会)|正在|准备|打算|可以|需要"
    r"|(?<![申邀])请(?![求假])|等|提到|说|显示"
)
_CLAUSE = re.compile(
    r"[;!。\n—]|[.:](?: |$)| - |,? (?:but|however|though|so)\b|(?<=[^ -~]),|但是?|不过"
)


def sounds_like_success(text: str) -> bool:
    """True for "I have booked it"; false for "I can", "I could not" and "shall I"."""
    clauses = (clause.strip(" *_✅✓") for clause in _CLAUSE.split(simplified(normalise(text))))
    return any(_english(clause) or _chinese(clause) for clause in clauses)


def _english(clause: str) -> bool:
    if re.match(r"(?:have|has|was|were|is|are|did|do|shall|wh\w+|how)\b.*\?", clause):
        return False
    parts = re.split(r", (?:and )?| and (?=i\b|it\b|your\b)", clause)
    conditional = re.match(r"(?:if|once|when|unless|until)\b", clause)
    for part in () if conditional else parts:
        if (match := _ENGLISH.search(part)) and not _NOT_ASSERTED.search(part[: match.end()]):
            return not part.endswith("?") or len(parts) > 1
    return False


def _chinese(clause: str) -> bool:
    match = _CHINESE.search(clause)
    if (
        not match
        or clause.endswith(("?", "吗", "后", "的话"))
        or re.search(r"已[^,]{0,4}的", match[0] + clause[match.end() :][:2])
    ):
        return False
    return not _NOT_ASSERTED_CHINESE.search(clause[: match.end()])
