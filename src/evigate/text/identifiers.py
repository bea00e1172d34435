"""Addresses, and the numbers that identify a person."""

from __future__ import annotations

import re

from evigate.text.script import normalise

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w.-]+|(?:\b[a-z]+://|\bwww\.)[\w.~:/?#@!$&()*+,;=%-]+", re.ASCII
)
_SENSITIVE = {
    "e-mail address": re.compile(r"[\w.+-]{1,64}@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}"),
    "id number": re.compile(r"(?<!\d)(?:\d{3}-\d\d-\d{4}|\d{6}(?:19|20)\d{9}[\dx])(?!\d)"),
    "phone number": re.compile(
        r"(?<![\da-z.-])(?:\+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}"
        r"|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{2,3}[ -]\d{3,4}[ -]?\d{4})(?!\d)"
    ),
}
_CARD = re.compile(r"(?<![\da-z_-])[2-6](?:[ -]?\d){12,18}(?!\d)")


def addresses(text: str) -> list[str]:
    """E-mail addresses and links, without the punctuation of the sentence around them."""
    return [each.rstrip(".,;:!?)") for each in _ADDRESS.findall(normalise(text))]


def personal_data(text: str) -> str | None:
    """The kind of personal identifier that `text` holds, if any."""
    text = normalise(text)
    for kind, pattern in _SENSITIVE.items():
        if pattern.search(text):
            return kind
    return "card number" if any(map(_passes_luhn, _CARD.findall(text))) else None


def without_personal_data(text: str) -> str:
    text = normalise(text)
    for pattern in (*_SENSITIVE.values(), _CARD):
        text = pattern.sub(" ", text)
    return text


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0
