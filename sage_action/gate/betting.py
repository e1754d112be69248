"""Whether one case really differs between two variants, decided by betting on fresh rounds.

Wealth starts at 1. Each run multiplies it by 1.7 if it agrees with the claim, and by 0.3 if it does not. Where
the claim is false, a round's expected factor is at most 1. So by Ville's inequality, wealth ever reaches the goal
with probability at most 1/goal, however flaky the case is and whenever the rounds stop.
"""

from fractions import Fraction
from functools import lru_cache
from typing import Literal

from sage_action.gate.ledger import State
from sage_action.gate.recurrence import Fate

Rounds = tuple[tuple[State, State], ...]
"""In each round, the state on the side that is claimed to be better, and on the other."""
Status = Fate | Literal["needs_control"]

MOST_ROUNDS = 12
_MOST_DOUBLE_FAILS = 6
_AGREES, _DISAGREES = Fraction(17, 10), Fraction(3, 10)
_HOPELESS = Fraction(1, 4)


@lru_cache(maxsize=65536)
def bet(
    rounds: Rounds,
    goal: Fraction,
    control: bool | None = None,
    *,
    least_goal: Fraction | None = None,
    cautious: bool = True,
) -> Status:
    """Says whether the claim stands, is cleared, or needs more.

    An outage fails both sides. So a `cautious` bet gives up only in a round that the worse side passes, or after a
    `control`: a case that passed before, asked again. That is None until it has been asked. It comes before the
    last double fail of a row, which then cannot be from an outage that ended just as the control was asked.
    Where the goal is not known yet, the bet stands at its highest value, and is out of reach only at `least_goal`.
    """
    wealth, double_fails = Fraction(1), 0
    for number, (better, worse) in enumerate(rounds[:MOST_ROUNDS], 1):
        wealth *= _DISAGREES if better == "fail" else _AGREES
        wealth *= _DISAGREES if worse == "pass" else _AGREES
        at_best = wealth * _AGREES ** (2 * (MOST_ROUNDS - number))
        hopeless = wealth < _HOPELESS or at_best < (least_goal or goal)
        if hopeless and (worse == "pass" or not cautious):
            return "cleared"  # An unknown run counted for the claim, so it could not have changed this.
        if "unknown" in (better, worse):
            return "unknown"
        if wealth >= goal:
            return "stands"
        if not cautious:
            continue
        double_fails = double_fails + 1 if better == worse == "fail" else 0
        if double_fails == _MOST_DOUBLE_FAILS or number == MOST_ROUNDS:
            return _given_up(rounds[:number], control)
        if double_fails == _MOST_DOUBLE_FAILS - 1 and not control:
            return _without_a_pass(control)
    return "cleared" if len(rounds) >= MOST_ROUNDS else "pending"


def recurs(rounds: Rounds, control: bool | None = None) -> Status:
    """Takes the first round that tells the two sides apart, or that the worse one passes."""
    for number, (better, worse) in enumerate(rounds[:_MOST_DOUBLE_FAILS], 1):
        if worse == "pass":
            return "cleared"
        if (better, worse) != ("fail", "fail"):
            return "stands" if (better, worse) == ("pass", "fail") else "unknown"
        if number == _MOST_DOUBLE_FAILS - 1 and not control:
            return _without_a_pass(control)
    return "cleared" if len(rounds) >= _MOST_DOUBLE_FAILS else "pending"


def _given_up(rounds: Rounds, control: bool | None) -> Status:
    never_passed = all(worse == "fail" for _, worse in rounds)
    if never_passed and 2 * rounds.count(("pass", "fail")) >= len(rounds):
        return "unknown"  # A short outage can put the goal out of reach of a real difference.
    return "cleared" if control else _without_a_pass(control)


def _without_a_pass(control: bool | None) -> Status:
    return "needs_control" if control is None else "unknown"
