"""What every judge does with the quotations that it has picked."""

from __future__ import annotations

from collections.abc import Iterable

from evigate.kernel.record.research import Quotation
from evigate.text.sentences import quotes_whole_sentences


def each_once(quotations: Iterable[Quotation]) -> list[Quotation]:
    """Merge each quotation with any that holds it, in the place of the earlier one.

    Two items of a list both grow into the whole list, which the user should read once.
    """
    kept: list[Quotation] = []
    for new in quotations:
        nested = [old for old in kept if _holds(old, new) or _holds(new, old)]
        longest = max([*nested, new], key=lambda quotation: len(quotation.text))
        differences = {found: None for part in (*nested, new) for found in part.differences}
        at = kept.index(nested[0]) if nested else len(kept)
        kept = [old for old in kept if old not in nested]
        kept.insert(at, longest.model_copy(update={"differences": list(differences)}))
    return kept


def _holds(whole: Quotation, part: Quotation) -> bool:
    return bool(quotes_whole_sentences(part.text, [whole.text]))
