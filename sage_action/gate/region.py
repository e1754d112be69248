"""The ledgers that would commit, around the one that was found."""

from math import ceil

from msgspec import Struct

from sage_action.gate.ledger import Ledger
from sage_action.gate.rule import Rule

_STEPS = 20


class Region(Struct, frozen=True):
    most_regressions: int
    most_wins: int
    """A picture of this size shows the ledger and the nearest commits."""
    border: list[tuple[int, int]]
    """Numbers of regressions up to the cap, each with the fewest wins that commit."""
    far_corner: tuple[int, int]
    """The most regressions and the most wins that the unknown items allow."""


def commit_region(ledger: Ledger, rule: Rule) -> Region:
    cap = rule.allowance(ledger.surely_mastered) + rule.excused
    regressions, wins = ledger.worst.regressions, ledger.hopeful().wins
    most_regressions = ceil(1.25 * max(4, regressions, min(cap, 2 * ledger.regressions + 4)))
    edge = min(cap, most_regressions)
    most_wins = ceil(1.25 * max(wins, rule.fewest_wins(min(edge, ledger.regressions + 2))))
    steps = sorted({edge * n // _STEPS for n in range(_STEPS + 1)} | {min(edge, ledger.regressions)})
    border = [(step, rule.fewest_wins(step)) for step in steps]
    return Region(most_regressions, most_wins, border, (regressions, wins))
