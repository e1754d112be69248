"""The claims that items differ between the sides, and what their fresh rounds show."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from sage_action.gate.betting import Status, bet
from sage_action.gate.recurrence import Fate
from sage_action.report import Claim, Item


class Suspicions:
    """The items that the edit may have broken. They share one level of significance."""

    def __init__(self, items: Sequence[Item], level: Fraction) -> None:
        self.claims: list[tuple[Item, Claim]] = []
        self.unchecked = 0
        """The items that could be suspects, but lack a result."""
        self._level = level
        for item in items:
            base = item.base.state
            if base == "fail" and item.base_again:
                base = item.base_again.state
            if (base, item.head.state) == ("pass", "fail"):
                item.claims = item.claims[:1] or (Claim(),)
                self.claims.append((item, item.claims[0]))
            else:
                item.claims = ()
                self.unchecked += base != "fail" and item.head.state != "pass"

    def status(self, claim: Claim) -> Status:
        """Gives a status that holds however many of the unchecked items are suspects."""
        sizes = {len(self.claims), len(self.claims) + self.unchecked}
        found = {bet(claim.rounds, size / self._level, claim.control) for size in sizes}
        wants: tuple[Status, ...] = ("pending", "needs_control")
        return found.pop() if len(found) == 1 else next((each for each in wants if each in found), "unknown")

    def fate(self, claim: Claim) -> Fate:
        status = self.status(claim)
        return "pending" if status == "needs_control" else status

    def fates(self) -> Counter[Fate]:
        return Counter(self.fate(claim) for _, claim in self.claims)
