"""Whether a regression comes back when both sides are run afresh."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

Round = Literal["recurred", "cleared", "unknown"]
Fate = Literal["stands", "cleared", "unknown", "pending"]


def rounds_needed(regressions: int, alpha: Fraction) -> int:
    """⌈log₄(2ℓ/α)⌉. An unchanged item recurs in a round with probability ¼ at most, however flaky it is."""
    rounds = 1
    while 4**rounds * alpha < 2 * regressions:
        rounds += 1
    return rounds


def fate(rounds: Sequence[Round], needed: int, pending: Fate = "pending") -> Fate:
    """Says what the rounds amount to. `pending` is the answer while more are needed."""
    counted = rounds[:needed]
    if "cleared" in counted:
        return "cleared"
    if "unknown" in counted:
        return "unknown"
    return "stands" if len(counted) == needed else pending
