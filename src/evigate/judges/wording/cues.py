"""Cues for `phrasing`: the usual ways of advising, stating, and speaking of the user."""

from __future__ import annotations

import re

from evigate.judges.wording.writes import ANY_VERB
from evigate.text.script import has_han, normalise
from evigate.text.sentences import sentences
from evigate.text.terms import CHINESE_QUESTION_WORDS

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


_ACCOMPLISHED = re.compile(
    "sent|paid|made|done|put|set|through|complete|success|process|issued|confirmed|submitted|applied"
    "|placed|saved|approved|charged|credited|activated|enabled|rolled|scaled|assigned|uploaded|merged"
)
_PERSON = re.compile(
    r"\b(?:you|your|yours|yourself|u|ur|i|my|he|she|his|her|mrs?|ms"
    r"|(?:the|this|our) (?:user|patient|customer|client|member|caller))\b"
    r"|^(?:patient|customer|user)\b"
    r"|[你您我咱他她]|(?:该|这位|此|本)(?:用户|患者|客户|病人)|^(?:用户|患者|客户|病人)"
)
_ANY_READER = re.compile(
    r"\byou(?:'ll| will)? (?:can|can't|cannot|may|must|should|shouldn't"
    r"|need to|have to|ought to)\b(?! (?:have|be)\b)"
    r"|\byou(?:'ll| will)? (?:need|get|pay|receive|earn)(?= (?:up to |at least |a m\w+ of )?[$€£¥]?\d)"
    r"|(?:^|, )(?!(?:and|but|so|as|since|with|given|per|on|in|at|for|by|because"
    r"|now|also|all|both)\b)[a-z]+(?<!ly)(?<!ed)(?<!s) your\b"
    r"|(?:^|,)[你您](?:须|必须|需要?|应[该当]?|不[得能妨]|最好|得(?![了的过到]))"
    r"|^(?:\w{0,8}请).{0,8}[你您]的"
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


def refers_to_user(said: str) -> bool:
    """Outside of a condition, a duty or a permission."""
    return _PERSON.search(_ANY_READER.sub("", _CONDITION.sub("", said))) is not None


def speaks_as_user(said: str) -> bool:
    """The user's own words, repeated."""
    return bool(re.match(r"my (?!apolog|pleasure|advice|suggest|recommend)|我的(?!建议)", said))


def is_one_question(said: str) -> bool:
    asks = re.match(rf"(?:{_VERBS}|wh\w+|how)\b", said) or CHINESE_QUESTION_WORDS.search(said)
    is_one_clause = said.endswith("?") and not re.search(
        r"[,;:—(]| - |\b(?:that|since|now|know|aware)\b|知道|已", said
    )
    return bool(asks) and is_one_clause and not gives_advice(said)


def is_a_label(said: str) -> bool:
    """A few words with no finite verb and no full stop, such as "holding period"."""
    said = re.sub(r" (?:\d|[a-z]|\([^()]*\))(?=:?$)", "", said)  # "Option 2:"
    is_short = re.fullmatch(
        r"[a-z'-]+(?: [a-z'-]+){0,3}:?" if said.isascii() else r"[^\W\d]{2,8}:?", said[:60]
    )
    has_verb = re.search(
        rf"\b(?:{_VERBS}|i|you|we|it|yes|no|not)\b|[是已了不没可能会要我你您]|^[对行有]$", said
    )
    return bool(is_short) and len(said) < 60 and not (has_verb or gives_advice(said))


def is_about_the_world(said: str) -> bool:
    """A whole English sentence, which cannot drop its subject, with neither party in it."""
    is_whole = not has_han(said) and len(said.split()) >= 7
    said = re.sub(r"(?<=[a-z] )(?:his|her)\b", "", said)  # of someone named before
    return is_whole and not refers_to_user(said) and not re.search(r"\b(?:i|we|our|me)\b", said)


def names_a_write(said: str) -> bool:
    done = re.findall(
        r"\b(?:\w+ed|sent|paid|made|done|put|set|through|complete|successful\w*)\b", said
    )
    return any(ANY_VERB.match(word) or _ACCOMPLISHED.match(word) for word in done)


def is_a_fragment(said: str) -> bool:
    """A name or a figure, with nobody in it."""
    size = len(re.findall(r"[a-z]+", said)) + len(re.findall(r"[^\W\da-z]", said)) / 2.5
    return size <= 1.6 and not _PERSON.search(said)


def reports_a_failure(said: str) -> bool:
    failed = re.search(
        r"\b(?:failed|timed out|unable|(?:could|did)(?: not|n't))\b|失败|没能|未能|超时", said
    )
    return bool(failed) and not re.search(
        r"\b(?:but|then|so|retr\w+|second|now|instead)\b|但|不过|重|后来|现在", said
    )
