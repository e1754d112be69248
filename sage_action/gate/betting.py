"""Whether one check really differs between two variants, decided by a bet on fresh rounds.

The *better* variant is the one that is thought to meet the check, and the *worse* one to fail it. The stake starts
at 1. If the worse one meets the check at least as often, a round multiplies the stake by at most 1 on average.
So by Ville's inequality it ever reaches the goal with probability at most 1/goal, however flaky the check is and
whenever the rounds stop.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, lgamma, log
from typing import Literal, NamedTuple

Fate = Literal["stands", "cleared", "unknown", "pending"]

MOST_ROUNDS = 12
MOST_ROUNDS_IF_NEVER_MET = 24
_WORSE_MEETS, _ONLY_BETTER_MEETS, _NEITHER_MEETS = 0.25, 2.9, 0.5
_AS_CLAIMED, _NOT_AS_CLAIMED, _HOPELESS = 1.7, 0.3, 0.25
_BROKEN = 0.1
"""How often a broken check is still met."""


class Round(NamedTuple):
    worse: bool
    better: bool | None
    """Whether each variant met the check. The better one is asked only if the worse one failed something."""
    doubted: bool = False
    """The run that speaks against a difference may be an outage's."""

    @property
    def agrees(self) -> bool:
        return bool(self.better) and not self.worse

    @property
    def factor(self) -> float:
        if self.worse:
            return _WORSE_MEETS
        return _ONLY_BETTER_MEETS if self.better else _NEITHER_MEETS


class Tries(NamedTuple):
    """How often one variant met a check."""

    met: int = 0
    runs: int = 0

    def after(self, met: bool | None) -> "Tries":
        return self if met is None else Tries(self.met + met, self.runs + 1)


class Bet(NamedTuple):
    fate: Fate
    rounds: int = 0
    """The rounds that count. A shard may have run more."""
    stake: float = 1
    odds: float = 1
    needs_life: bool = False
    """It would be cleared, if an outage could be ruled out."""

    @property
    def suspicion(self) -> float:
        return self.odds * self.stake


@lru_cache(maxsize=4096)
def odds(better: Tries, worse: Tries) -> float:
    """Gives the odds that a check is broken rather than unchanged. They choose what to ask, and prove nothing."""
    met, missed = better.met + 0.5, better.runs - better.met + 0.5
    failures = worse.runs - worse.met
    if_unchanged = _log_beta(met + worse.met, missed + failures) - _log_beta(met, missed)
    if_broken = worse.met * log(_BROKEN) + failures * log(1 - _BROKEN)
    return met / (met + missed) * exp(if_broken - if_unchanged)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def least_odds(cases: int, checks_in_case: int) -> float:
    """Gives the odds below which a suspect is dropped. The more checks a suite has, the more fail by chance."""
    highest = 0.8 if checks_in_case > 1 else 0.3
    return min(highest, 0.03 * cases * checks_in_case)


def settle(rounds: Sequence[Round], goal: float, better: Tries, worse: Tries, floor: float) -> Bet:
    """Bets on a suspect until the stake reaches `goal`, or its odds fall below `floor`.

    `better` and `worse` are the runs that made it a suspect. They count in the odds, and never in the stake.
    """
    bet, agreed = Bet("pending", odds=odds(better, worse)), 0
    for number, each in enumerate(rounds, 1):
        better, worse = better.after(each.better), worse.after(each.worse)
        agreed += each.agrees
        bet = Bet("pending", number, bet.stake * each.factor, odds(better, worse))
        if bet.stake >= goal:
            return bet._replace(fate="stands")
        # Many suspects raise the goal. That must not clear a check which looks plainly broken.
        looks_broken = worse.met == 0 and 2 * agreed >= number
        is_weak = bet.odds < floor or number >= MOST_ROUNDS
        if is_weak and not looks_broken and not each.agrees:
            if not each.doubted:
                return bet._replace(fate="cleared")
            bet = bet._replace(needs_life=True)
        if number == MOST_ROUNDS_IF_NEVER_MET:
            return bet._replace(fate="unknown")
    return bet


def pursue(rounds: Sequence[Round], goal: float) -> Bet:
    """Bets on a difference that is likely, and gives it up as soon as it looks hopeless.

    Both variants run in every round, and each run counts by itself. That finds a slight difference more often.
    """
    stake = 1.0
    for number, each in enumerate(rounds, 1):
        stake *= _AS_CLAIMED if each.better else _NOT_AS_CLAIMED
        stake *= _NOT_AS_CLAIMED if each.worse else _AS_CLAIMED
        if stake >= goal:
            return Bet("stands", number, stake)
        at_best = stake * _AS_CLAIMED ** (2 * (MOST_ROUNDS - number))
        if stake < _HOPELESS or at_best < goal:
            return Bet("cleared", number, stake)
    return Bet("pending", len(rounds), stake)


def settle_given(rounds: Sequence[Round], goal: float) -> Bet:
    """Reads repeats that cannot be added to. They clear a suspect if the sides are within one standard error."""
    stake = 1.0
    for number, each in enumerate(rounds, 1):
        stake *= each.factor
        if stake >= goal:
            return Bet("stands", number, stake)
    better, worse = sum(bool(each.better) for each in rounds), sum(each.worse for each in rounds)
    met, runs = better + worse, 2 * len(rounds)
    is_noise = len(rounds) > 1 and max(0, better - worse) ** 2 * runs <= met * (runs - met)
    return Bet("cleared" if is_noise else "pending", len(rounds), stake)
