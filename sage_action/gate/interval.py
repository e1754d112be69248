"""The gain in points, with Bonett and Price's adjusted 95% interval for paired proportions."""

from math import sqrt

from msgspec import Struct

FEWEST_ITEMS = 20
_Z = 1.959963984540054


class Interval(Struct, frozen=True):
    points: float
    low: float
    high: float


def gain_interval(wins: int, regressions: int, items: int) -> Interval:
    up, down = (wins + 1) / (items + 2), (regressions + 1) / (items + 2)
    reach = _Z * sqrt((up + down - (up - down) ** 2) / (items + 2))
    low, high = max(-1, up - down - reach), min(1, up - down + reach)
    return Interval(100 * (wins - regressions) / items, 100 * low, 100 * high)
