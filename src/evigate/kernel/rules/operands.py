"""Bind each input of a calculation to evidence, an earlier result, or a stated assumption."""

from __future__ import annotations

import re
from decimal import Decimal

from evigate.errors import one_line
from evigate.kernel.arithmetic.quantity import Quantity
from evigate.kernel.commands import Input
from evigate.kernel.grounding.lines import line_objection
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.research import Operand
from evigate.kernel.record.state import State
from evigate.kernel.rules import admissibility
from evigate.kernel.step import Refuse, Step
from evigate.text.figures import Figure, figures, plain
from evigate.text.sentences import sentences
from evigate.text.unread import without_marked_sentences

_PER = re.compile(r" ?(?:/ ?|(?:per|a|each|every) |每)(year|annum|month|week|day|年|月|周|天|日)")
_BRACKETED = re.compile(r"\([^\d()]{0,4}$")


def bind(step: Step, name: str, given: Input) -> Operand:
    state = step.state
    if [given.evidence, given.calculation, given.assumption].count(None) != 2:
        raise Refuse("unbound_input", f"{name} needs one of evidence, calculation and assumption")
    if given.calculation is not None:
        return _from_calculation(state, name, given)
    written = [given.value] if isinstance(given.value, str) else given.value or [""]
    amounts = [_amount(name, each, given.unit) for each in written]
    values, unit = [each.number for each in amounts], amounts[0].unit
    if any(each.unit != unit for each in amounts):
        raise Refuse("unit_mismatch", f"the values of {name} differ in unit; give them in one")
    operand = Operand(name=name, values=values, unit=unit)
    if given.evidence is None:
        said = (_found(operand, state.evidence[each]) for each in state.messages)
        supplied = next(filter(None, said), None) if unit and len(values) == 1 else None
        label = (given.assumption or "").strip()
        safe = label and not line_objection(step, label, check_figures=False)
        return supplied or operand.model_copy(update={"assumption": label if safe else name})
    if reason := admissibility.unusable(state, given.evidence):
        raise Refuse(reason, f"{name} cites {one_line(given.evidence, 40)!r}, which cannot be used")
    if len(values) == 1 and (found := _found(operand, state.evidence[given.evidence])):
        return found
    raise Refuse(
        "figure_not_in_evidence",
        f"{given.evidence} does not hold {name} = {', '.join(written)} {given.unit or ''}".strip()
        + "; copy one number with its unit (% too), or state an assumption",
    )


def _from_calculation(state: State, name: str, given: Input) -> Operand:
    earlier = state.calculations.get(given.calculation or "")
    if not (earlier and earlier.working and len(earlier.working.values) == 1):
        raise Refuse("unknown_calculation", f"{name} names no single result of this run")
    values, unit = earlier.working.values, earlier.working.unit
    if (
        isinstance(given.value, str)
        and abs(_amount(name, given.value, None).number - values[0]) > abs(values[0]) / 100
    ):
        raise Refuse("figure_not_in_evidence", f"{earlier.id} is {values[0]}; leave out the value")
    return Operand(name=name, values=values, unit=unit, calculation=earlier.id)


def _amount(name: str, written: str, unit: str | None) -> Quantity:
    """`$ 1,452.4`, `(2,935)` for a negative, `61%`, `10万元`."""
    text = plain(written).strip()
    if re.fullmatch(r"-?[\d.]+e[-+]?\d\d?", text, re.I) and text.count(".") < 2:
        return Quantity.of(Decimal(text), unit)
    negative = bool(re.match(r"[^\d]*[(\-−–]", text))
    bare = re.sub(r"[()]|(?<!\d)[-−–]", "", text).strip()
    found = figures(re.sub(r"(?<=\d) +(?=%)", "", " ".join(bare.split())))
    found = [each for each in found if each.start == 0 or not each.doubtful]
    if len(found) != 1:
        raise Refuse("invalid_number", f"{name} is {one_line(written, 40)!r}; give one number")
    own = found[0].unit.name if found[0].unit else None
    if own and (per := _PER.search(text)):
        own += f"/{per[1]}"
    amount = Quantity.of(-found[0].value if negative else found[0].value, unit or own)
    is_same_unit = found[0].unit and (amount.unit or "").startswith(found[0].unit.name)
    if unit and found[0].unit and not (is_same_unit or _counts(found[0], unit)):
        raise Refuse("unit_mismatch", f"{name} is {written} but its unit is {unit}; give one unit")
    return amount


def _counts(figure: Figure, unit: str) -> bool:
    """Tell whether the figure is a number of times, as "twice" is, and `unit` counts something.

    "Twice a day" is then 2 in `/day`, and in `sessions/day`.
    """
    given = Quantity.of(Decimal(1), unit)
    is_count = all(named.is_count for named, power in given.powers if power > 0)
    return bool(figure.unit and figure.unit.dimension == "times" and is_count and not given.ratio)


def _found(operand: Operand, evidence: Evidence) -> Operand | None:
    """The operand, with the sentence that holds it. It takes on the unit that it has there."""
    for sentence in sentences(without_marked_sentences(evidence.passage.text)):
        text = plain(sentence.text)
        for figure in figures(text):
            if (unit := _unit_if_same(operand, figure, text)) is not None:
                bound = {"evidence": evidence.id, "sentence": sentence.text, "unit": unit or None}
                return operand.model_copy(update=bound)
    return None


def _unit_if_same(operand: Operand, figure: Figure, text: str) -> str | None:
    given = Quantity.of(operand.values[0], operand.unit)
    stated = [figure.value]
    if _BRACKETED.search(text[: figure.start]):  # an accountant's minus, or only an aside
        stated.append(-figure.value)
    if figure.unit is None:
        return operand.unit or "" if given.number in stated else None
    per = _PER.match(text, figure.start + len(figure.text))
    above, _, below = (operand.unit or "").partition("/")
    if per and below and Quantity.of(Decimal(1), per[1]).unit != below:
        return None
    if operand.unit and _counts(figure, operand.unit):
        return operand.unit if given.number in stated else None
    theirs = [Quantity.of(value, figure.unit.name) for value in stated]
    if operand.unit is None and not theirs[0].ratio:
        return figure.unit.name if given.number in stated else None
    ours = Quantity.of(operand.values[0], above)
    same_kind = [u.dimension for u, _ in ours.powers] == [u.dimension for u, _ in theirs[0].powers]
    same = same_kind and any(ours.in_units_of(each).value == each.value for each in theirs)
    return operand.unit or "" if same else None
