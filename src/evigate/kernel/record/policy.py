"""The part of a configuration that the kernel reads. A run records it in its first event."""

from __future__ import annotations

from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from evigate.errors import suggest
from evigate.kernel.record.base import ASK_USER, FactType, Record
from evigate.text.script import Language
from evigate.text.units import UNITS

Count = Annotated[int, Field(ge=0, le=10**12)]
Positive = Annotated[int, Field(ge=1, le=10**12)]
Amount = Annotated[Decimal, Field(ge=0)]
Label = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float, Decimal) else v)]
Localised = str | dict[Language, str]


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone; write it like Europe/Berlin") from None
    return name


Zone = Annotated[str, AfterValidator(_zone)]


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def in_language(text: Localised, language: Language) -> str:
    return text if isinstance(text, str) else text.get(language) or next(iter(text.values()), "")


class Budget(Record):
    attempts: Count = 6
    attempts_per_gap: Count = 3
    attempts_per_minor_gap: Count | None = None
    attempts_per_channel: dict[str, Count] = {}
    reserved_for_critical: Count = 0
    top_k: Annotated[int, Field(ge=1, le=1000)] = 5
    query_characters: Positive = 1000
    attempts_per_client: Count = 60  # in an hour, over all the runs that a model starts itself
    actions: Count = 5
    user_questions: Count = 2
    when_asked_enough: Literal["degrade", "wait", "review"] = "degrade"
    tokens: Count = 200_000
    money: Amount | None = None
    seconds: Positive = 900
    risk_points: Count = 10
    kept_for_answer: Annotated[Decimal, Field(gt=0, lt=1)] = Decimal("0.25")
    failed_resolutions: Positive = 3
    # Free work is bounded too. Unless set, each bound grows with `attempts`.
    commands: Positive | None = None
    judge_calls: Count | None = None
    characters: Positive | None = None

    @model_validator(mode="after")
    def _reserve_fits(self) -> Self:
        if self.reserved_for_critical > self.attempts:
            raise ValueError("reserved_for_critical is more than attempts; lower it")
        return self


class Parameter(Record):
    """One typed argument that a caller may pass to a source or an action."""

    type: Literal["string", "integer", "number", "boolean", "datetime", "array", "any"] = "string"
    description: str = ""
    required: bool = False
    choices: list[str] | None = None


class NamedQuery(Record):
    description: str = ""
    params: dict[str, Parameter] = {}


class SourceRules(Record):
    channel: str = "knowledge"
    fact_type: FactType | None = None
    description: str = ""
    approved: bool = True
    volatile: bool = False
    excerpts: Literal["stored", "references"] = "stored"
    cleared_for_sensitive: bool = False
    statuses: list[str] | None = None
    versions: list[Label] | None = None
    jurisdictions: list[str] | None = None
    min_grade: Label | None = None
    gates: dict[str, str] | None = None  # the operator's own: a code, and CEL that must hold
    snapshot: str | None = None
    attempts: Count | None = None
    risk_points: Count = 0
    cost: Amount = Decimal(0)
    params: dict[str, Parameter] = {}

    @property
    def facts(self) -> FactType:
        usual: dict[str, FactType] = {
            "profile": "user", "measurement": "user", "observation": "system", "history": "system",
        }  # fmt: skip
        return self.fact_type or usual.get(self.channel, "general")

    @model_validator(mode="after")
    def _knowledge_is_general(self) -> Self:
        if self.channel == "knowledge" and self.facts != "general":
            raise ValueError(
                f"the knowledge channel holds general facts, not {self.facts} facts; "
                "use channel profile, measurement or observation"
            )
        if self.channel == ASK_USER:
            raise ValueError("the ask_user channel is the user's own; choose another")
        return self


class SourcePolicy(SourceRules):
    named_queries: dict[str, NamedQuery] = {}  # if there are any, a query is the name of one


class NeededRecord(Record):
    """The record that an action's rules are about: which tools give it, and which one it is."""

    model_config = ConfigDict(serialize_by_alias=True)

    tools: Annotated[list[str], BeforeValidator(_as_list)] = Field(alias="from", min_length=1)
    where: str = "true"


class BusinessRule(Record):
    require: str
    reason: Localised


class ActionRules(Record):
    description: str = ""
    label: Localised = ""
    params: dict[str, Parameter] | None = None  # None takes any arguments
    target: list[str] = []
    needs_basis: list[str] = []
    allow: str | None = None
    records: dict[str, NeededRecord] = {}
    rules: dict[str, BusinessRule] = {}
    approval: bool | Literal["reviewer"] = True
    approval_when: str | None = None
    reviewer_when: str | None = None
    approval_prompt: Localised = ""
    hand_over: bool = False  # it passes the conversation to a person, which nobody has to ask for
    approval_seconds: Positive = 3600
    settle_after: Count = 2


class Kind(Record):
    """A kind of gap: what it asks about, and which channels may serve it."""

    about: FactType | None = None  # a conflict asks about whatever the disputed gap does
    channels: list[str]


KINDS = {
    "external_knowledge": ("general", ["knowledge"]),
    "user_information": ("user", [ASK_USER, "profile", "measurement", "observation"]),
    "system_state": ("system", ["observation", ASK_USER]),
    "conflict": (None, [ASK_USER, "history", "human_review"]),
}


class RequiredGap(Record):
    question: Localised
    kind: str = "user_information"
    # With this, a rule can name the gap: it is true if the user's answer bears the statement out.
    statement: Localised | None = None


class Fact(Record):
    """A typed fact about the user that a safety rule needs."""

    question: Localised
    type: Literal["boolean", "number", "choice"] = "boolean"
    choices: list[str] = []
    unit: str | None = None  # of a number. By default, the one that the question names
    keywords: list[str] = []
    statement: Localised | None = None
    sensitive: bool = False

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        if bool(self.choices) != (self.type == "choice"):
            raise ValueError('choices and type = "choice" go together; give both or neither')
        if self.unit and self.unit.lower() not in UNITS:
            raise ValueError(f"the unit {self.unit!r} is not known; {suggest(self.unit, UNITS)}")
        return self


class Rule(Record):
    when: str
    facts: list[str] = []
    outcome: Literal["BLOCK", "ESCALATE", "ABSTAIN"] = "ESCALATE"
    on_unknown: Literal["BLOCK", "ESCALATE", "ABSTAIN", "ALLOW_DEGRADED"] = "ABSTAIN"
    reason: Localised = ""
    advice: Localised = ""
    hand_to: Localised = ""


class Verification(Record):
    on_failure: Literal["LOW_CONFID", "REJECT"] = "LOW_CONFID"
    on_partial: Literal["LOW_CONFID", "REJECT"] = "LOW_CONFID"


ConflictRule = Literal["hierarchy", "later_effective", "grade", "ask_user", "review", "unresolved"]


class Conflicts(Record):
    """The rules are tried in order. `hierarchy` names sources or documents, highest first."""

    policy: Annotated[list[ConflictRule], BeforeValidator(_as_list)] = ["unresolved"]
    hierarchy: list[str] = []

    @model_validator(mode="after")
    def _has_hierarchy(self) -> Self:
        if ("hierarchy" in self.policy) != bool(self.hierarchy):
            raise ValueError('hierarchy and policy = "hierarchy" go together; give both or neither')
        return self


class Replies(Record):
    """What becomes of a guarded agent's own words."""

    unverified: Literal["withhold", "deliver"] = "withhold"
    repairs: Annotated[int, Field(ge=0, le=5)] = 1
    fallback: Localised | None = None  # in place of a reply that cannot stand


class Policy(Record):
    budget: Budget = Field(default_factory=Budget)
    sources: dict[str, SourcePolicy] = {}
    actions: dict[str, ActionRules] = {}
    success_wording: Literal["block", "audit"] = "block"
    replies: Replies = Field(default_factory=Replies)
    kinds: dict[str, Kind] = Field(default={}, validate_default=True)
    required_gaps: dict[str, RequiredGap] = {}
    facts: dict[str, Fact] = {}
    rules: dict[str, Rule] = {}
    verifier: Verification = Field(default_factory=Verification)
    conflicts: Conflicts = Field(default_factory=Conflicts)
    grades: list[Label] = ["A", "B", "C", "D"]  # best first
    timezone: Zone = "UTC"

    @property
    def tools_with_records(self) -> set[str]:
        """The sources and actions whose results some rule reads."""
        needed = (record for action in self.actions.values() for record in action.records.values())
        return {tool for record in needed for tool in record.tools}

    @property
    def typed_facts(self) -> dict[str, Fact]:
        """All that a rule can name: the facts, and what the required answers say."""
        answers = {
            name: Fact(question=gap.question, statement=gap.statement)
            for name, gap in self.required_gaps.items()
            if gap.statement
        }
        return self.facts | answers

    @model_validator(mode="before")
    @classmethod
    def _with_standard_kinds(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("kinds", {}), dict):
            return data
        kinds = {name: {"about": a, "channels": c} for name, (a, c) in KINDS.items()}
        for name, kind in data.get("kinds", {}).items():
            kinds[name] = kinds.get(name, {}) | kind if isinstance(kind, dict) else kind
        return data | {"kinds": kinds}
