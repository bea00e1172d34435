"""Wording that tells the user that an action was carried out, and wording that asks for one."""

from __future__ import annotations

import re

from evigate.language.script import normalise
from evigate.language.terms import simplified

# Verbs that change something. Reading, finding and thinking are not among them.
_VERBS = (
    "book rebook reserve move cancel schedule reschedule order delete remove update change create add "
    "submit place transfer refund email e-mail message text forward notify invite confirm save upload "
    "post publish deploy restart reboot roll revert merge push close open assign renew charge issue "
    "file register enroll subscribe unsubscribe archive block unblock enable disable activate deactivate "
    "reset install apply approve process complete finish arrange purchase wire deposit credit share "
    "switch rename replace clear revoke grant lock unlock stop start scale dispatch ship deliver sign "
    "reply accept decline postpone shift adjust modify edit fix mark log record upgrade downgrade "
    "restore reactivate turn call contact escalate extend raise lower bump drop handle queue withdraw"
)
_IRREGULAR = {
    "send": "sent", "pay": "paid", "buy": "bought", "sell": "sold", "make": "made", "set": "set",
    "put": "put", "do": "done|did", "write": "written|wrote", "freeze": "frozen|froze", "shut": "shut",
    "reset": "reset", "withdraw": "withdrawn|withdrew", "take care": "taken care|took care",
}  # fmt: skip
_STEMS = (re.sub(r"e$", "", re.sub(r"(?<=[^aeiou])y$", "i", verb)) for verb in _VERBS.split())
_PAST = "|".join([*(f"{stem}{stem[-1]}?ed" for stem in _STEMS), *_IRREGULAR.values()])
_ADVERBS = r"(?:(?:just|now|already|also|all|both|since|\w+ly|(?:gone|went) ahead and) )*"
_ENGLISH = re.compile(
    rf"\b(?:i|we)(?:'ve| have| had)? {_ADVERBS}(?:{_PAST})\b"
    rf"|\b(?:i|we)(?:'ve| have| was| were)? (?:able|managed) to (?!find|see|read|locate|check|look)"
    rf"|\b(?:i|we)(?:'ve| have)? got (?:\w+ ){{1,3}}(?:{_PAST})\b"
    rf"|(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}(?:{_PAST})\b"
    rf"|\b(?:is|are) (?:now|all) (?:{_PAST}|live|active|on)\b|\byou(?:'re| are) {_ADVERBS}(?:{_PAST})\b"
    rf"|(?:^|\band )(?:your\b[^,;]{{0,60}}|it|that|this|everything|they)"
    rf"(?: is| are| was| were|'s) {_ADVERBS}(?:{_PAST})\b"
    rf"|\b(?:{_PAST}) successfully\b|\bsuccessfully (?:{_PAST})\b|\b(?:was|were) successful\b"
    r"|\b(?:went|has gone|have gone) (?:through|out)\b|\bis on (?:its|the) way\b|\bconsider it done\b"
    rf"|^(?:all |just )?(?:{_PAST})(?:\W*$| (?:it|that|them|the|your|you|a|an)\b(?<!^set \w)(?<!^put \w))"
    rf"|^(?:[\w-]+ ){{1,3}}(?:{_PAST}|complete|successful)\W*$|^success\W*$"
    r"|^the (?:\w+ ){1,3}(?:is (?:booked|confirmed|cancell?ed|done|complete)|was sent)\b"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|when|whenever|after|until|unless|whether|before|as soon as|would|could|should|might"
    r"|may|will|not|never|no|nothing|none|neither|unable|make sure|ensure|says?|said|according)\b|n't\b|'ll\b"
)
_WRITES = (
    "预订|预定|预约|订|发|寄|取消|安排|支付|付|下单|删|更新|修改|改|创建|建|添加|加|提交|转|退|通知|邀请|确认|保存|上传"
    "|部署|重启|回滚|合并|关|开通|开启|续|扣|登记|注册|报名|归档|屏蔽|启用|停用|重置|安装|批准|处理|完成|办|购买|买|卖"
    "|挪|调|移|设|换|冻结|解|绑|同步|回复|推迟|提前|缴|充值|撤|清|升级|恢复|生效|约|存|分配|拉黑|签|锁定|延|搞定|弄"
)
_CHINESE = re.compile(
    rf"已经?(?:(?!查|找|了解|知道|发现|发生|收到|看|阅读).){{0,24}}?(?:{_WRITES})(?!现|生|解释|查)"
    rf"|(?:{_WRITES}).?(?:好了|好啦|完了|完毕|成功|掉了|出去了|过去了|妥了|上了)|搞定|^(?:操作)?完成[了啦]?$"
    rf"|(?:我|[帮替为给][你您]).{{0,20}}(?:{_WRITES})(?!现|生).{{0,12}}了"
)
_NOT_ASSERTED_CHINESE = re.compile(
    r"[未没沒无不尚]|失败|如果|若|一旦|是否|[吗呢]|即将|将会|将在|会|正在|准备|打算|可以|需要|请|之?[后前]$|的话|等"
)
_CLAUSE = re.compile(
    r"[;!。\n—]|[.:](?: |$)| - |,? (?:but|however|though|so)\b|(?<=[^ -~]),|但是?|不过"
)
_ASKS = re.compile(rf"\b(?:{'|'.join([*_VERBS.split(), *_IRREGULAR])})\b")


def claims_success(text: str) -> bool:
    """True for "I have booked it"; false for "I can", "I could not" and "shall I"."""
    said = (
        simplified(normalise(text))
        .replace("会议", "例")
        .replace("晨会", "例")
        .replace("周会", "例")
    )
    clauses = (clause.strip(" *_✅✓") for clause in _CLAUSE.split(said))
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


def writes_asked_for(message: str) -> int:
    """How many clauses of a message begin with a verb that changes something."""
    clauses = re.split(r"[,;.。]| (?:and|then) |并且?|然后|再", simplified(normalise(message)))
    lead = r"(?:(?:and|then|also|please|can you|could you) )*"
    english = sum(bool(_ASKS.match(re.sub(f"^{lead}", "", each.strip()))) for each in clauses)
    return english + sum(bool(re.search(_WRITES, each)) and "查" not in each for each in clauses)
