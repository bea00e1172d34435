"""Sentences that only move a conversation on: a question, a request, an offer, a courtesy, a lead-in.

Every clause has to be one of those. A reason or a remark that is slipped in makes it a statement.
"""

from __future__ import annotations

import re

from evigate.judges.wording.replies import words

LONGEST = 400
_SERVES = (
    "help|assist|check|look|search|review|proceed|verify|confirm|find|retrieve|pull|gather|calculate|guide"
    "|transfer|connect|go ahead|go over|start|begin|try|see|do (?:that"
    "|so|my best)|take care|get (?:that|this|you)"
    "|issue|remove|process|make|update|cancel|book|change|modify|exchange|return|send|provide|explore|offer|add|apply|use"
)
_FEELING = (
    r"frustrat\w+|disappoint\w+|difficult|concern\w*|situation"
    r"|inconvenien\w+|stress\w+|urgency|important"
)
# To send someone on to a person, and to decline, say nothing of the world.
REFERRAL = re.compile(
    r"(?:i (?:recommend|suggest)|you (?:may|can|could|will need to|might)(?: want to| consider)?|please) "
    r"(?:contact|reach|speak|call)\w* (?:out |to |with )*(?:an? |our "
    r"|the )?(?:human|customer|support|colleague)[^,]*"
)
_DECLINES = re.compile(
    r"\b(?:i|we)(?: still)?(?: cannot| can't|(?:'m| am|'re| are) (?:unable|not able) to) (?=\w)"
)
_MOVES = [
    REFERRAL.pattern,
    r"(?:could|can|would|will|do|did|shall|should|may|is|are|was|have|has|does|what|which|who|when|where|how)\b.*",
    r"(?:(?:please|kindly|just|also|first|then|simply) )*(?:let (?:me"
    r"|us) know|(?:feel free|don't hesitate|do not hesitate) to"
    r"|(?:confirm|provide|tell me|share|specify|choose|select|clarify"
    r"|indicate|reply|hold on|bear with|double-check)\b).*",
    r"please (?:check|verify|review|give|send me|hold|wait|reach out"
    r"|ask|contact us|allow me|take your time)\b.*",
    r"(?:i|we)(?:'ll|'d| will| would)? (?:(?:also|first|just|still|now) )?(?:need|require|like)"
    r" (?:you to|your|to (?:know|confirm|verify|ask|gather|check|authenticate"
    r"|locate|look)|the|some|a few|a bit|a little|more)\b.*",
    r"(?:(?:i|we)(?: can| could|'ll| will|(?:'d| would|'ll| will) be (?:happy"
    r"|glad) to|(?:'m| am|'re) (?:here|happy|glad|ready) to)"
    r"|let me|let's|happy to|glad to)(?: (?:now|also|then|first"
    rf"|certainly|definitely|gladly|still))? (?:{_SERVES})\b.*",
    r"(?:thanks?|thank you|many thanks|(?:i|we) appreciate)\b.*|you(?:'re"
    r"| are) (?:\w+ )?welcome|my pleasure|no (?:problem|worries)(?: at all)?",
    r"(?:(?:i'm|i am|we're) )?(?:\w+ )?(?:sorry|glad|happy)(?: (?:to hear"
    r"|for|about|i could|that i could)\b.*)?"
    r"|(?:(?:i|we) )?(?:\w+ )?apologi[sz]e(?: for\b.*)?|(?:my )?apologies(?: for\b.*)?",
    rf"i (?:\w+ )?understand(?: (?:your|how|the|that|this)\b[^,]{{0,30}}(?:{_FEELING}).*)?",
    r"(?:of course|certainly|sure(?: thing)?|absolutely|great(?: question"
    r"| choice)?|good question|perfect|alright|okay|ok"
    r"|got it|understood|(?:hello|hi|hey)(?: \w+)?|goodbye|bye|take care"
    r"|safe travels|(?:i'm|i am) here(?: for you| if.*)?"
    r"|(?:have|enjoy|wishing you|i wish you|i hope|hope) .*)",
    r"you(?:'d like| would like| want| wish) to\b.*|take your time",
    r"(?:here(?:'s| is| are)|below (?:is|are)|the following)\b[^:]*:"
    r"|[^:]*\b(?:as follows|the following(?: \w+){0,2}):",
    r".*[吗呢]|请问.*|(?:麻烦|烦请|请)[你您]?(?:先|再)?(?:提供|告诉|告知|确认|选择|稍[等候]|核对|回复|随时|说明).*|.*(?:是否|还是|哪[个一]|什么).*\?"
    r"|[你您]好|好的|没问题|当然(?:可以)?|收到|明白了?|不客气|再见|(?:非常|十分|很)?(?:感谢|谢谢|抱歉|对不起).*|祝[你您].*|(?:欢迎)?随时(?:告诉|联系|找).*"
    r"|很(?:高兴|乐意).*|我(?:可以|来|会|将|这就|马上|现在就?|再)(?:为|帮|替)[你您].*|我(?:还)?需要(?:先)?(?:[你您]|确认|核实).*"
    r"|我(?:很|非常|完全)?理解[你您]的(?:心情|感受).*|以下是.*:|.*如下:|给[你您].{0,6}不便.*",
]
_MOVE = re.compile("|".join(f"(?:{move})" for move in _MOVES))
_SETTING = re.compile(
    r"(?:if|once|when|whether|before|after|to|in order to|so that|for (?:this"
    r"|that|the|your|security|verification)|should you|with)\b.*"
    r"|(?:如果?|若|为了?|要是|在).*|.*[后前]|(?:[a-z]++ ?){1,2}"
)
_SLIPPED_IN = words(
    r"since|because|given that|now that|due to|as (?:you|the|it|your"
    r"|this|there)|note|be aware|remember|know that|knew"
    r"|only|not|no longer|cannot|can't|won't|always|never|already|free of|for free"
    r"|at no|without (?:a|any) (?:fee|charge|penalty)|guarantee\w*",
    "因为|由于|既然|注意|已经?|无法|不能|免费|只能",
)
_HARMLESS = re.compile(
    r"\b(?:if|or) not\b|(?:do not|don't) hesitate|\bif [^,]*,|\bif [^,]*$|\([^()]*\)|(?:如果?|若)[^,]*,"
    r"|\b(?:sorry to hear|apologi[sz]e for)[^,]*"
)


def is_a_move(said: str) -> bool:
    """`said` is one sentence, in lower case."""
    said = _DECLINES.sub("i can ", said)
    if len(said) > LONGEST or _SLIPPED_IN.search(_HARMLESS.sub(" ", said)):
        return False
    text = re.sub(r" ?\([^()]*\)", "", said).rstrip(" .!。")
    if re.match("here (?:is|are) [^;:]*:$", text) and not _is_a_clause(text[8:]):
        return True
    for part in re.split(
        r"[;!]|,? but |, (?=(?:and|so|or) (?:i|we|you|it|the|your)\b)| - |—|: (?=\w)", text
    ):
        clauses = [
            re.sub("^(?:and|so|or|also) ", "", x.strip()) for x in part.split(",") if x.strip()
        ]
        first = next((at for at, x in enumerate(clauses) if _is_move(x, part)), None)
        if clauses and (first is None or not all(map(_SETTING.fullmatch, clauses[:first]))):
            return False
        rest = clauses[(first or 0) + 1 :]
        if any(_is_a_clause(x) and not (_is_move(x, part) or _SETTING.fullmatch(x)) for x in rest):
            return False
    return True


def _is_move(clause: str, whole: str) -> bool:
    is_inverted = re.fullmatch(_MOVES[0], clause) and not clause.startswith(("have a", "have an"))
    return bool(_MOVE.fullmatch(clause.rstrip("?")) or _MOVE.fullmatch(clause)) and (
        not is_inverted or whole.endswith("?")
    )


def _is_a_clause(text: str) -> bool:
    """As against one more item of a series."""
    return not text.isascii() or bool(
        re.search(r"\b(?:is|are|was|were|has|have|will|can|costs?|which)\b|'s |'re |'ll ", text)
    )
