"""What a message asks for. These are also the default back ends of the agent's decisions."""

from __future__ import annotations

import re
from collections.abc import Mapping

from evigate.judges.wording.proposals import departs_from
from evigate.judges.wording.replies import approves, is_greeting, plain, words
from evigate.judges.wording.writes import ANY_VERB, short_values, verbs_for, writes_asked_for
from evigate.kernel.record.judgement import Write
from evigate.text.labels import labels
from evigate.text.negation import has_negation
from evigate.text.script import HAN, mentions, normalise
from evigate.text.terms import query_terms

LONGEST = 2000  # characters. In a longer message, too much could qualify a request.
_CLAUSE = re.compile(
    r"(?<=[?!;。\n])|(?<=\.)(?= |$)|,(?!\d)| - |—| (?=but |and (?!\d)|so |then )|(?<!不)(?=但是?|而是)"
)
# What is to be written or sent is no part of the request for it.
_CONTENT = re.compile(
    r"""(?:\b(?:saying|to say|(?:know|tell \w+|telling \w+)(?: that)?|asking|about|because)\b"""
    r"""|告诉.|(?<![我你他她再先])说(?!一?声)|内容是|备注)(?P<content>[^.!?;,。]*)"""
)
_OPENING = re.compile(
    r"(?:(?:and|but|so|then|also|now|just|please|pls|plz|kindly|ok(?:ay)?|yes|yeah|hey|hi|actually|instead"
    r"|go ahead(?: and| with)?|proceed (?:with|to)|(?:can|could|would|will) (?:you|u|we)(?: mind)?"
    r"|(?:can|could) i (?:get|have)|help me(?: to| with)?|let's|time to|you can|feel free to"
    r"|(?:i|we)(?:'d| would)?(?: also| just| really)? (?:like|love|want|wanna|need|prefer)(?: you)?(?: to)?"
    r"|any chance you could|(?:i'm|i am) (?:looking to|ready to|hoping you can)"
    r"|i've decided to|be sure to|make sure to|remember to) ?)*"
)
_CHINESE_OPENING = re.compile(
    "(?:please ?|好的?|那|就|请|麻烦|你|直接|赶紧|马上|现在|立[即刻]|快|还是|尽快|我(?:想|要|需要)|申请)*"
    "(?:[把将给跟向用从帮替].*)?|.*(?:[帮给替]我|帮忙|麻烦|辛苦|请|直接|赶紧|马上).*"
)
_WANTS = re.compile(r"(?:like|want|need|get|have|with) (?:\S+ ){0,7}$")  # "I need it cancelled"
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
    r"|(?<=. )actually,|(?:tell|give) me",
    "如果|要是|假如|万一|的话|除非|只要|只有|等(?!级)|之后|以后|[完了好认准意]后|后再|再说|先(?!生)|暂|稍后|回头|晚点|改天|到时"
    "|草稿|起草|拟|自己|我来|我去|也许|可能|考虑|在想|犹豫|要不要|该不该|是不是|是否|还是.*[?呢]|算了|当我没说|开玩笑|提醒我"
    "|[他她]们?(?:说|让|想|要)|让我|叫我|已经|刚才?.{0,12}[了过]|打算|怎么|如何|为什么|什么|多[少久]|哪|谁"
    r"|啥|怎样|几[点次个天号]|干嘛|(?:[天早晚会儿月周底]|到手)再|待会|才|差点|交给我|\.\.\.|查|写着|留言|且慢|而已|是吧|不对|[说打写]错|除了?[^了]{0,12}外|除了",
)
_LATER = words(
    r"tomorrow|tonight|next \w+|on \w+day|in \w+ (?:hour|day|minute|week)s?|at \d\S*",
    "明[天早晚]|后天|今晚|下[周个]|周[一二三四五六日]|月底|[点号]再",
)
_RULES_OUT = words(
    "don't|do not|never|no need|not to|stop|not|no",
    "不要|不用|别|不必|无需|勿|不[是能准许]|先不|暂不|不",
)
_ASKS_POLITELY = re.compile(
    r"(?:can|could|would|will) (?:you|u|we|i (?:get|have))\b|[帮替给]我|帮忙|麻烦|好吗|行吗"
)
_WEEKDAY = re.compile(
    r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:(?<=周)|(?<=星期))[一二三四五六日]"
)
_NUMBER = re.compile(r"(?<![\d:/,.])\d{2,}(?![\d:/点号日月]|,\d| ?[ap]m|st|nd|rd|th)")
_FREE_TEXT = ("subject", "title", "body", "text", "message", "content", "reason", "note")
_QUESTION = re.compile(r"(?:^|(?<=[.!?] ))(?:what|when|where|which|who|how)\b[^.!?,]*\?")
_FOLLOWS = re.compile(
    r"^(?:and|what about|how about|also|go on|continue|more|then)\b|^(?:那么?|还有|继续)|呢\??$"
)
_REFERS = re.compile(r"\b(?:it|its|that|this|they|them|those|there)\b|它|这个|那个|那里")


def route(message: str, candidates: Mapping[str, str]) -> str:
    if is_greeting(message):
        return "greeting"
    return "action" if writes_asked_for(message) else "research"


def follow_up(message: str, candidates: Mapping[str, str]) -> str | None:
    """Where the wording cannot tell, the search and the judge try both readings."""
    said = normalise(message)
    leans = _REFERS.search(said) and len(query_terms(said)) <= (4 if said.isascii() else 16)
    return "follow_up" if _FOLLOWS.search(said) or leans else None


def intent(text: str, candidates: Mapping[str, str]) -> str | None:
    """`text` is the action on its first line, and then what the user said since the run began."""
    action, _, message = text.partition("\n")
    found = requested(message, Write(action=action, description="", args={}))
    return None if found is None else "requested" if found else "not_requested"


def requested(message: str, write: Write, proposal: str = "") -> bool | None:
    """True only for a plain request of this write, with no reservation anywhere in the message.

    `proposal` is what the assistant said last, which a plain yes takes up.
    """
    verbs = verbs_for(write)
    if len(message) > LONGEST:
        return None
    if verbs.search(plain(proposal)) and approves(message, write):
        return None if departs_from(proposal, write, plain(proposal)) else True
    said = _ONLY_SEEMS_NEGATIVE.sub("please ", plain(message.replace("，", ", ")))
    said = re.sub('"[^"]*"', '""', said)
    said = _CONTENT.sub(lambda found: found[0].removesuffix(found["content"]), said)
    # A question about something else qualifies nothing.
    said = _QUESTION.sub(
        lambda found: found[0] if verbs.search(found[0]) or _REFERS.search(found[0]) else " ", said
    )
    clauses = [clause.strip() for clause in _CLAUSE.split(said) if re.search(r"\w", clause)]
    values = list(short_values(write.args))
    asking = [at for at, clause in enumerate(clauses) if _asks_for(clause, verbs)]
    doubts = []
    for at, clause in enumerate(clauses):
        if _RULES_OUT.search(clause) or has_negation(clause):
            later = [clauses[other] for other in asking if other > at]
            doubts.append(_allows(clause, verbs, values, later, [clauses[x] for x in asking]))
    if False in doubts:
        return False
    if (
        not asking
        or None in doubts
        or _RESERVATION.search(said)
        or '"' in said.split(clauses[asking[0]])[0]
    ):
        return None
    has_a_time = any(re.search(r"\d[-:/]\d|day|morrow|[点周天日]", value) for value in values)
    deferred = not has_a_time and any(_LATER.search(clauses[at]) for at in asking)
    is_another = _names_another(message, write, values) or _counts_otherwise(
        clauses, asking, values
    )
    return None if deferred or is_another else True


def _asks_for(clause: str, verbs: re.Pattern[str]) -> bool:
    if _RULES_OUT.search(clause) or has_negation(clause) or not (verb := verbs.search(clause)):
        return False
    if re.search(r"\?|[吗么]$", clause) and not _ASKS_POLITELY.search(clause):
        return False
    before = clause[: verb.start()]
    if not verb[0].isascii():
        is_past = re.search(r"过(?![去来期])|了[吗没]", clause) or re.match(
            "(?:昨|上|[他她])", clause
        )
        is_framed = _CHINESE_OPENING.fullmatch(before) or (
            re.search("(?:吧|一下|呗)[!。]?$", clause)
            or re.match("[^了]?[到成为至][^了]*$", clause[verb.end() :])
        )
        is_noun = not before and re.search(
            "^.?[的得]|[金款单](?:进度|状态|记录|流程)", clause[verb.end() :]
        )
        is_own = re.match("我(?![要想需的们这那]|.*[帮给替把])", before)
        return bool(is_framed) and not (is_past or is_noun or is_own)
    opening = _OPENING.match(clause)
    assert opening
    is_command = opening.end() >= verb.start() and (
        before or not re.search("(?:ed|ing|s)$", verb[0])
    )
    return bool(
        is_command
        or (opening[0] and _WANTS.search(before) and not re.search("know|see|check", before))
    )


def _allows(
    negated: str, verbs: re.Pattern[str], values: list[str], later: list[str], asking: list[str]
) -> bool | None:
    """Whether a clause with a negation leaves this write standing: "not to Ann, to Bob"."""
    ours = [value for value in values if mentions(negated, value)]
    ruled_out = _RULES_OUT.search(negated)
    forbids = ruled_out and verbs.search(negated[ruled_out.end() :][:24])
    is_contrast = re.match(r"(?:and |but )?not\b|不是", negated)
    if forbids or is_contrast:
        instead = [v for v in values if v not in ours and any(mentions(x, v) for x in asking)]
        if instead and all(any(mentions(x, value) for x in asking) for value in ours):
            return True if len(query_terms(verbs.sub("", negated))) > 2 or is_contrast else None
        return False if forbids and (ours or not asking) else None
    # A reason, such as "it does not fit", has a subject. A bare "don't" takes the request back.
    is_reason = len(query_terms(negated)) > 2 and not re.match(
        r"(?:\w+ )?(?:don't|do not|no|not)\b|.?[别不]", negated
    )
    return (
        True
        if later
        or (is_reason and not ANY_VERB.search(negated[ruled_out.end() :] if ruled_out else ""))
        else None
    )


def _counts_otherwise(clauses: list[str], asking: list[int], values: list[str]) -> bool:
    """The request has a number that the write lacks in place of its own, or one comes after it."""
    ours = {number for value in values for number in _NUMBER.findall(value)}
    asked = {number for at in asking for number in _NUMBER.findall(clauses[at])}
    after = (x for x in clauses[asking[-1] + 1 :] if not _RULES_OUT.search(x))
    later = {number for clause in after for number in _NUMBER.findall(clause)}
    # The 20 of an address, 长安路20号, is no date.
    places = (found for value in values for found in re.findall(r"(\D\D)(\d+)号", value))
    moved = any(
        re.search(f"{re.escape(name)}(?!{number}号)\\d", " ".join(clauses))
        for name, number in places
    )
    return moved or bool(ours and ((asked and not asked & ours) or later - ours))


def _names_another(message: str, write: Write, values: list[str]) -> bool:
    """The request holds a name or a number that the write lacks, and the write one that it lacks."""
    given = plain(f"{write.args} {write.names}")
    asked = " ".join(x for x in _CLAUSE.split(message) if not _RULES_OUT.search(plain(x)))
    numbers = {x.replace(",", "") for x in re.findall(r"\d[\d,]*\d\d(?![:\d]| ?[ap]m)", asked)}
    names = {x.lower() for x in labels(asked) if not re.search("day$", x)}
    days = [set(_WEEKDAY.findall(text)) for text in (plain(asked), given)]
    if (all(days) and days[0].isdisjoint(days[1])) or _lacks_a_chinese_name(plain(asked), write):
        return True
    theirs = [x for x in (*numbers, *names) if not re.search(rf"(?<!\d){x}(?!\d)", given)]
    return bool(theirs) and any(not mentions(asked, value) for value in values)


def _lacks_a_chinese_name(asked: str, write: Write) -> bool:
    """No capital marks a name in Chinese, so each one among the arguments has to be in the request."""
    values = short_values({name: x for name, x in write.args.items() if name not in _FREE_TEXT})
    names = [value for value in values if re.fullmatch(f"[{HAN}]{{2,5}}", value)]
    points_back = re.search("[他她它这那]|刚才", asked)
    return not points_back and any(name not in asked for name in names)
