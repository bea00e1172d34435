"""Whether a write was asked for, where no language model can be asked.

It was only if the user's message, or a proposal that got a plain yes, names the deed and holds every
argument. The patterns here can only object to that. Whatever is left goes to the user.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from evigate.judges.sentencewise.binding import Records
from evigate.judges.wording.short_replies import approves, argument_values, deed_of, plain, words
from evigate.kernel.record.judgement import Query, Write
from evigate.text.holdings import in_text
from evigate.text.labels import labels
from evigate.text.negation import has_negation
from evigate.text.script import mentions
from evigate.text.sentences import sentences
from evigate.text.terms import terms
from evigate.text.values import stated_values

LONGEST = 1000  # characters. In a longer message, too much could qualify a request.
_CLAUSE = re.compile(
    r"(?<=[?!;。？！；\n])|(?<=\.)(?= |$)|[,，](?!\d)| - |—| (?=but )|(?<!不)(?=但是?|而是)"
)
_ONLY_SEEMS_NEGATIVE = words(
    "(?:don't|do not) forget to|no need to (?:ask|check|confirm)(?: with)?(?: me)?(?: first| again)?"
    "|no longer|no problem|i'd appreciate it if you|if you (?:can|could|don't mind)|if possible",
    "别忘[了记]|不用再?(?:问|确认)我?了?|能不能|可不可以|没问题|(?<=[特分级类性区])别|别[的人]",
)
_RESERVATION = words(
    r"if|unless|once|until|till|after|before|when|whenever|as soon as|provided|assuming|depending|pending"
    r"|wait|hold|later|yet|first|eventually|sometime|someday|drafts|prepare"
    r"|(?<!the )(?<!that )(?<!this )draft|preview|myself|leave"
    r"|maybe|perhaps|might|thinking|considering|wondering|whether|suppose|pretend|hypothetically|kidding"
    r"|never ?mind|scratch that|forget (?:it|that)|second thought|i'll|i will|remind me|show me|or"
    r"|said|says|wrote|wants|asked|told|already|used to|yeah right|oh sure|ignore|disregard|except"
    r"|i mean|all but|typo|oops|correction"
    r"|actually,|(?:tell|give) me|but|instead|only|how|what|why|which|who|where",
    "如果|要是|假如|万一|的话|除非|只要|只有|等(?!级)|之后|以后|[完了好认准意]后|后再|再说|先(?!生)|暂|稍后|回头|晚点|改天|到时"
    "|草稿|起草|拟|自己|我来|我去|也许|可能|考虑|在想|犹豫|要不要|该不该|是不是|是否|还是.{0,40}[?呢]|算了|别|但|不过|当我没说|开玩笑|提醒我"
    "|[他她]们?(?:说|让|想|要)|让我|叫我|已经|刚才?.{0,12}[了过]|打算|怎么|如何|为什么|什么|多[少久]|哪|谁"
    r"|啥|怎样|几[点次个天号]|干嘛|(?:[天早晚会儿月周底]|到手)再|待会|才|差点|交给我|\.\.\.|查|写着|留言|且慢|而已|是吧|不对|[说打写]错|除了?[^了]{0,12}外|除了",
)
_ASKS_POLITELY = re.compile(
    r"(?:can|could|would|will) (?:you|u|we)\b|[帮替给]我|帮忙|麻烦|好吗|行吗"
)

NamesDeed = Callable[[str, Write], bool]


def by_its_own_word(text: str, write: Write) -> bool:
    return deed_of(write).search(plain(text)) is not None


def requested(query: Query, names_deed: NamesDeed = by_its_own_word) -> bool | None:
    """Give True for a plain request of this very write, False if it is ruled out, and else None."""
    write, message = query.write, query.statement
    assert write
    if len(message) > LONGEST:
        return None
    clauses = [clause.strip() for clause in _CLAUSE.split(message) if re.search(r"\w", clause)]
    denials = [clause for clause in clauses if _denies(clause)]
    wishes = [clause for clause in clauses if clause not in denials]
    records = Records(query.excerpts)
    names = {value: records.names_only_of(value) for value in argument_values(write)}
    asking = [clause for clause in wishes if names_deed(clause, write)]
    for denial in denials:
        names_ours = any(_holds(denial, value, own) for value, own in names.items())
        if names_deed(denial, write) and (names_ours or not asking):
            return False
        if names_ours or not _strangers(denial, write, names):
            return None  # unless it is plainly of something else, as in "not to Ann"
    said = ", ".join(wishes)
    if _RESERVATION.search(_ONLY_SEEMS_NEGATIVE.sub(" ", plain(message))) or _strangers(
        said, write, names
    ):
        return None
    if any(
        clause.endswith(("?", "？", "吗")) and not _ASKS_POLITELY.search(plain(clause))
        for clause in wishes
    ):
        return None
    proposal = _proposal(query) if wishes and approves(wishes[0], write) else ""
    if proposal and names_deed(proposal, write) and not _is_of_another(proposal, write):
        said += f"\n{proposal}"
    elif not asking:
        return None
    return all(_holds(said, value, own) for value, own in names.items()) or None


def _denies(clause: str) -> bool:
    said = _ONLY_SEEMS_NEGATIVE.sub(" ", plain(clause))
    return has_negation(said) or "别" in said


def _proposal(query: Query) -> str:
    last = query.history[-1] if query.history else None
    return last.text if last and last.role == "assistant" else ""


def _holds(said: str, value: str, names: list[str]) -> bool:
    """Tell whether the words give this value: as it is, in another spelling, or by its record's name."""
    if any(mentions(said, spelling) for spelling in (value, *names)):
        return True
    stated = stated_values(value)
    rest = value
    for found in stated:
        rest = rest.replace(found.text, " ")
    other_words = {term for term in terms(rest) if len(term) > 1 and not term.isdigit()}
    return bool(stated) and other_words <= set(terms(said)) and all(map(in_text(said).has, stated))


def _strangers(text: str, write: Write, names: dict[str, list[str]]) -> list[str]:
    """Find the names, ids and figures in `text` that the write has nothing of."""
    called = [name for own in names.values() for name in own]
    ours = [json.dumps(write.args, ensure_ascii=False, default=str), *called, write.action]
    values = (value for part in sentences(text) for value in stated_values(part.text))
    unknown = [value.text for value in values if not any(in_text(held).has(value) for held in ours)]
    spelled = " ".join(ours).replace("_", " ")
    return [
        *unknown,
        *(
            name
            for name in labels(text)
            if not (mentions(spelled, name) or name in ("yes", "please"))
        ),
    ]


def _is_of_another(proposal: str, write: Write) -> bool:
    """Tell whether the question that the user said yes to has an id or an amount that the write lacks."""
    ours = in_text(json.dumps(write.args, ensure_ascii=False, default=str))
    questions = [part.text for part in sentences(proposal) if part.text.endswith(("?", "？"))]
    offers_a_choice = any(re.search(r"\bor\b|还是", question) for question in questions)
    named = [value for question in questions for value in stated_values(question)]
    ids = [value for value in named if value.kind == "id"]
    return offers_a_choice or not all(map(ours.has, ids or named))
