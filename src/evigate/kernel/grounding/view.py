"""What a text is checked against: excerpts for the judge, each tied to its place in the record."""

from __future__ import annotations

import json
from collections.abc import Iterable

from evigate.kernel.answer import receipts
from evigate.kernel.grounding.proofs import holdings_of
from evigate.kernel.grounding.recompute import is_a_constant
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import Excerpt, ExcerptKind
from evigate.kernel.record.policy import Policy
from evigate.kernel.record.state import Action, Attempt, State
from evigate.kernel.rules import supplied
from evigate.text.holdings import Holdings
from evigate.text.json_fields import fields_of
from evigate.text.values import stated_values

_METADATA = (
    "document",
    "version",
    "status",
    "basis",
    "published",
    "effective_from",
    "effective_to",
)
_KINDS: dict[str | None, ExcerptKind] = {"instructions": "instructions", "write": "receipt"}
_FRUITLESS = {
    "no_result": "nothing was found",
    "inadmissible": "nothing that may be used was found",
    "tool_failure": "it failed",
    "permission_denied": "it was not permitted",
    "budget_denied": "it was not made, since the budget was used up",
}


class View:
    """`names[n]` is the id of the evidence, action or attempt behind `excerpts[n]`."""

    def __init__(self, state: State, policy: Policy) -> None:
        self.state, self.policy = state, policy
        self.excerpts: list[Excerpt] = []
        self.names: list[str] = []
        self._places: dict[str, int] = {}
        self.messages = self.add_all(state.evidence[name] for name in state.messages)

    @classmethod
    def of_everything(cls, state: State, policy: Policy) -> View:
        """All that a run holds: earlier turns first, and then this one in the order of its calls."""
        view, held = cls(state, policy), supplied.held(state)
        earlier = [found for found in held if not found.attempt and found.id not in state.actions]
        earlier.sort(key=lambda found: found.origin != "instructions")
        view.add_all(found for found in earlier if found.origin != "utility")
        writes = receipts.reported(state, policy)
        for name, attempt in state.attempts.items():
            while writes and writes[0].dispatched and name not in writes[0].after:
                view.add_receipt(writes.pop(0))
            view.add_all(found for found in held if found.attempt == name)
            if attempt.outcome in _FRUITLESS:
                view.add_search(attempt)
        for write in writes:
            view.add_receipt(write)
        for result in (found for found in earlier if found.origin == "utility"):
            view._add_utility(result)
        return view

    def add(self, name: str, excerpt: Excerpt) -> int:
        """Give the excerpt's place. One that is in view already does not go in again."""
        sameness = excerpt.model_dump_json(
            exclude={"arguments"} if excerpt.kind == "source" else None
        )
        if sameness not in self._places or (excerpt.is_data and self._differs(sameness, excerpt)):
            self._places[sameness] = len(self.excerpts)
            self.excerpts.append(excerpt)
            self.names.append(name)
        return self._places[sameness]

    def _differs(self, sameness: str, record: Excerpt) -> bool:
        """Equal records that answer different calls are about different things."""
        return self.excerpts[self._places[sameness]].arguments != record.arguments

    def add_all(self, evidence: Iterable[Evidence]) -> list[int]:
        return [self.add(found.id, self._excerpt_of(found)) for found in evidence]

    def add_receipt(self, action: Action) -> int:
        request, receipt = action.requested, action.receipt
        why = action.denied and (
            action.denied.message if action.denied.rule else action.denied.code
        )
        said = why or (receipt and receipt.detail) or ""
        excerpt = Excerpt(
            kind="receipt",
            text=said,
            is_data=bool(fields_of(said)),
            call=request.action,
            arguments=json.dumps(request.args, sort_keys=True, ensure_ascii=False),
            context=self._description_of(request.action),
            status=action.status,
        )
        return self.add(request.id, excerpt)

    def add_search(self, attempt: Attempt) -> int:
        """Add a search that brought nothing, so that a sentence can say so, and no more than so."""
        outcome, started = attempt.outcome or "tool_failure", attempt.started
        error = outcome == "tool_failure" and attempt.finished and attempt.finished.detail
        excerpt = Excerpt(
            kind="search",
            text=_FRUITLESS.get(outcome, "it brought results") + (f": {error}" if error else ""),
            call=started.source,
            arguments=started.query,
            status=outcome,
        )
        return self.add(started.id, excerpt)

    def add_call_under_way(self, tool: str) -> None:
        """Its arguments are the model's own words, so they are left out."""
        text = "it is being called now, and has no result yet"
        self.add("", Excerpt(kind="search", text=text, call=tool, status="in_flight"))

    def add_fruitless_searches(self) -> None:
        for attempt in self.state.attempts.values():
            if attempt.outcome in _FRUITLESS:
                self.add_search(attempt)

    def _add_utility(self, result: Evidence) -> None:
        """Only the values that it made count, and only if all that it was given has a source."""
        known = Holdings.union(map(holdings_of, self.excerpts))
        fields = fields_of(result.arguments or "")
        inputs = " ; ".join(str(field.value) for field in fields if not field.is_length)
        given = stated_values(inputs)
        if not all(known.has(value) or is_a_constant(value, known) for value in given):
            return
        echoes = {value.text for value in given}
        made = [
            value.text
            for value in stated_values(result.passage.text)
            if value.kind != "id" and value.text not in echoes
        ]
        if made:
            text, arguments = "; ".join(made), result.arguments or ""
            self.add(
                "", Excerpt(kind="utility", text=text, call=result.source, arguments=arguments)
            )

    def _description_of(self, action: str) -> str:
        return self.policy.actions[action].description if action in self.policy.actions else ""

    def _excerpt_of(self, evidence: Evidence) -> Excerpt:
        passage = evidence.passage
        kind = "message" if evidence.is_message else _KINDS.get(evidence.origin, "source")
        is_data = kind != "message" and bool(fields_of(passage.text))
        details: dict[str, object] = {"kind": kind, "is_data": is_data}
        if kind in ("source", "receipt"):
            details |= {
                "call": evidence.source,
                "arguments": (self.state.started.guarded and evidence.arguments) or "",
                "is_earlier": evidence.attempt is None,
                "status": "outdated" if evidence.is_outdated else "",
            }
        if kind == "source" and not is_data:
            about = {name: getattr(passage, name) for name in _METADATA}
            details["about"] = {name: text for name, text in about.items() if text}
        if kind == "receipt":
            details |= {
                "status": evidence.receipt or "verified_applied",
                "context": self._description_of(evidence.source),
            }
        return Excerpt.of(evidence).model_copy(update=details)
