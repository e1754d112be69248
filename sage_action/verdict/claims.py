"""The claims that cases or assertions differ between the sides, and what their fresh rounds show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from sage_action.gate.betting import Status, bet
from sage_action.gate.ledger import State
from sage_action.gate.recurrence import Fate
from sage_action.report import Claim, Item, Side

_CLAIMS_ELSEWHERE = 32
"""The most claims that a shard allows for in each case of another shard."""


class Inquiry:
    """Claims of one kind that share a level of significance. With k of them, each must reach k over that level."""

    fix = False

    def __init__(self, level: Fraction) -> None:
        self.claims: list[tuple[Item, Claim]] = []
        self.unchecked = 0
        """The items that could add a claim, but lack a result."""
        self._level = level
        self._spare = 0
        """The claims that there could be beside the known ones."""

    def add(self, items: Sequence[Item], *, added: bool = False, given: bool = False) -> "Inquiry":
        """Finds the items' claims. `given` rounds also picked the claims, so then every possible one counts in k."""
        for item in items:
            known = {claim.assertion: claim for claim in item.claims if claim.fix == self.fix}
            found = {name: self._differs(item, name, added) for name in _names(item)}
            claims = [known.get(name) or Claim(name, self.fix) for name, differs in found.items() if differs]
            if claims or known:
                item.claims = (*(claim for claim in item.claims if claim.fix != self.fix), *claims)
                self.claims += ((item, claim) for claim in claims)
            open_ = sum(differs is None for differs in found.values())
            self.unchecked += open_ > 0
            self._spare += len(found) - len(claims) if given else open_
            if item.base.unasked == "other_shard":
                self._spare += _CLAIMS_ELSEWHERE
        return self

    def status(self, claim: Claim) -> Status:
        least = len(self.claims) / self._level
        most = least + self._spare / self._level
        if self.fix:
            return bet(
                tuple((head, base) for base, head in claim.rounds), most, least_goal=least, cautious=False
            )
        return bet(claim.rounds, most, claim.control, least_goal=least)

    def fate(self, claim: Claim) -> Fate:
        status = self.status(claim)
        return "pending" if status == "needs_control" else status

    def fates(self) -> Counter[Fate]:
        """Counts the claims by their fate, and the unchecked items as unknown."""
        return Counter(self.fate(claim) for _, claim in self.claims) + Counter({"unknown": self.unchecked})

    def _differs(self, item: Item, name: str | None, added: bool) -> bool | None:
        """Whether head fails what base passes, on its first run or its second. None where that is not known."""
        if added and item.base.state == item.head.state == "fail":
            return False
        base = item.base.state_of(name)
        if base != "pass" and item.base_again:
            base = item.base_again.state_of(name)
        return _only_first_passes(base, item.head.state_of(name))


class Fixes(Inquiry):
    """Claims that head passes what base fails."""

    fix = True

    def _differs(self, item: Item, name: str | None, added: bool) -> bool | None:
        """Takes every added case, since one unlucky first run should not hide the fix that it was written for."""
        if added and name is None and item.base.unasked != "other_shard":
            return True
        if added and item.base.state == item.head.state == "fail":
            return False  # Its lost assertions are no suspects, so its gained ones are no fixes.
        return _only_first_passes(item.head.state_of(name), item.base.state_of(name))


def has_a_pass(side: Side | None) -> bool:
    return side is not None and (side.state == "pass" or "pass" in (side.assertions or {}).values())


def passes_all(side: Side) -> bool:
    return side.state == "pass" and all(state == "pass" for state in (side.assertions or {}).values())


def _only_first_passes(first: State, second: State) -> bool | None:
    if first == "fail" or second == "pass":
        return False
    return (first, second) == ("pass", "fail") or None


def _names(item: Item) -> Iterator[str | None]:
    """Gives None for the whole case, and then each assertion that can be set beside itself."""
    yield None
    # A run that the first release stored has no assertions, but its second run has.
    base = item.base.assertions or (item.base_again or item.base).assertions or {}
    head = item.head.assertions or {}
    names = [name for name in base if name in head or item.head.state == "unknown"]
    if len(base) > 1:  # A case's only assertion is the case.
        yield from names
