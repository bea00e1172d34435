"""Equations on one line: those of Word and PowerPoint, and MathML. Any other form is marked."""

from __future__ import annotations

import re
from typing import Any

from evigate.text.script import lowered, raised
from evigate.text.unread import mark

OFFICE_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
EDGE = "\x02"  # of an equation or a fraction, until `kept_apart` has seen what stands beside it
_IN_SEQUENCE = {
    "oMathPara", "oMath", "r", "e", "num", "den", "sub", "sup", "deg", "fName", "box", "borderBox", "ins",
}  # fmt: skip
_MATHML_IN_SEQUENCE = {"math", "mrow", "mstyle", "mpadded", "semantics"}


class _UnknownForm(Exception):
    pass


def office_equation(element: Any) -> str:
    try:
        return f"{EDGE}{_office(element)}{EDGE}"
    except _UnknownForm:
        return mark("equation")


def mathml_equation(node: Any) -> str:
    try:
        return f"{EDGE}{_mathml(node)}{EDGE}"
    except _UnknownForm:
        return mark("equation")


def kept_apart(text: str) -> str:
    """Put a space where an equation meets a digit: 1 beside ½ is "1 1/2", and not 11/2."""
    return re.sub(rf"(?<=\d){EDGE}+(?=[\d(])", " ", text).replace(EDGE, "")


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\d.,]+|[^\W\d]+|\([^()]*\)", text) else f"({text})"


def _fraction(above: str, below: str) -> str:
    return f"{EDGE}{_grouped(above)}/{_grouped(below)}{EDGE}"


def _root(degree: str, under: str) -> str:
    return f"{EDGE}{raised(degree) if degree else ''}√{_grouped(under)}{EDGE}"


def _scripted(base: str, below: str, above: str) -> str:
    base = _grouped(base) if EDGE in base else base
    return base + (lowered(below) if below else "") + (raised(above) if above else "")


def _office(element: Any) -> str:
    name = str(element.tag).rpartition("}")[2]

    def part(child: str) -> str:
        return "".join(map(_office, element.findall(OFFICE_MATH + child)))

    def setting(key: str, usual: str) -> str:
        found = element.find(f"{OFFICE_MATH}{name}Pr/{OFFICE_MATH}{key}")
        return usual if found is None else str(found.get(f"{OFFICE_MATH}val", usual))

    if name.endswith("Pr") or name in ("del", "bookmarkStart", "bookmarkEnd", "proofErr"):
        return ""
    if name == "t":
        return str(element.text or "")
    if name in _IN_SEQUENCE:
        return "".join(map(_office, element))
    if name == "f" and setting("type", "bar") != "noBar":
        return _fraction(part("num"), part("den"))
    if name == "rad":
        return _root(part("deg"), part("e"))
    if name in ("sSup", "sSub", "sSubSup"):
        return _scripted(part("e"), part("sub"), part("sup"))
    if name == "d":
        inside = setting("sepChr", "|").join(map(_office, element.findall(f"{OFFICE_MATH}e")))
        return f"{setting('begChr', '(')}{inside}{setting('endChr', ')')}"
    if name == "func":
        return f"{part('fName')} {_grouped(part('e'))}"
    raise _UnknownForm


def _mathml(node: Any) -> str:
    if node.tag in ("mi", "mn", "mo", "mtext"):
        return str(node.text().strip())
    if node.tag in ("annotation", "annotation-xml", "mspace", "mphantom"):
        return " " if node.tag.startswith("m") else ""
    parts = [_mathml(child) for child in node.iter() if child.is_element_node]
    match node.tag, parts:
        case "mfrac", [above, below] if "linethickness" not in node.attributes:
            return _fraction(above, below)
        case "msqrt", _:
            return _root("", "".join(parts))
        case "mroot", [under, degree]:
            return _root(degree, under)
        case "msup", [base, above]:
            return _scripted(base, "", above)
        case "msub", [base, below]:
            return _scripted(base, below, "")
        case "msubsup", [base, below, above]:
            return _scripted(base, below, above)
        case tag, _ if tag in _MATHML_IN_SEQUENCE:
            return str("".join(parts) or node.text().strip())
    raise _UnknownForm
