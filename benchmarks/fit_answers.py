"""Fit the decision to answer, and validate it by leaving a whole suite out. `ask.py` runs this."""

RISKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
SIGNALS = {"en": "", "zh": "", "across": ""}
