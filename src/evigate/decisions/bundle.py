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
    """Several fields, decided at once.

    Args:
        fields: For each name a `Decision`, or a function that derives it from the values before it.
        advisory: The fields that may be missing. Any other that is missing rejects the bundle.
        rules: For each name, a function that says whether the values agree.

    Raises:
        UsageError: An advisory name is no field.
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
        """Every field for `text`. In a follow-up, one that it does not tell keeps its `previous`."""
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
        """`decide`, for code that has no event loop."""
        return run_sync(self.decide(text, previous=previous))


class Contract:
    """Every field of a step's output, and who delivers it.

    Args:
        fields: For each name, "decision", "code" or "generation".
        bundle: Delivers the first two kinds.
        generated: The fields that a language model writes.

    Raises:
        UsageError: Nobody delivers one of the fields.
    """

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
        """Fields missing from `values`, and generated ones that have no basis in `conversation`."""
        made = {
            n: values[n] for n, by in self.fields.items() if by == "generation" and values.get(n)
        }
        missing = [f"{name} is missing" for name in self.fields if values.get(name) is None]
        return missing + [f"{name} has no basis" for name in ungrounded(made, conversation)]


def inherit(previous: Values, overrides: Values) -> dict[str, Any]:
    """`previous`, with the `overrides` that are not None. Each changes its own field and no other."""
    return dict(previous) | {name: value for name, value in overrides.items() if value is not None}
