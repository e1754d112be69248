"""How much a suite's results move with no edit at all, and what that asks of a policy."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import permutations
from statistics import fmean

from msgspec import Struct

from sage_action.gate.rule import Rule

POWER = 0.8
MOST_ITEMS = 20_000


class Noise(Struct, frozen=True):
    """Between two runs of one skill."""

    items: int
    flaky: int
    mastered: float
    regressions: float
    """`mastered` and `regressions` are means."""
    rho: float


def noise_of(counts: Iterable[tuple[int, int]]) -> Noise | None:
    """`counts` are each item's passes and runs. None unless some item ran twice."""
    repeated = [(passes, runs) for passes, runs in counts if runs > 1]
    if not repeated:
        return None
    mastered = sum(passes / runs for passes, runs in repeated)
    regressions = sum(passes * (runs - passes) / (runs * (runs - 1)) for passes, runs in repeated)
    flaky = sum(0 < passes < runs for passes, runs in repeated)
    return Noise(len(repeated), flaky, mastered, regressions, regressions / mastered if mastered else 0.0)


def noise_floor(noise: Noise, recurring: float = 1) -> float:
    """The ρ that an unchanged skill stays within 19 times in 20, if the share `recurring` of its regressions count."""
    from scipy.special import bdtr

    mastered = round(noise.mastered)
    rate = min(1, recurring * (noise.regressions + 0.5) / (mastered + 1))
    quantile = bisect_left(range(mastered), True, key=lambda k: bdtr(k, mastered, rate) >= 0.95)
    return quantile / mastered if mastered else 0.0


def graded_noise(scores: Iterable[Sequence[float]], band: float) -> tuple[Noise, float] | None:
    """The noise and its floor for scores, where `mastered` and `regressions` are the score held and lost."""
    repeated = [each for each in scores if len(each) > 1]
    if not repeated:
        return None
    losses = [[a - b if round(a - b, 9) > band else 0 for a, b in permutations(each, 2)] for each in repeated]
    held, lost = sum(map(fmean, repeated)), sum(map(fmean, losses))
    spread = sum(fmean(loss**2 for loss in each) for each in losses) ** 0.5
    rho, floor = (min(1, value / held) if held else 0.0 for value in (lost, lost + 1.645 * spread))
    return Noise(len(repeated), sum(map(any, losses)), held, lost, rho), floor


def items_needed(gain: float, noise: Noise, rule: Rule) -> int | None:
    """The suite size at which a clean gain of this share passes Δ and p with 80% probability, if any does."""
    import numpy as np
    from scipy.special import bdtr, betainc

    regress = noise.regressions / noise.items
    win = regress + gain
    if gain + noise.mastered / noise.items > 1 + 1e-9 or win <= rule.lam * regress or win + regress > 1:
        return None

    def power(items: int) -> float:
        mean = items * regress
        counts = np.arange(max(0, int(mean - 7 * mean**0.5)), min(items, int(mean + 7 * mean**0.5) + 7) + 1)
        chances = np.diff(bdtr(counts, items, regress), prepend=0)
        needed, rest = np.array([rule.fewest_wins(int(count)) for count in counts]), items - counts
        enough = betainc(needed, np.maximum(rest - needed + 1, 1), win / (1 - regress))
        return float((chances * enough)[needed <= rest].sum())

    most = 16
    while power(most) < POWER:
        if most == MOST_ITEMS:
            return None
        most = min(2 * most, MOST_ITEMS)
    return bisect_left(range(most), True, lo=1, key=lambda items: power(items) >= POWER)
