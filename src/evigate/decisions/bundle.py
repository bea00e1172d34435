"""Several fields at once: who delivers each, what is derived, and what a follow-up keeps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from evigate.decisions.decision import Choice, Decision
from evigate.errors import UsageError
from evigate.kernel.record.base import Record
from evigate.kernel.rules.basis import ungrounded
from evigate.support.threads import run_sync, side_by_side

Values = Mapping[str, Any]
Deliverer = Literal["decision", "generation", "code"]


class Bundled(Record):
    """A rejected bundle has `problems`, and no `values`."""

    accepted: bool
    values: dict[str, Any]
    problems: list[str]
    choices: dict[str, Choice]


class Bundle:
    """A field is a `Decision`, or a function that derives it from the values before it.

    Fields control unless they are `advisory`. Each of `rules` says whether the values agree.
    """

    def __init__(
        self,
        fields: Mapping[str, Decision | Callable[[Values], Any]],
        *,
        advisory: Collection[str] = (),
        rules: Mapping[str, Callable[[Values], bool]] | None = None,
    ) -> None:
        if unknown := set(advisory) - fields.keys():
            raise UsageError(f"{min(unknown)!r} is advisory, but no field; correct the name")
        self.fields, self.advisory, self.rules = dict(fields), set(advisory), dict(rules or {})

    async def decide(self, text: str, *, previous: Values | None = None) -> Bundled:
        """Side by side. In a follow-up, a field that the text does not tell keeps its `previous`."""
        asked = {name: each for name, each in self.fields.items() if isinstance(each, Decision)}
        choices = dict(
            zip(asked, await side_by_side(d.decide(text) for d in asked.values()), strict=True)
        )
        untold = {n for n, each in choices.items() if each.status == "low_confidence"}
        kept = {name: value for name, value in (previous or {}).items() if name in untold}
        values = inherit(kept, {name: each.value for name, each in choices.items()})
        problems = [
            f"{n} is {c.status}" for n, c in choices.items() if n not in (*values, *self.advisory)
        ]
        for name, derive in self.fields.items() if not problems else ():
            if not isinstance(derive, Decision):
                values = inherit(values, {name: derive(values)})
                problems += [f"{name} is missing"] * (name not in (*values, *self.advisory))
        whole = dict.fromkeys(self.fields) | values
        problems = problems or [name for name, holds in self.rules.items() if not holds(whole)]
        return Bundled(
            accepted=not problems,
            values={} if problems else whole,
            problems=problems,
            choices=choices,
        )

    def decide_sync(self, text: str, *, previous: Values | None = None) -> Bundled:
        return run_sync(self.decide(text, previous=previous))


class Contract:
    """Every field of a step's output, and who delivers it. A field that nobody does is an error."""

    def __init__(
        self, fields: Mapping[str, Deliverer], *, bundle: Bundle, generated: Collection[str] = ()
    ) -> None:
        offered = dict.fromkeys(generated, "generation")
        offered |= {
            n: "decision" if isinstance(f, Decision) else "code" for n, f in bundle.fields.items()
        }
        for name, deliverer in fields.items():
            if offered.get(name) != deliverer:
                raise UsageError(f"no {deliverer} delivers the field {name!r}; add one, or drop it")
        self.fields = dict(fields)

    def problems(self, values: Values, conversation: Sequence[str]) -> list[str]:
        """Fields that are missing, and generated ones that have no basis in the conversation."""
        made = {
            n: values[n] for n, by in self.fields.items() if by == "generation" and values.get(n)
        }
        missing = [f"{name} is missing" for name in self.fields if values.get(name) is None]
        return missing + [f"{name} has no basis" for name in ungrounded(made, conversation)]


def inherit(previous: Values, overrides: Values) -> dict[str, Any]:
    """An instruction overrides its own field and no other. None is no instruction."""
    return dict(previous) | {name: value for name, value in overrides.items() if value is not None}
