"""Which sentences a reply could lose. In doubt it cannot, and the user gets the fallback."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evigate.judges.wording.short_replies import plain, split_verdict, words
from evigate.kernel.record.judgement import Finding, Statement
from evigate.text.negation import has_negation
from evigate.text.sentences import leans_back
from evigate.text.values import stated_values

_WARNS = words(
    r"warning|caution|careful|beware|important|note|must|avoid|stop|only|unless|but|however|risk\w*|before|first",
    "注意|警告|小心|必须|务必|避免|禁止|勿|别|只有|除非|但|风险|先",
)
_POINTS_BACK = words(
    r"this|that|these|those|it|they|them|one|which|so|confirm|correct|right|ok(?:ay)?"
    r"|(?:proceed|go ahead)(?=\?)",
    "这|那|它|哪|是否|确认|可以吗",
)


def is_spare(number: int, statements: Sequence[Statement], findings: Sequence[Finding]) -> bool:
    """Tell whether a statement is neither the answer, nor a warning, nor leaned on by what follows."""
    statement, said = statements[number], plain(statements[number].text)
    substance = [
        at
        for at, (other, finding) in enumerate(zip(statements, findings, strict=True))
        if (finding.verdict != "no_claim" or stated_values(other.text))
        and split_verdict(other.text)[1]
        and not other.text.endswith((":", "："))
    ]
    if substance[:1] in ([number], []) or number < substance[0] or findings[number].reports_write:
        return False
    if has_negation(said) or _WARNS.search(said):
        return False
    later = [other.text for other in statements[number + 1 :] if other.under != number]
    if statement.is_item:
        return True
    return not later or not (leans_back(later[0]) or _asks_about_it(later[0]))


def _asks_about_it(sentence: str) -> bool:
    is_a_question = sentence.endswith(("?", "？"))
    rest = re.sub(r"anything else.*", "", plain(sentence))
    return is_a_question and _POINTS_BACK.search(rest) is not None
