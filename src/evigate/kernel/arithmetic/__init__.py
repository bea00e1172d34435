"""Decimals with units, and a safe evaluator of expressions over them."""
