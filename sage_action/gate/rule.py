"""The SAGE rule (Wang et al., arXiv 2609.36043), and its reading when some outcomes are unknown."""

from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor
from typing import Literal, NamedTuple

from sage_action.gate.binomial import significant
from sage_action.gate.ledger import Ledger, Tally

Verdict = Literal["commit", "abstain", "undecided"]


class Rule(NamedTuple):
    """Commit iff Δ > 0, p < α and ρ ≤ τ."""

    lam: Fraction
    alpha: Fraction
    tau: Fraction
    excused: int = 0
    """Regressions that did not recur. They count in Δ and p, but not in ρ."""

    def delta(self, tally: Tally) -> Fraction:
        return tally.wins - self.lam * tally.regressions

    def allowance(self, mastered: int) -> int:
        """The most regressions that the cap allows."""
        return floor(self.tau * mastered)

    def gains(self, tally: Tally) -> bool:
        return self.delta(tally) > 0

    def convinces(self, tally: Tally) -> bool:
        return significant(tally.wins, tally.regressions, self.lam, self.alpha)

    def within_cap(self, tally: Tally) -> bool:
        return tally.regressions - self.excused <= self.allowance(tally.mastered)

    def rho(self, tally: Tally) -> float:
        return (tally.regressions - self.excused) / tally.mastered if tally.mastered else 0.0

    def commits(self, tally: Tally) -> bool:
        return self.within_cap(tally) and self.gains(tally) and self.convinces(tally)

    @lru_cache(maxsize=4096)  # noqa: B019
    def fewest_wins(self, regressions: int) -> int:
        """The fewest wins that outweigh so many regressions, in both Δ and p."""

        def enough(wins: int) -> bool:
            tally = Tally(wins, regressions, regressions)
            return self.gains(tally) and self.convinces(tally)

        bound = 8
        while not enough(bound):
            bound *= 2
        return bisect_left(range(bound), True, key=enough)

    def mastered_needed(self, ledger: Ledger) -> int:
        """An item unknown on base can help as a win or as one more mastered item. The cap needs this many of those."""
        counted = ledger.regressions - self.excused
        needed = ceil(counted / self.tau) - ledger.surely_mastered if self.tau else 0
        return min(max(needed, 0), ledger.either_way)

    def best(self, ledger: Ledger) -> Tally:
        """The filling of the unknowns that commits, if any does."""
        return ledger.hopeful(self.mastered_needed(ledger))

    def verdict(self, ledger: Ledger, doubtful: int = 0) -> Verdict:
        """`commit` if every filling of the unknowns commits, `abstain` if none does.

        `doubtful` regressions may yet be excused.
        """
        if self.commits(ledger.worst):
            return "commit"
        lenient = self.excusing(doubtful)
        return "undecided" if lenient.commits(lenient.best(ledger)) else "abstain"

    def excusing(self, regressions: int) -> "Rule":
        return self._replace(excused=self.excused + regressions)


NAIVE = Rule(Fraction(1), Fraction(1), Fraction(1))
"""Keep the edit if the total went up."""
