"""Cues for `phrasing`: the usual ways of advising, stating, and speaking of the user.

Each is only a sign that a sentence has such a meaning. The fitted model weighs it.
"""

from __future__ import annotations

import re

from evigate.text.script import normalise
from evigate.text.sentences import sentences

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
    r"\b(?:if|when|unless|whenever|in case|should|once|while|until)\b[^,;]*"
    r"|(?:如果|若|假如|当|一旦|万一)[^,;]*"
)


_PERSON = re.compile(
    r"\b(?:you|your|yours|yourself|u|ur|i|my|he|she|his|her|mrs?|ms"
    r"|(?:the|this|our) (?:user|patient|customer|client|member|caller))\b"
    r"|^(?:patient|customer|user)\b"
    r"|[你您我咱他她]|(?:该|这位|此|本)(?:用户|患者|客户|病人)|^(?:用户|患者|客户|病人)"
)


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


def names_a_person(text: str) -> bool:
    """Tell whether anyone is spoken of, outside of a condition."""
    return _PERSON.search(_CONDITION.sub("", normalise(text))) is not None
