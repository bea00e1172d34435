"""What a source returns, and what it becomes once the runtime has recorded it."""

from __future__ import annotations

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from evigate.kernel.record.base import USER, FactType, Private, ReceiptStatus, Record
from evigate.kernel.record.groups import restrictions

MAX_PASSAGE_CHARACTERS = 20_000
MAX_RESULT_CHARACTERS = 300_000  # of all that one of a guarded agent's tools returns
OUT_OF_FORCE = ("draft", "withdrawn", "rejected", "superseded", "deferred", "retired")


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | date | Decimal) else value


Metadata = Annotated[str | None, BeforeValidator(_as_text)]


class Locator(Record):
    """Where in its document a passage stands."""

    page: int | None = None
    heading: str | None = None
    lines: tuple[int, int] | None = None
    time_range: tuple[str, str] | None = None
    place: str | None = None  # anything else: a sheet and row, a JSON path

    @model_serializer(mode="wrap")
    def _only_what_is_known(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialise(self).items() if value is not None}

    def within(self, document: str) -> str:
        """`guide.md:12-14 › Dosage`: editors and terminals open the first part."""
        if self.lines:
            first, last = self.lines
            document += f":{first}" if first == last else f":{first}-{last}"
        page = f"p. {self.page}" if self.page else None
        timed = self.time_range and not self.lines and self.time_range[0] != "…"
        times = " – ".join(self.time_range or ()) if timed else None
        return " › ".join(filter(None, (document, page, self.place, self.heading, times)))


def _as_locator(value: Any) -> Any:
    return {"place": value} if isinstance(value, str) else value or {}


class Plot(Record):
    """A series at even steps over its passage's time range. It is shown, and never judged."""

    values: tuple[float | None, ...]
    marked: tuple[tuple[int, int], ...] = ()  # the first and last step of each unusual stretch


class Passage(Record):
    """A piece of a document, with what is known about that document. A source returns these.

    Attributes:
        text: What can be quoted.
        document: Its name, for the citation.
        title: Its title.
        locator: Where it stands: a text, or any of `page`, `heading`, `lines` and `time_range`.
        version: Checked against the source's `versions`.
        status: Such as "published" or "draft". Checked against the source's `statuses`.
        subject: What or whom it applies to. A difference in it explains a disagreement.
        basis: How its figures are measured, such as "before tax". Likewise.
        published: A date.
        effective_from: The first day on which it holds.
        effective_to: The last.
        jurisdiction: Checked against the source's `jurisdictions`.
        grade: Checked against the source's `min_grade`.
        url: For the citation.
        restricted_to: The groups that may read it, as a list or as "hr, legal". None is everyone.
        record: Its data as JSON, for an action's rules, where `text` is not that itself.
    """

    text: Private[str]
    document: Private[Annotated[str, BeforeValidator(_as_text)]] = ""
    title: Private[Metadata] = None
    locator: Private[Annotated[Locator, BeforeValidator(_as_locator)]] = Field(
        default_factory=Locator
    )
    version: Metadata = None
    status: Metadata = None
    subject: Private[Metadata] = None
    basis: Private[Metadata] = None
    published: Metadata = None
    effective_from: Metadata = None
    effective_to: Metadata = None
    jurisdiction: Metadata = None
    grade: Metadata = None
    url: Private[Metadata] = None
    restricted_to: Private[Annotated[str | None, BeforeValidator(restrictions)]] = None
    record: Private[str | None] = None
    standing: Metadata = None  # `status` in its standard word. The runtime sets it
    plot: Private[Plot | None] = None

    @property
    def context(self) -> str:
        """What the text is about, which a sentence often leaves to its title and heading."""
        parts = [self.title, self.subject, *(self.locator.heading or "").split(" › ")]
        return " › ".join(dict.fromkeys(filter(None, parts)))


class Turn(Record):
    """An earlier message of the conversation. An assistant's is context, and never evidence."""

    role: Literal["user", "assistant"]
    text: str


class Unread(Record):
    """A document that a source holds but could not read. It may hold the answer."""

    document: Private[str]
    reason: Private[str]


class Findings(Record):
    """All that one call of a source brought back."""

    passages: list[Passage] = []
    snapshot: str | None = None
    cause: str | None = None
    detail: Private[str | None] = None
    unread: list[Unread] = []
    beside_the_point: Private[list[str]] = []  # documents whose hits only fill up the list
    kept_back: Private[list[str]] = []  # the restrictions of hits that the asker may not read


Origin = Literal["read", "write", "instructions", "utility", "cut"]


class Evidence(Record):
    id: str
    source: str
    fact_type: FactType
    passage: Passage
    content_hash: Private[str]
    attempt: str | None = None
    gap: str | None = None
    snapshot: str | None = None
    asked: Private[str | None] = None  # for a user's reply, the question that it answers
    # These are for what reaches a guarded turn by no attempt of its own.
    origin: Origin | None = None
    arguments: Private[str | None] = None  # of the call that brought it, as JSON
    receipt: ReceiptStatus | None = None  # of a write. Null stands for one that was applied
    is_outdated: bool = False  # its record has been written to since

    @property
    def is_message(self) -> bool:
        return self.source == USER

    def with_text(self, text: str) -> Evidence:
        return self.model_copy(update={"passage": self.passage.model_copy(update={"text": text})})

    @property
    def is_report(self) -> bool:
        """Computed by a source over a stretch of time, as for logs and metrics."""
        return self.fact_type != "general" and self.passage.locator.time_range is not None


class Gate(Record):
    """The gates' verdict on one piece of evidence for one gap. No `reason` means admissible."""

    evidence: str
    reason: str | None = None
    detail: str | None = None


def run_tag(run_id: str) -> str:
    """Every citable id ends in this, so that it means nothing in any other run."""
    return run_id[-6:]
