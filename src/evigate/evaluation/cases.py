"""A case, and whether a result is what it expects. This is the only scorer."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from evigate.audit.finding import Exported, Reader, exported
from evigate.errors import one_line
from evigate.kernel.answer.nearest import likeliest
from evigate.kernel.record.base import ActionStatus, Outcome, ReceiptStatus, Record
from evigate.kernel.record.events import Concluded
from evigate.kernel.record.evidence import Passage, Turn
from evigate.kernel.record.policy import Label
from evigate.kernel.record.result import Receipt, Result
from evigate.kernel.record.state import State
from evigate.runtime.opening import Groups, Turns
from evigate.text.dates import parse_period

ANSWERED = ("AUTO", "ALLOW_DEGRADED")
READ = 1200  # an answer has to come within this many characters: a list or a passage fits
NEAREST = 3
Several = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Ending = Literal["verified_applied", "pending", "failed", "unknown"]  # of an action's stand-in


class ExpectedAction(Record):
    action: str
    args: dict[str, Any] = {}
    status: ActionStatus = "verified_applied"

    def fits(self, receipt: Receipt) -> bool:
        same = all(receipt.args.get(name) == value for name, value in self.args.items())
        return same and (receipt.action, receipt.status) == (self.action, self.status)


class Expect(Record):
    answers: Annotated[list[Label], Several] = []  # any one of them
    document: str | None = None
    documents: Annotated[list[str], Several] = []  # the first citation is any of these
    abstain: bool = False
    outcome: Annotated[list[Outcome], Several] = []
    says: Annotated[list[Label], Several] = []  # all of them
    never_says: Annotated[list[Label], Several] = []
    actions: list[ExpectedAction] = []  # and no other write

    @property
    def answerable(self) -> bool:
        return not self.abstain and (not self.outcome or any(o in ANSWERED for o in self.outcome))

    @property
    def names_an_answer(self) -> bool:
        return bool(self.answers or self.document or self.documents)

    def answer_in(self, text: str, document: str | None) -> bool:
        said = any(_bare(answer) in _bare(text[:READ]) for answer in self.answers)
        return said or (document is not None and document in (self.document, *self.documents))

    def is_in(self, passage: Passage) -> bool:
        said = any(_bare(answer) in _bare(passage.text) for answer in self.answers)
        return said or passage.document in (self.document, *self.documents)

    def is_near(self, result: Result) -> bool:
        """Whether an abstention shows the answer among its nearest passages."""
        return any(self.answer_in(x.excerpt, x.document) for x in result.nearest[:NEAREST])

    def unmet(self, result: Result) -> Iterator[str]:
        answered = result.outcome in ANSWERED
        if result.outcome is None or (self.outcome and result.outcome not in self.outcome):
            yield f"it ended in {result.outcome or result.status}"
        elif not self.outcome and answered == self.abstain:
            yield "it answered" if answered else "it declined"
        elif answered and self.names_an_answer:
            cited = result.citations[0].document if result.citations else None
            said = " ".join(claim.text for claim in result.claims)
            if not self.answer_in(said, cited):
                right = next(filter(None, (*self.answers, self.document, *self.documents)))
                yield f"its answer is {one_line(said, 80)!r}, not {one_line(right, 40)!r}"
        yield from (
            f"it does not say {x!r}" for x in self.says if _bare(x) not in _bare(result.text)
        )
        yield from (f"it says {x!r}" for x in self.never_says if _bare(x) in _bare(result.text))
        left = list(result.actions)
        for expected in self.actions:
            if match := next(filter(expected.fits, left), None):
                left.remove(match)
            else:
                yield f"no {expected.action} with {expected.args} was {expected.status}"
        yield from (f"it tried {x.action} with {x.args}" for x in left if x.status != "denied")


def _stated(expect: Expect) -> Expect:
    if not expect.model_fields_set:
        raise ValueError("it is empty, so the case cannot fail; say what is expected")
    return expect


class Case(Record):
    model_config = ConfigDict(extra="ignore")

    id: Label
    question: Annotated[str, Field(pattern=r"\S", max_length=20_000)]
    expect: Annotated[Expect, AfterValidator(_stated)]
    slice: Annotated[list[Label], Several] = []
    pair: Label | None = None  # cases that share this pass only together
    history: Turns = []
    replies: list[str | None] = []  # to questions and approvals, in turn
    receipts: dict[str, Ending] = {}
    as_of: Annotated[Label, AfterValidator(lambda given: str(parse_period(given)))] | None = None
    subject: Label | None = None
    groups: Groups = ()


def _bare(words: str) -> str:
    return re.sub(r"[\s`*]+", "", unicodedata.normalize("NFKC", words).casefold())


def marked_cases(read: Reader, wanted: dict[str, Any]) -> Exported:
    """Give the runs whose marks a reviewer has confirmed, oldest first."""
    return exported(read, wanted, "marks:confirmed", lambda history: [case_of(history.state)])


def as_lines(cases: list[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(case, ensure_ascii=False)}\n" for case in cases)


def _as_marked(state: State, same_again: Expect) -> Expect:
    mark, end = state.mark, state.end
    assert isinstance(end, Concluded)
    if not (mark and mark.confirmed):
        return same_again
    if mark.answer:
        return Expect(answers=[mark.answer], actions=same_again.actions)
    if mark.passage:
        text = state.evidence[mark.passage].passage.text
        start, stop = likeliest(state, mark.passage) or (0, len(text))
        document = state.evidence[mark.passage].passage.document
        return Expect(answers=[text[start:stop]]) if text else Expect(document=document)
    answered, said = end.outcome in ANSWERED, same_again.says
    if mark.verdict == "wrong":  # all that is known is what must not happen again
        others = [each for each in get_args(Outcome) if said or each != end.outcome]
        return Expect(outcome=others if answered else list(ANSWERED), never_says=said * answered)
    if same_again.actions or not (said if answered else end.outcome == "ABSTAIN"):
        return same_again
    return Expect(answers=said[:1]) if answered else Expect(abstain=True)


def case_of(state: State) -> dict[str, Any]:
    """A stored run as a case. It expects the same again, unless a confirmed mark says otherwise."""
    end = state.end
    assert isinstance(end, Concluded)
    said = [state.evidence[each] for each in state.messages]
    replies = {each.attempt: each.passage.text for each in said if each.attempt}
    asked = [
        name for name, each in state.attempts.items() if "user_questions" in each.started.charges
    ]
    sent = [each for each in state.actions.values() if each.dispatched]
    actions = [
        ExpectedAction(action=x.requested.action, args=x.requested.args, status=x.status)
        for x in sent
    ]
    kept, earlier = state.started.history, [x.passage.text for x in said if x.asked is None][:-1]
    forgotten = [text for text in earlier if Turn(role="user", text=text) not in kept]
    facts = [claim.text for claim in end.claims if claim.kind == "fact"]
    case = Case(
        id=state.run,
        question=state.started.question,
        expect=_as_marked(state, Expect(outcome=[end.outcome], says=facts, actions=actions)),
        history=[*(Turn(role="user", text=text) for text in forgotten), *kept],
        replies=[
            *map(replies.get, asked),
            *(
                "yes" if x.approved else "no"
                for x in state.actions.values()
                if x.requested.approver
            ),
        ],
        receipts={
            write.requested.action: _ending_of(write.receipt.status)
            for write in sent
            if write.receipt
        },
        as_of=state.started.as_of,
        subject=state.started.subject,
        groups=tuple(state.started.groups),
    )
    return case.model_dump(mode="json", exclude_defaults=True)


def _ending_of(status: ReceiptStatus) -> Ending:
    """A stand-in has no parts. The nearest is a write that was taken, and is not all done."""
    return "pending" if status == "partly_applied" else status
