"""An anytime-valid test in place of the binomial one, after PACE (arXiv 2606.08106).

Wealth starts at 1 and is multiplied by 1 + 0.5/λ for each win and by 0.5 for each regression. The test
passes once it reaches 1/α, where Δ over the items so far is always positive.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from hashlib import sha256
from math import exp, isclose, log

from msgspec.structs import replace

from sage_action.gate.advice import Advice
from sage_action.gate.decision import Condition, Ruling, certainty, decide, why_abstain
from sage_action.gate.ledger import Ledger, State
from sage_action.gate.rule import Rule, Verdict

Pairs = Sequence[tuple[State, State]]
"""Each item's states on base and head, sorted by `position`."""


@lru_cache(maxsize=65536)
def position(id: str) -> bytes:
    """A shuffle that depends on no outcome and no edit. Any order that did would void the test."""
    return sha256(f"sage-anytime {id}".encode(errors="replace")).digest()


def clean_wins(rule: Rule) -> int:
    wins = max(1, int(log(1 / rule.alpha) / log(_gain(rule))))
    return wins if _gain(rule) ** wins * rule.alpha >= 1 else wins + 1


def verdict(pairs: Pairs, rule: Rule) -> Verdict:
    ledger = Ledger.of(pairs)
    if rule.within_cap(ledger.worst) and _bet(_worst(pairs), rule)[0]:
        return "commit"
    hopeful = _hopeful(pairs, ledger.either_way - rule.mastered_needed(ledger))
    return "undecided" if rule.within_cap(rule.best(ledger)) and _bet(hopeful, rule)[0] else "abstain"


def decide_anytime(pairs: Pairs, rule: Rule) -> Ruling:
    """The p-value is 1 over the greatest wealth, and passes at α or below."""
    ledger = Ledger.of(pairs)
    usual, found = decide(ledger, rule), verdict(pairs, rule)
    (sure, high), (possible, low) = _bet(_worst(pairs), rule), _bet(_hopeful(pairs, len(pairs)), rule)
    known = _bet(_worst([pair for pair in pairs if "unknown" not in pair]), rule)[1]
    failures, needed = sum(ledger) - ledger.surely_mastered, clean_wins(rule)
    return replace(
        usual,
        verdict=found,
        gain=replace(
            usual.gain, holds=certainty(sure or bool(usual.gain.holds), possible or usual.gain.high > 0)
        ),
        evidence=Condition(known, low, high, float(rule.alpha), certainty(sure, possible)),
        reason=why_abstain(ledger, rule) if found == "abstain" else None,
        advice=Advice(failures, needed) if failures < needed else None,
    )


class RunningBet:
    """Follows the bets as results arrive, so that `verdict` need not be worked out after each."""

    def __init__(self, pairs: Pairs, rule: Rule) -> None:
        self._rule = rule
        self._up, self._down = log(_gain(rule)), log(0.5)
        self._at_worst, self._at_best = _PeakTree(len(pairs)), _PeakTree(len(pairs))
        for place, pair in enumerate(pairs):
            self.update(place, pair)

    def update(self, place: int, pair: tuple[State, State]) -> None:
        for tree, changes in ((self._at_worst, _worst([pair])), (self._at_best, _hopeful([pair], 1))):
            tree.put(place, sum(self._up if won else self._down for won in changes))

    def may_be_settled(self, ledger: Ledger) -> bool:
        rule, goal = self._rule, -log(self._rule.alpha)
        may_commit = self._at_worst.peak > goal - 1e-9 and rule.within_cap(ledger.worst)
        return may_commit or self._at_best.peak < goal + 1e-9 or not rule.within_cap(rule.best(ledger))


class _PeakTree:
    """A segment tree that keeps the greatest running total of a list while its terms change."""

    def __init__(self, size: int) -> None:
        self._first_leaf = 1 << size.bit_length()
        self._totals = [0.0] * 2 * self._first_leaf
        self._peaks = [0.0] * 2 * self._first_leaf

    @property
    def peak(self) -> float:
        return self._peaks[1]

    def put(self, place: int, term: float) -> None:
        totals, peaks, node = self._totals, self._peaks, self._first_leaf + place
        totals[node], peaks[node] = term, max(term, 0)
        while node := node // 2:
            left, right = 2 * node, 2 * node + 1
            totals[node] = totals[left] + totals[right]
            peaks[node] = max(peaks[left], totals[left] + peaks[right])


def _gain(rule: Rule) -> Fraction:
    return 1 + 1 / (2 * rule.lam)


def _worst(pairs: Pairs) -> Iterator[bool]:
    """True for a win and False for a regression, where every unknown that can regress does."""
    for base, head in pairs:
        if base != "fail" and head != "pass":
            yield False
        elif (base, head) == ("fail", "pass"):
            yield True


def _hopeful(pairs: Pairs, unknown_bases: int) -> Iterator[bool]:
    """Every unknown that can win does, but only the first `unknown_bases` of those unknown on base."""
    for base, head in pairs:
        if base != "pass" and head != "fail":
            unknown_bases -= base == "unknown"
            if base == "fail" or unknown_bases >= 0:
                yield True
        elif (base, head) == ("pass", "fail"):
            yield False


def _bet(changes: Iterable[bool], rule: Rule) -> tuple[bool, float]:
    """Whether wealth reaches 1/α, and 1 over its peak. Integers decide where floats are too close to tell."""
    up, down = log(_gain(rule)), log(0.5)
    wins = regressions = 0
    peak, at_peak = 0.0, (0, 0)
    for won in changes:
        wins, regressions = wins + won, regressions + (not won)
        if (wealth := wins * up + regressions * down) > peak:
            peak, at_peak = wealth, (wins, regressions)
    goal = -log(rule.alpha)
    if isclose(peak, goal, rel_tol=1e-10):
        return peak > 0 and _gain(rule) ** at_peak[0] * rule.alpha >= 2 ** at_peak[1], exp(-peak)
    return peak > goal, exp(-peak)
