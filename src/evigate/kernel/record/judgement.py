"""What the kernel asks a judge, and what it takes for an answer."""

from __future__ import annotations

import hashlib
from typing import Any, Literal

from evigate.kernel.record.base import GapPurpose, Private, Record
from evigate.kernel.record.evidence import Evidence, Turn
from evigate.kernel.record.meanings import Meaning
from evigate.kernel.record.policy import Fact
from evigate.kernel.record.research import Difference, Near, Quotation

Label = Literal["supports", "partial", "contradicts", "irrelevant", "unchecked"]
RELEVANCE_UNCHECKED = "relevance_unchecked"
DROPPED_CONDITION = "condition_dropped"  # `missing` holds it
DOES_NOT_KNOW = "does_not_know"  # the user says that they cannot answer


class Excerpt(Record):
    """A text as a judge sees it. It has no id, so equal inputs are judged once."""

    text: str
    context: str = ""
    asked: str | None = None
    from_user: bool = False
    report: bool = False
    record_of: str = ""  # for a record about the user or the system, what its source holds
    document: str = ""  # only for comparing
    is_data: bool = False  # JSON. Code has matched the figures and ids that are taken from it

    @classmethod
    def of(cls, evidence: Evidence, document: str = "") -> Excerpt:
        passage, asked = evidence.passage, evidence.asked
        from_user = evidence.fact_type == "user"
        return cls(
            text=passage.text,
            context=passage.context,
            document=document,
            asked=asked,
            from_user=from_user,
            report=evidence.is_report,
            record_of=""
            if evidence.fact_type == "general" or evidence.is_message
            else evidence.source,
        )


class Write(Record):
    """A write that a model proposes."""

    action: str
    description: str
    args: dict[str, Any]
    names: list[str] = []  # by which the user has called its object, and the records no other
    reply: str = ""  # what came back, if it was sent


class Query(Record):
    """One question for a judge. Its `op` says which:

    - `picks`: which sentences of `excerpts` answer all of `question`, if any do?
    - `answers`: do `excerpts` answer all of `question`? `statement` is the proposed answer.
    - `supports`: do `excerpts` support every part of `statement`, as a reply to `question`?
      `claims` holds what is said just before and after it.
    - `follows`: does `statement` follow from `excerpts`, which are claims, and add no fact?
    - `dismisses`: do `excerpts` show that `question` does not apply, for the reason in `statement`?
    - `compares`: which `rivals` disagree with `statement`, which `excerpts` give for `question`?
    - `reads`: what value of `fact` does the user's message in `excerpts` state? The label is
      `irrelevant` if it says nothing of it, and `partial` if it might.
    - `means`: does `statement` have this `meaning`? The value is "yes", "no", or None if in doubt.
    - `verifies`: do `claims` answer `question`, given `excerpts` and the attempts in `statement`?
    """

    op: Literal[
        "picks", "answers", "supports", "follows", "dismisses", "compares", "reads", "verifies",
        "means",
    ]  # fmt: skip
    question: str = ""
    statement: str = ""
    excerpts: list[Excerpt]
    rivals: list[Excerpt] = []  # other evidence that is held, to compare with
    claims: list[str] = []
    chosen: bool = (
        False  # a model or host code picked this answer, so the judge is a second opinion
    )
    receipts: list[str] = []  # what became of each action, for the verifier
    fact: Fact | None = None
    history: list[Turn] = []  # what `question` may lean on. Only `question` is being asked
    checked: list[str] = []  # figures of `statement` that are the user's, or that code has derived
    guarded: bool = False  # `statement` is a sentence of a conversation, and its values are checked
    purpose: GapPurpose | None = None  # of the gap whose `question` this is
    symptoms: list[str] = []
    meaning: Meaning | None = None
    write: Write | None = None  # that a meaning is about
    writes: list[Write] = []  # for the meaning `accounted_for`

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:32]


class Judgement(Record):
    """A judge's answer to a `Query`.

    Attributes:
        label: supports, partial, contradicts, irrelevant; or unchecked, for no usable answer.
        cause: Why, as a stable word.
        missing: What the excerpts leave open.
        contradicted: What they say otherwise.
        value: The answer to `reads` or `means`.
    """

    label: Label
    cause: str | None = None
    missing: Private[list[str]] = []
    contradicted: Private[list[str]] = []
    excerpts: list[int] = []  # those that give the support, if the judge can tell
    differences: list[Difference] = []
    value: Private[str | None] = None
    quotations: list[Quotation] = []  # the answering one first
    near: list[Near] | None = None  # best first. Null if the judge did not rank the excerpts
    score: str | None = None  # these two are for the trace; no rule reads them
    threshold: str | None = None


def unchecked(cause: str) -> Judgement:
    return Judgement(label="unchecked", cause=cause)
