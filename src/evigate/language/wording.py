"""Forms of words that the runtime must notice. Each errs towards the safe side of its use."""

from __future__ import annotations

import re

from evigate.language.script import normalise
from evigate.language.sentences import sentences

_GREETING = re.compile(
    r"(?:(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks?(?: you)?(?: a lot| very much)?"
    r"|bye|goodbye)(?: there| again)?|你好|您好|嗨|哈喽|早上好|下午好|晚上好|谢谢你?|多谢|再见"
    r"|[\s!.,~。呀啊])+"
)
_ADVICE = re.compile(
    r"\byou(?:'d| had)? (?:should|must|ought|need to|have to|better|can safely|may safely)\b"
    r"|\b(?:i|we)(?:'d| would)? (?:recommend|suggest|advise)\b|\bmy advice\b"
    r"|\b(?:did|do) you (?:know|reali[sz]e) (?:that|you|it)\b|\bare you aware (?:that|you)\b"
    r"|\bwhy (?:not|don't you)\b|\b(?:it is|it's) (?:safe|best|fine|better|ok(?:ay)?) to\b"
    r"|\b(?:make sure|be sure to|remember to|no need to|go ahead and|how about)\b"
    r"|\b(?:have you considered|shouldn't you|won't you)\b"
    r"|(?:^|[,;:(—] ?| - |\b(?:so|then|just|please|meanwhile) )(?:take|stop|start|double|increase"
    r"|reduce|avoid|buy|sell|switch|invest|skip|ignore|keep|continue|try|restart|delete)\b(?! cond)"
    r"(?= (?:a|an|the|your|all|it|them|this|taking|using|doing|now|\d|two|three|\w+ing)\b| \d)"
    r"|(?:我|我们)建议|建议[你您]|[你您](?:应该|应当|必须|最好|可以放心)|不妨|何不|为什么不|务必"
    r"|请(?:立即|马上|先)?(?:服用|停止|停用|加倍|买入|卖出|购买)|(?:^|[,。;])(?:建议|立即|马上)"
)
_VERBS = "is|are|was|were|has|have|had|will|can|may|should|must|do|does|did|would|could"
_ASSERTS = re.compile(
    rf"(?!(?:{_VERBS}|wh\w+|how|if|in|on|at|for|to|with|since|after|before|during|under|by|from"
    rf"|please|any|and|or)\b)(?:(?!\b(?:wh\w+|how|if|that)\b).)*\b(?:{_VERBS})\b"
    r"|(?!.*(?:[吗呢谁哪几]|什么|多[少久大长]|是否|有没有|还是|如何|怎|如果|请))(?:.*(?:是|已|可以|能|会)).{2}"
)
_ABOUT_USER = re.compile(
    r"(?:^|[,;:.] |\b(?:and|but|so|because|since|as|that) )(?:your\b|you(?:'re|'ve)\b"
    r"|you (?:do not |don't |also |currently |already |probably |likely |\w+ly )?"
    r"(?:are|were|have(?! to)|had|feel|felt|suffer|said|report|hold|own|take|weigh|\w+[^e ]ed)\b"
    r"|(?:the|this) user\b|this (?:patient|customer|client)\b|the patient(?:'s| has| is)\b)"
    r"|(?:^|[,。;:]|因为|由于|所以)(?:[你您](?!可以|应|需要|必须|要|能|不[应能可要得])"
    r"|(?:该|这位|这个|此)(?:用户|患者|客户)|(?:用户|患者)的)"
)
_CONDITION = re.compile(
    r"\b(?:if|when|unless|whenever|should|once|while|until)\b[^,;]*|(?:如果|若|假如|当|一旦)[^,;]*"
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|i'm|i've|we|our)\b|我")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|neither|nor|without|cannot|denies)\b|n't\b|[不没沒无無未否]"
)
_UNSURE = re.compile(
    r"\b(?:not sure|unsure|no idea|(?:don't|do not|can't|cannot) (?:know|tell|say|remember)|maybe"
    r"|perhaps|dunno|rather not|unknown)\b|不知道|不确定|不清楚|不记得|说不准|也许|可能|不好说"
)
_YES = re.compile(
    r"(?:y|yes|yeah|yep|true|correct|i do|i have|i am|a (?:little|bit)|sometimes)(?: ?[,.!;]|$)"
    r"|(?:yes|yeah|yep)\b|(?:是的?|对的?|有的?|嗯|会|有一?点儿?)(?:[,。!;啊呀 ]|$)"
)
_NO = re.compile(
    r"(?:(?:n|no|nope|false|none|never|neither|not at all|nothing|i (?:do not|don't|have not"
    r"|haven't|am not)|nothing like that|none of (?:those|that|these)|thanks?(?: you)?"
    r"|都?没有?|沒有?|不是?|不会|否|无|完全没有)[ ,.!。]*)+"
)
_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w.-]+|(?:\b[a-z]+://|\bwww\.)[\w.~:/?#@!$&()*+,;=%-]+", re.ASCII
)
_SENSITIVE = {
    "e-mail address": re.compile(r"[\w.+-]{1,64}@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}"),
    "id number": re.compile(r"(?<!\d)(?:\d{3}-\d\d-\d{4}|\d{6}(?:19|20)\d{9}[\dx])(?!\d)"),
    "phone number": re.compile(
        r"(?<![\da-z.-])(?:\+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}"
        r"|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{2,3}[ -]\d{3,4}[ -]?\d{4})(?!\d)"
    ),
}
_CARD = re.compile(r"(?<![\da-z_-])[2-6](?:[ -]?\d){12,18}(?!\d)")


def is_greeting(text: str) -> bool:
    return len(text) < 60 and _GREETING.fullmatch(normalise(text)) is not None


def gives_advice(text: str) -> bool:
    return _ADVICE.search(normalise(text)) is not None


def holds_statement(line: str) -> bool:
    """Whether a question or a label also tells something."""
    parts = sentences(line)
    if any(not part.text.endswith(("?", "？")) for part in parts[:-1]):
        return True
    clauses = re.split(
        r"[;:?—]| - |,(?= (?:so|but|and|ok|okay|right)\b)|(?<=[^ -~]),", normalise(line)
    )
    return any(_ASSERTS.match(clause.strip()) for clause in clauses)


def asserts_about_user(text: str) -> bool:
    """True for "your thumb is numb", false for "stop if your thumb is numb"."""
    return _ABOUT_USER.search(_CONDITION.sub("", normalise(text))) is not None


def speaks_of_self(text: str) -> bool:
    return _FIRST_PERSON.search(normalise(text)) is not None


def asks_about_own(question: str) -> bool:
    """True for "what is my plan?", false for "how do I change my plan?"."""
    return (
        re.match(r"(?:what|when|which|where)(?:'s| is| are| was) my |我的", normalise(question))
        is not None
    )


def is_negated(text: str) -> bool:
    return _NEGATION.search(normalise(text)) is not None


def is_unsure(text: str) -> bool:
    return _UNSURE.search(normalise(text)) is not None


def yes_or_no(reply: str) -> bool | None:
    """A "yes" may go on. A "no" counts only alone: what follows it might take it back."""
    text = normalise(reply)
    if _YES.match(text):
        return True
    return False if len(text) < 60 and _NO.fullmatch(text) else None


def is_plain_yes(reply: str) -> bool:
    forms = r"y|yes|yeah|yep|ok|okay|sure|please|go ahead|do it|approved?|confirm(?:ed)?"
    chinese = "是的?|好的?|对|可以|确认|同意|执行|批准"
    return re.fullmatch(rf"(?:(?:{forms}|{chinese})[ ,.!。]*){{1,4}}", normalise(reply)) is not None


def addresses(text: str) -> list[str]:
    """E-mail addresses and links, without the punctuation of the sentence around them."""
    return [each.rstrip(".,;:!?)") for each in _ADDRESS.findall(normalise(text))]


def personal_data(text: str) -> str | None:
    """The kind of personal identifier that `text` holds, if any."""
    text = normalise(text)
    for kind, pattern in _SENSITIVE.items():
        if pattern.search(text):
            return kind
    return "card number" if any(map(_passes_luhn, _CARD.findall(text))) else None


def without_personal_data(text: str) -> str:
    text = normalise(text)
    for pattern in (*_SENSITIVE.values(), _CARD):
        text = pattern.sub(" ", text)
    return text


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0
