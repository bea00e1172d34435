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
OTHER_ARGUMENTS = "other_arguments"  # the user asked for such a write, but not this one
NOT_READ = "not_read"  # it rests on a sentence of which a reader could not read all
DOES_NOT_KNOW = "does_not_know"  # the user says that they cannot answer

_ABOUT = {"version", "basis", "effective_from", "effective_to"}
ExcerptKind = Literal["source", "message", "instructions", "receipt", "search", "claim", "utility"]


class Excerpt(Record):
    """A text as a judge sees it. It has no id, so equal inputs are judged once."""

    text: str
    context: str = ""
    asked: str | None = None
    from_user: bool = False
    report: bool = False
    record_of: str = ""  # for a record about the user or the system, what its source holds
    document: str = ""  # only for comparing
    is_data: bool = False  # JSON
    about: dict[str, str] = {}  # its version, dates, basis and the like
    # The rest is given where a text is checked against it, or a write.
    kind: ExcerptKind = "source"  # `search` is one that brought nothing
    call: str = ""  # the tool that gave it
    arguments: str = ""  # of that call
    status: str = ""  # of a receipt or a `search`; or `outdated`, for a record written to since
    is_earlier: bool = False  # from an earlier turn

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
            about=passage.model_dump(include=_ABOUT, exclude_none=True),
            record_of=""
            if evidence.fact_type == "general" or evidence.is_message
            else evidence.source,
        )


class Write(Record):
    """A write that a model proposes."""

    action: str
    description: str
    args: dict[str, Any]


class Statement(Record):
    """One sentence, list item, table row or claim of a text that is checked."""

    text: str
    # Only prose may state nothing. An `answer` resolves a gap, whose gates have seen to its sources.
    role: Literal["prose", "fact", "conclusion", "answer"] = "prose"
    sources: list[int] | None = None  # the excerpts that it may rest on. By default, all
    line: int = 0  # sentences of one paragraph or item share it
    under: int | None = None  # the statement that heads its list or table
    is_item: bool = False


class Proof(Record):
    """Words or fields of an excerpt. Without a `quote`, all of it."""

    excerpt: int
    quote: str = ""


class Finding(Record):
    """What a judge makes of one statement. The kernel verifies it.

    Attributes:
        verdict: `no_claim` if it states nothing, and `unsure` if it is neither supported nor wrong.
        proofs: What supports it.
        workings: How each figure or date that no excerpt holds is worked out, as in `628 * 2`.
        cause: Why it fails, as a stable word.
        detail: What is wrong with it, and what the evidence says.
        reports_write: It says that something was carried out, so it needs a receipt.
        about_user: It states a fact about this very user.
        is_spare: The text would still be true, whole and readable without it.
        disputes: Excerpts that say otherwise than its proofs. Null if the judge did not look.
    """

    verdict: Literal["no_claim", "supported", "unsure", "wrong", "unchecked"]
    proofs: list[Proof] = []
    workings: list[str] = []
    cause: str | None = None
    detail: str | None = None
    reports_write: bool = False
    about_user: bool = False
    is_spare: bool = False
    disputes: list[Proof] | None = None


class Query(Record):
    """One question for a judge. Its `op` says which:

    - `picks`: which sentences of `excerpts` answer all of `question`, if any do?
    - `answers`: do `excerpts` answer all of `question`? `statement` is the proposed answer.
    - `grounds`: what is to be found of each of `statements`, given `excerpts`? A judge of your own
      is not asked this, but `supports` or `follows` for each statement.
    - `supports`: do `excerpts` support every part of `statement`, as a reply to `question`?
      `claims` holds what is said just before and after it.
    - `follows`: does `statement` follow from `excerpts`, which are claims, and add no fact?
    - `dismisses`: do `excerpts` show that `question` does not apply, for the reason in `statement`?
    - `compares`: which `rivals` disagree with `statement`, which `excerpts` give for `question`?
    - `reads`: what value of `fact` does the user's message in `excerpts` state? The label is
      `irrelevant` if it says nothing of it, and `partial` if it might.
    - `means`: does `statement` have this `meaning`? The value is "yes", "no", or None if in doubt.
    - `confirms`: what does `statement`, the result of `write`, say became of it? Only a language
      model is asked this.
    - `verifies`: do `claims` answer `question`, given `excerpts` and the attempts in `statement`?
    """

    op: Literal[
        "picks", "answers", "supports", "follows", "dismisses", "compares", "reads", "verifies",
        "means", "grounds", "confirms",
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
    guarded: bool = False  # it is about a guarded agent's conversation
    purpose: GapPurpose | None = None  # of the gap whose `question` this is
    symptoms: list[str] = []
    meaning: Meaning | None = None
    write: Write | None = None  # that a meaning is about
    statements: list[Statement] = []
    can_search: bool = False  # for `picks`: if the excerpts fall short, another search can be made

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
        search: For `picks`: other words that might find what is missing.
        findings: The answer to `grounds`: one for each statement.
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
    search: Private[str | None] = None
    findings: Private[list[Finding]] = []
    score: str | None = None  # these two are for the trace; no rule reads them
    threshold: str | None = None

    @classmethod
    def of(cls, findings: list[Finding]) -> Judgement:
        """Sum up the `findings` on a text. If none could be made, the judge may be asked again."""
        verdicts = {finding.verdict for finding in findings}
        if verdicts == {"unchecked"}:
            return unchecked(findings[0].cause or "judge_absent")
        passes = verdicts <= {"supported", "no_claim"}
        label: Label = "contradicts" if "wrong" in verdicts else "supports" if passes else "partial"
        return cls(label=label, findings=findings)


def unchecked(cause: str) -> Judgement:
    return Judgement(label="unchecked", cause=cause)
