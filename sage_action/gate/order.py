"""Which item to ask next on head, so that the verdict is fixed in the fewest calls.

The order changes only the cost: a run stops when no filling of the unasked items could change the result.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from sage_action.gate.anytime import position
from sage_action.gate.ledger import Ledger, State
from sage_action.gate.rule import Rule

_PROBES = 2
"""Steady mastered items to ask first. They catch a badly broken edit almost at once."""


@dataclass
class _Group:
    """Mastered items, with a running estimate of how often they regress."""

    regressed: float
    answered: float
    waiting: deque[str] = field(default_factory=deque)
    started: int = 0

    @property
    def rate(self) -> float:
        return self.regressed / self.answered

    def take(self) -> str:
        self.started += 1
        return self.waiting.popleft()


class CheapestProof:
    """Pursues whichever is closer: too many regressions, too few wins, or a commit."""

    def __init__(self, rule: Rule, base: Mapping[str, State], flipped: Collection[str] = ()) -> None:
        """`base` holds the items still to ask. `flipped` are those that changed under earlier edits."""
        self._rule = rule
        self._steady, self._shaky = _Group(0.5, 2), _Group(2, 4)
        self._group_of: dict[str, _Group] = {}
        self._failed: deque[str] = deque()
        self._rest: deque[str] = deque()
        mastered = [item for item in base if base[item] == "pass"]
        others = sorted(base.keys() - mastered, key=position)  # The order in which wins are rechecked.
        for item in sorted(mastered + others, key=lambda item: item not in flipped):
            if base[item] == "pass":
                self._group_of[item] = self._shaky if item in flipped else self._steady
                self._group_of[item].waiting.append(item)
            else:
                (self._failed if base[item] == "fail" else self._rest).append(item)

    def next(self, ledger: Ledger) -> str | None:
        if self._steady.waiting and self._steady.started < _PROBES:
            return self._steady.take()
        groups = [group for group in (self._steady, self._shaky) if group.waiting]
        riskiest = max(groups, key=lambda group: group.rate, default=None)
        if riskiest and (not self._failed or self._mastered_first(ledger, riskiest.rate)):
            return riskiest.take()
        others = self._failed or self._rest
        return others.popleft() if others else None

    def record(self, item: str, head: State) -> None:
        if (group := self._group_of.get(item)) and head != "unknown":
            group.answered += 1
            group.regressed += head == "fail"

    def _mastered_first(self, ledger: Ledger, rate: float) -> bool:
        needed = self._rule.fewest_wins(ledger.regressions)
        if ledger.wins >= needed or rate > 2 / 3:  # A regression raises the wins needed by about 1.5.
            return True
        to_break_cap = self._rule.allowance(ledger.surely_mastered) + 1 - ledger.regressions
        to_run_out_of_wins = ledger.hopeful().wins - needed + 1
        expected = sum(group.rate * len(group.waiting) for group in (self._steady, self._shaky))
        return expected > to_break_cap and to_break_cap / rate < to_run_out_of_wins


class FixedOrder:
    def __init__(self, items: Iterable[str]) -> None:
        self._waiting = deque(items)

    def next(self, ledger: Ledger) -> str | None:
        return self._waiting.popleft() if self._waiting else None

    def record(self, item: str, head: State) -> None:
        """What was learnt changes nothing."""
