"""Exact bounds on a proportion, for samples of any size."""

from __future__ import annotations

import math


def at_most(count: int, total: int, share: float) -> float:
    """The chance of `count` or fewer in `total` draws."""
    if count >= total or share <= 0:
        return 1.0
    if share >= 1:
        return 0.0
    whole, odds, rest = math.lgamma(total + 1), math.log(share / (1 - share)), math.log1p(-share)
    logs = (
        whole - math.lgamma(k + 1) - math.lgamma(total - k + 1) + k * odds for k in range(count + 1)
    )
    return min(1.0, sum(math.exp(each + total * rest) for each in logs))


def upper_bound(count: int, total: int, confidence: float = 0.95) -> float:
    """Clopper and Pearson's, one-sided."""
    low, high = count / total if total else 1.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if at_most(count, total, middle) > 1 - confidence else (low, middle)
        )
    return high


def interval(count: int, total: int) -> tuple[float, float]:
    """Two-sided, at 95%."""
    return 1 - upper_bound(total - count, total, 0.975), upper_bound(count, total, 0.975)
