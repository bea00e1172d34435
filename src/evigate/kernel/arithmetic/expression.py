"""Arithmetic, parsed to a tree and walked. Nothing is ever executed."""

from __future__ import annotations

import ast
import decimal
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from evigate.errors import one_line, suggest
from evigate.kernel.arithmetic.quantity import Incalculable, Quantity

MAX_CHARACTERS = 500
MAX_NODES = 200
SIGNIFICANT = 20

# Overflow and division by zero are trapped, whatever context the host program has set.
CONTEXT = decimal.Context(prec=34, Emax=60, Emin=-60, rounding=decimal.ROUND_HALF_UP)

_SIGNS = str.maketrans("×÷−–[]", "*/--()")
_OPERATORS: dict[type, Callable[[Any, Any], Quantity]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.Pow: operator.pow,
}  # fmt: skip
_ALLOWED = "use numbers, the names of inputs, + - * / ^, brackets, abs, min, max and round"


class Expression:
    def __init__(self, text: str) -> None:
        self.text = " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split())
        source = re.sub(r"(?<![\d.])([\d.]+) ?%", r"percent(\1)", self.text.replace("^", "**"))
        if "(" not in re.sub(r"(?<!\w)\(", "", self.text):  # in a call, a comma parts arguments
            source = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", source)
        try:
            if len(text) > MAX_CHARACTERS or "#" in text:
                raise SyntaxError
            self._source, self._tree = source, ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._invalid(text) from None
        self._nodes = list(ast.walk(self._tree))
        if len(self._nodes) > MAX_NODES:
            raise Incalculable("too_large", "the expression is too long; calculate it in steps")

    @property
    def names(self) -> list[str]:
        called = {id(node.func) for node in self._nodes if isinstance(node, ast.Call)}
        named = (n.id for n in self._nodes if isinstance(n, ast.Name) and id(n) not in called)
        return list(dict.fromkeys(named))

    @property
    def numbers(self) -> list[Decimal]:
        return [self._number(node) for node in self._nodes if isinstance(node, ast.Constant)]

    def value(self, inputs: Mapping[str, Quantity]) -> Quantity:
        try:
            with decimal.localcontext(CONTEXT):
                return self._value(self._tree, inputs).checked()
        except decimal.Overflow:
            raise Incalculable("too_large", "a value is over 10^60; check the inputs") from None
        except ArithmeticError:
            raise Incalculable(
                "undefined", "it divides by zero, or has no real value; check the inputs"
            ) from None

    def _value(self, node: ast.expr, inputs: Mapping[str, Quantity]) -> Quantity:
        match node:
            case ast.Constant():
                return Quantity(+self._number(node))
            case ast.Name(id=name) if name in inputs:
                return inputs[name]
            case ast.Name(id=name):
                raise Incalculable("unknown_input", f"{name} is no input; {suggest(name, inputs)}")
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                inner = self._value(operand, inputs)
                return -inner if isinstance(sign, ast.USub) else inner
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left, inputs), self._value(right, inputs))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if result := _call(name, [self._value(each, inputs) for each in arguments]):
                    return result
        raise self._invalid(ast.get_source_segment(self._source, node) or "")

    def _number(self, node: ast.Constant) -> Decimal:
        written = ast.get_source_segment(self._source, node) or ""
        if not re.fullmatch(r"(?:\d[\d_]{0,30}\.?|\.\d)\d{0,30}(?:e-?\d{1,2})?", written):
            raise self._invalid(written)
        return Decimal(written)

    def _invalid(self, part: str) -> Incalculable:
        return Incalculable(
            "invalid_expression", f"{one_line(part, 60)!r} is not allowed; {_ALLOWED}"
        )


def _call(name: str, arguments: list[Quantity]) -> Quantity | None:
    match name, arguments:
        case "percent", [number]:
            return Quantity.of(number.value, "%")
        case "abs", [only]:
            return replace(only, value=abs(only.value))
        case "min" | "max", [first, *_]:
            pick = min if name == "min" else max
            return pick(arguments, key=lambda each: (each - first).value)
        case "round", [only, *places] if len(places) < 2:
            digits = max(-20, min(20, int(places[0].value))) if places else 0
            size = only.ratio.size if only.ratio else 1
            return replace(only, value=only.number.quantize(Decimal(10) ** -digits) * size)
    return None


def tidy(number: Decimal) -> Decimal:
    """Without the noise of repeated division, and without an exponent."""
    return (
        Decimal(f"{number.normalize(decimal.Context(prec=SIGNIFICANT)):f}")
        if number
        else Decimal(0)
    )


def crossing(difference: Callable[[Decimal], Decimal], near: list[Decimal]) -> Decimal | None:
    """Where `difference` is zero: between the values tried if it can be, else above or below."""

    def at(point: Decimal) -> Decimal | None:
        try:
            return difference(point)
        except Incalculable:  # no value there, so no crossing there either
            return None

    with decimal.localcontext(CONTEXT):
        low, high = min(near), max(near)
        above = [high + (abs(high) or 1) * 2**step for step in range(20)]
        stretches = [sorted(set(near)), [high, *above], [low / 2**step for step in range(20)]]
        for points in stretches:
            for a, b in zip(points, points[1:], strict=False):  # noqa: RUF007
                first, last = at(a), at(b)
                if first is None or last is None or first * last > 0 or first == last:
                    continue
                for _ in range(90):
                    middle = (a + b) / 2
                    a, b = (middle, b) if (at(middle) or 0) * first > 0 else (a, middle)
                if abs(at(b) or Decimal(0)) <= abs(last - first) / 10**9:  # and not a pole
                    return tidy(round(b, 12))
    return None
