"""The numbers of a list's items, in letters, Roman or Chinese numerals."""

from __future__ import annotations

_ROMAN = ((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"),
          (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))  # fmt: skip


def in_form(number: int, form: str) -> str:
    if not 0 < number < 4000:
        return str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman"):
        text = ""
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    elif form.startswith(("chinese", "japanese", "taiwanese", "ideographDigital")) and number < 100:
        tens, ones = (
            "一二三四五六七八九"[digit - 1] if digit else "" for digit in divmod(number, 10)
        )
        text = (f"{tens}十".removeprefix("一") if tens else "") + ones
    else:
        text = "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text
