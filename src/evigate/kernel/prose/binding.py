"""A value belongs to its object and its field: one flight's price is no support for another's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from evigate.kernel.prose.known import Entry, Known, Thing
from evigate.text.figures import plain
from evigate.text.layout import Layout, Piece
from evigate.text.records import Field, words_of
from evigate.text.script import mentions
from evigate.text.values import Value, values_in

_STEM = 5  # letters that two forms of a word share


def named_in(known: Known, pieces: Sequence[Piece]) -> list[Thing]:
    """By id; or else by name."""
    ids = (x.key for piece in pieces for x in values_in(piece.text) if x.kind == "id")
    codes = (
        x.lower() for piece in pieces for x in re.findall(r"\b(?:[A-Z]{5,}|\d{4,})\b", piece.text)
    )
    if found := [thing for key in (*ids, *codes) for thing in known.things(key)]:
        return found
    names = (name for name in known.names if any(mentions(piece.text, name) for piece in pieces))
    return [thing for name in names for thing in known.things(name)]


def surroundings(layout: Layout, piece: Piece) -> Iterator[list[Piece]]:
    """Where its subject may be named, the nearest place first."""
    line = piece.line
    yield [x for x in layout.pieces if x.line is line and x.start <= piece.start]
    if line.kind != "item":
        return
    for above in (line, *line.ancestors):
        # Items that are described at length are each another thing, and are no help to a neighbour.
        beside = [
            x.line for x in layout.pieces if x.line.parent is above.parent and x.line.kind == "item"
        ]
        is_flat = not any(x.line.parent in beside for x in layout.pieces)
        own = layout.under(above) if above.kind == "item" else []
        yield own or [x for x in layout.pieces if x.line is above]
        if above is line and is_flat:
            yield [x for x in layout.pieces if x.line in beside or x.line is line.parent]


def subjects(known: Known, layout: Layout, piece: Piece, value: Value) -> Iterator[list[Thing]]:
    yield [thing for key in _ids_beside(piece, value) for thing in known.things(key)]
    for pieces in surroundings(layout, piece):
        yield named_in(known, pieces)


def _ids_beside(piece: Piece, value: Value) -> list[str]:
    """In "A costs 5, and B costs 7", each figure goes with the ids just before it."""
    groups: list[list[Value]] = []
    found = values_in(piece.text)
    for at, each in enumerate(found):
        if each.kind == "id":
            if at and found[at - 1].kind == "id":
                groups[-1].append(each)
            else:
                groups.append([each])
    before = [group for group in groups if group[0].start < value.start][-1:]
    after = [group for group in groups if group[0].start > value.start][:1]
    ids_lead = bool(found) and found[0].kind == "id"
    return [each.key for group in (before if ids_lead else before + after) for each in group]


def bound(
    known: Known, layout: Layout, piece: Piece, value: Value, candidates: Sequence[Entry]
) -> list[Entry]:
    """Those of `candidates` that the sentence can mean. None, if it is about something else."""
    for things in subjects(known, layout, piece, value):
        if own := [x for x in candidates if any(t.holds(x) or t.shares(x) for t in things)]:
            candidates = own
            break
        fields = {_attribute(entry.field) for entry in candidates}
        rivals = (x for x in known.entries if _attribute(x.field) in fields) if things else ()
        if any(thing.holds(rival) for rival in rivals for thing in things):
            return []
    label = _label(piece, value)
    return [entry for entry in candidates if not _is_mislabelled(known, entry, label)]


def _attribute(field: Field) -> str:
    return "".join(field.keys[-1:])


def _label(piece: Piece, value: Value) -> set[str]:
    """The words since the value before it, and the few after it."""
    text, found = plain(piece.text).lower(), values_in(piece.text)
    start = max((x.end for x in found if x.start < value.start and x.kind != "id"), default=0)
    following = min((x.start for x in found if x.start > value.start), default=len(text))
    after = re.split("[,;.(、]", text[value.end : following])[0].split()[:3] * (
        value.kind == "figure"
    )
    before = re.split("[;、]|, ", text[start : value.start])[-1]
    return {word[:_STEM] for word in words_of(" ".join([before, *after]))}


def _is_mislabelled(known: Known, entry: Entry, label: set[str]) -> bool:
    """Whether the words name a field beside this one, as "arrival" for a time of departure."""
    ours = entry.field
    for other in (x.field for x in known.entries if x.evidence == entry.evidence):
        if len(other.place) != len(ours.place) or type(other.value) is not type(ours.value):
            continue
        differing = [(a, b) for a, b in zip(ours.place, other.place, strict=True) if a != b]
        if len(differing) != 1 or other.value == ours.value or other.is_length:
            continue
        own, theirs = ({word[:_STEM] for word in words_of(str(key))} for key in differing[0])
        are_alike = own & theirs or (len(ours.keys) > 1 and isinstance(ours.place[-2], str))
        if are_alike and theirs - own and theirs - own <= label and label.isdisjoint(own - theirs):
            return not (own < theirs and own.isdisjoint(label))
    return False


def strangers(known: Known, text: str, held: str) -> list[str]:
    """The ids of objects that `text` names, which are like a write's own and are not in `held`."""

    def form(token: str) -> str:
        return str(len(token)) if token.isalnum() else re.sub(r"\d", "0", token)

    own = [x.key for x in values_in(held.partition("\n")[0]) if x.kind == "id"][:1]
    ids = [value.key for value in values_in(text) if value.kind == "id"]
    if not any(form(key) in map(form, own) for key in ids):  # it may name them in words
        things = {x for name in known.names if mentions(text, name) for x in known.things(name)}
        fields = (x.field for x in known.entries if Thing(x.evidence, x.field.owner) in things)
        ids = [x.value.lower() for x in fields if isinstance(x.value, str)]
    return [
        key
        for key in ids
        if form(key) in map(form, own) and re.search(r"\d", key) and not mentions(held, key)
    ]


def own_names(known: Known, text: str, sent: str) -> list[str]:
    """The names in `text` that the records give to the object of a write, and to nothing else."""
    ids = [value.key for value in values_in(sent) if value.kind == "id"]
    ours = {thing for key in ids for thing in known.things(key)}
    named = (name for name in known.names if mentions(text, name))
    return [name for name in named if (things := known.things(name)) and ours.issuperset(things)]
