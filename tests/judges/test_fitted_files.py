"""The fitted files in the package are what their recipe gives."""

import json

import pytest
from fit_meanings import fit


def numbers_in(values, place=()):
    if isinstance(values, dict | list):
        parts = values.items() if isinstance(values, dict) else enumerate(values)
        return {at: n for key, part in parts for at, n in numbers_in(part, (*place, key)).items()}
    return {place: values}


def test_the_readers_of_sentences_match_their_recipe():
    """The tolerance is for another processor's rounding. One changed label moves weights further."""
    for file, fitted in fit().items():
        shipped = json.loads(file.read_text(encoding="utf-8"))
        assert numbers_in(shipped) == pytest.approx(numbers_in(fitted), abs=0.05), file.name
