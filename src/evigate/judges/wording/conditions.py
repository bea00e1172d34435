"""What a statement has lost or changed of its source's sentence: a condition, or a must for a may."""

from __future__ import annotations

import re
from typing import NamedTuple

from evigate.judges.wording.short_replies import plain, words
from evigate.judges.wording.turns import content_terms
from evigate.text.comparisons import falls_within
from evigate.text.figures import figures
from evigate.text.negation import has_negation

_CONDITION = re.compile(
    (
        r"\b(?:only )?(?:if|unless|provided(?: that)?(?= (?:the|you|it|they|a|an|no|your|that)\b)|providing"
        r"|(?:as|so) long as|on condition|subject to|except|in the event|assuming|upon"
        r"|when(?:ever)?|once|where(?= the| an?| \w+ (?:is|are))|in which)\b[^,;.]*"
        r"|^should\b[^,]*|(?:\b(?:longer|shorter|more|less|older|larger) than"
        r"|(?<=s )(?:above|over|under|below)) (?=\W?\d|\w+ \w+s\b)\S+(?: \w+s\b)?"
        r"|\bonly (?:for|to|with|after|on|in|by|while|during)\b[^,;.]*"
        r"|\bwith (?:an? |the |prior |written |your |\w+'s )*[^,;.]{0,30}?"
        r"(?:approval|consent|permission|receipt|balance|proof|prescription|notice|authori[sz]ation"
        r"|[$€£]\d)[^,;.]*"
        r"|\bfor (?:\w+ ){1,2}(?:who|with|that have|aged|over|under|above|below)\b[^,;.]*"
        r"|\bwho (?:have|has|are|hold|\w+ed)\b(?: \S+){1,6}"
        r"|(?:如果?|若|倘若|假如|只要|只有|除非|仅限于?|仅在|仅当|前提是|凡|凭|除(?=[^,;。]{1,80}外)|经(?![理销营济常验]))[^,;。]{2,80}?(?=[,;。]|可|才|方|即|的|$)"
        r"|[^,;。]{3,80}?(?:的(?=,)|时(?=,|可|才|方)|后(?=,?[方才即]?可)|(?=方可|才能|才可|即可)|者(?=可|免)|情况下|前提下)"
        r"|[^,;。]{0,80}满[\d一二两三四五六七八九十][^,;。可免]*"
        r"|[^,;。]{0,80}(?:不超过|[低高]于|以[内上下]|未被)[^,;。]{0,80}?的(?=\w{1,4}[可免])|在[^,;。]{3,80}后(?=,)"
    ).replace("[^,;.]", r"(?:[^,;.]|(?<=\d)[,.](?=\d))")  # 1,500.00 ends no clause
)
LONGEST = 220  # characters. In a longer clause, a condition may govern only a part.
_WHETHER = re.compile(
    r"\b(?:know|wonder\w*|ask|check|see|sure|tell|depending on) (?:if|where|when)\b"
)
_TEMPORAL = re.compile(r"^(?:when|once|upon|in which)|[时后]$")
_SETS_A_CONDITION = words(
    r"if|unless|provided|providing|(?:as|so) long as|only|when|whenever|once|subject|except|who"
    r"|assuming|needs?|must|requires?|required|because|since|depends?",
    "如果?|若|只要|只有|除非|仅|前提|的话|才|[须需得]",
)
_IS_CONDITIONAL = words(
    r"if|unless|provided|providing|(?:as|so) long as|only|when|whenever|once|after|with|subject|except"
    r"|assuming|upon|until|who|but|need|needs|must|requires?|required|because|since|depends?",
    "如果?|若|只要|只有|除非|仅|前提|凭|经|的话|才|[须需得]|但|不过|满|时|后|以[内上下]",
)
_MUST = words(
    r"must|shall|required|requires?|mandatory|compulsory|obliged"
    r"|obligated|obligatory|(?:have|has|got|needs?) to",
    "必须|须|应当|务必|一定要|强制|硬性|需要|得(?=[先提交])",
)
_MAY = words(
    r"may|can|optional(?:ly)?|allowed|permitted|discretion|free to|choose|voluntary"
    r"|up to you|encouraged|recommended|advised|option|welcome to",
    "可以|(?<![不许认])可(?![能靠用])|允许|自愿|自行|有权|选[择交填]|建议|鼓励",
)
_PERHAPS = words(
    r"may (?:be|cause|result|lead|reduce|increase)|might|could|possibly", "可能|视情况"
)
_SURELY = words(r"will|definitely|certainly|always", "一定|肯定|必然")
_AT_WILL = words(
    r"may|optional(?:ly)?|free to|choose|if you (?:like|wish|want)"
    r"|up to you|can|encouraged|advised|recommended|suggested",
    "可以|可选|自愿|选择|建议|随意",
)


class Omission(NamedTuple):
    """A condition of the source that a statement may have left out."""

    condition: str
    is_plain: bool  # it repeats what hangs on the condition, and sets none of its own
    weight: float


def omission(source: str, statement: str, around: str) -> Omission | None:
    """`around` is what else the reader has: the question, and the claims beside this one."""
    said, told = plain(statement), content_terms(statement)
    found = []
    for clause in re.split("[;；]", plain(source)):
        for condition in _CONDITION.finditer(clause):
            main = content_terms(clause.replace(condition[0], " "))
            own = content_terms(_IS_CONDITIONAL.sub(" ", condition[0])) - main
            kept = len(own & (told | content_terms(around))) / max(1, len(own))
            if not own or kept >= 0.6 or not told & main or _sets_the_scene(condition[0], around):
                continue
            repeats = len(told & main) >= max(2, 0.45 * len(told), 0.4 * len(main))
            repeats = repeats and len(clause) <= LONGEST and not _WHETHER.search(clause)
            is_new = _SETS_A_CONDITION.search(said) and len(told - main) >= 2
            reworded = is_new or (kept >= 0.2 and _IS_CONDITIONAL.search(said))
            is_plain = (
                repeats and kept < 0.3 and not reworded and not _TEMPORAL.search(condition[0])
            )
            is_plain = is_plain and has_negation(said) <= has_negation(clause)
            weight = (1 - kept) * (0.3 if reworded else 1)
            found.append(Omission(condition[0].strip(), bool(is_plain), weight))
    return max(found, key=lambda x: (x.is_plain, x.weight), default=None)


def _sets_the_scene(condition: str, around: str) -> bool:
    """The user's own figure meets it."""
    return any(falls_within(figure, condition) for figure in figures(around) if not figure.doubtful)


def changes_modality(source: str, statement: str) -> bool:
    """A duty for a permission, or the other way round, in the clause that is closest."""
    told = content_terms(statement)
    clauses = re.split(
        r"[;；。]|,? (?:but|while|whereas|and(?= \w+ (?:may|must|can)))\b|(?<=[^ -~]),",
        plain(source),
    )
    theirs = max(clauses, key=lambda clause: len(told & content_terms(clause)))
    topic = content_terms(theirs)
    ours = max(
        re.split(r"[;,]| but ", plain(statement)), key=lambda x: len(content_terms(x) & topic)
    )
    if (
        has_negation(ours)
        or has_negation(theirs)
        or re.search(r"\bonly\b|[仅只才方]", f"{ours} {theirs}")
    ):
        return False
    if _PERHAPS.search(theirs) and _SURELY.search(ours) and not _SURELY.search(theirs):
        return not (_PERHAPS.search(plain(statement)) or _MAY.search(ours))
    if _MUST.search(ours) and not _MAY.search(ours):
        return bool(_MAY.search(theirs)) and not (
            _MUST.search(plain(source)) or _CONDITION.search(theirs)
        )
    return bool(_AT_WILL.search(ours) and _MUST.search(theirs)) and not (
        _MUST.search(plain(statement)) or _MAY.search(theirs)
    )
