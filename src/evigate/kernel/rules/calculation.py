"""`calculate`: the runtime does the arithmetic, so that a model's figures never have to be trusted."""

from __future__ import annotations

import decimal
from collections.abc import Callable
from decimal import Decimal

from evigate.kernel import commands as c
from evigate.kernel.arithmetic.expression import CONTEXT, Expression, crossing, tidy
from evigate.kernel.arithmetic.quantity import Incalculable, Quantity
from evigate.kernel.grounding.lines import line_objection
from evigate.kernel.record import events as e
from evigate.kernel.record.evidence import run_tag
from evigate.kernel.record.research import Operand, Working
from evigate.kernel.rules.operands import bind
from evigate.kernel.step import Refuse, Step

# Counts and conversions. Any other number in an expression comes from nowhere, and is assumed.
STRUCTURAL = frozenset(map(Decimal, (0, 1, 2, 3, 4, 7, 12, 24, 52, 60, 100, 365, 1000)))


def calculate(step: Step, command: c.Calculate) -> None:
    state = step.state
    try:
        with decimal.localcontext(CONTEXT):
            working = _work_out(step, command)
    except Incalculable as error:
        raise Refuse(error.code, str(error)) from None
    except ArithmeticError:
        raise Refuse("too_large", "an input is out of range; check it") from None
    name = f"C{len(state.calculations) + 1}-{run_tag(state.run)}"
    step.emit(e.Calculated(id=name, expert=command.expert, working=working))


def _work_out(step: Step, command: c.Calculate) -> Working:
    state = step.state
    expression, against = Expression(command.expression), Expression(command.break_even or "0")
    used = {*expression.names, *against.names}
    operands = [bind(step, name, given) for name, given in command.inputs.items()]
    operands = [each for each in operands if each.name in used]
    unknown = _unknown(operands, wanted=command.break_even is not None)

    def inputs(value: Decimal) -> dict[str, Quantity]:
        return {
            each.name: Quantity.of(value if each is unknown else each.values[0], each.unit)
            for each in operands
        }

    tried = unknown.values if unknown else [Decimal(0)]
    results = [_converted(expression.value(inputs(value)), command.unit) for value in tried]

    def difference(value: Decimal) -> Decimal:
        return (expression.value(inputs(value)) - against.value(inputs(value))).value

    difference(tried[0])  # so that units that cannot be compared are an error, and not "never"
    earlier = [
        state.calculations[each.calculation].working for each in operands if each.calculation
    ]
    numbers = dict.fromkeys([*expression.numbers, *against.numbers])
    loose = [Operand(name="", values=[n], assumption="") for n in numbers if n not in STRUCTURAL]

    def gathered(has: Callable[[Operand], object]) -> list[Operand]:
        inherited = [one for each in earlier if each for one in (*each.assumptions, *each.quoted)]
        found = [each for each in (*inherited, *operands, *loose) if has(each)]
        return [each for at, each in enumerate(found) if each not in found[:at]]

    label = (command.label or "").strip()
    return Working(
        expression=expression.text,
        label=None if not label or line_objection(step, label) else label,
        operands=operands,
        values=[tidy(each.number) for each in results],
        unit=results[0].unit,
        unknown=unknown.name if unknown else None,
        against=against.text if command.break_even else None,
        break_even=crossing(difference, tried) if unknown else None,
        assumptions=gathered(lambda each: each.assumption is not None),
        quoted=gathered(lambda each: each.evidence),
    )


def _unknown(operands: list[Operand], *, wanted: bool) -> Operand | None:
    varied = [each for each in operands if len(each.values) > 1]
    if wanted and not varied:
        varied = [each for each in operands if each.assumption is not None]
    if len(varied) > 1 or (wanted and not varied):
        raise Refuse("one_unknown", "give exactly one assumed input a list of values to try")
    return varied[0] if varied else None


def _converted(result: Quantity, unit: str | None) -> Quantity:
    return result.in_units_of(Quantity.of(Decimal(1), unit)) if unit else result
