"""The bet on fresh rounds. Its chances are worked out exactly, over every way in which the rounds can go."""

import random
from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

from sage_action.gate.betting import MOST_ROUNDS, bet, recurs

RECURS, BOTH_FAIL = ("pass", "fail"), ("fail", "fail")
BOTH_PASS, REVERSED = ("pass", "pass"), ("fail", "pass")
ROUNDS = (RECURS, BOTH_FAIL, BOTH_PASS, REVERSED)
GOAL = Fraction(40)


def chance_to_stand(base, head, goal, **options):
    """Histories with the same counts go on alike, so one of them stands for all."""
    chances = {RECURS: base * (1 - head), BOTH_FAIL: (1 - base) * (1 - head)}
    chances |= {BOTH_PASS: base * head, REVERSED: (1 - base) * head}
    stands, pending = 0, {(): 1}
    while pending:
        following, examples = Counter(), {}
        for (before, chance), last in product(pending.items(), ROUNDS):
            rounds = (*before, last)
            status = bet(rounds, goal, True, **options)
            if status == "stands":
                stands += chance * chances[last]
            elif status == "pending":
                in_a_row = next((n for n, each in enumerate(rounds[::-1]) if each != BOTH_FAIL), len(rounds))
                kind = rounds.count(RECURS), rounds.count(REVERSED), in_a_row
                following[examples.setdefault(kind, rounds)] += chance * chances[last]
        pending = following
    return stands


@pytest.mark.parametrize("goal", [5, 40, 400])
@pytest.mark.parametrize("cautious", [True, False])
def test_a_false_claim_stands_at_most_once_in_goal(goal, cautious):
    for base, head in [(0.1, 0.1), (0.3, 0.3), (0.5, 0.5), (0.7, 0.7), (0.9, 0.9), (0.4, 0.6)]:
        assert 0 < chance_to_stand(base, head, Fraction(goal), cautious=cautious) <= 1 / goal


def test_a_real_difference_mostly_stands():
    assert chance_to_stand(1, 0, GOAL) == 1
    assert chance_to_stand(0.9, 0, GOAL) > 0.99
    assert chance_to_stand(0.9, 0.1, GOAL) > 0.9


@pytest.mark.parametrize(("goal", "rounds"), [(20, 3), (40, 4), (80, 5), (400, 6)])
def test_a_steady_difference_takes_the_rounds_that_reach_the_goal(goal, rounds):
    assert [bet((RECURS,) * n, Fraction(goal)) for n in (rounds - 1, rounds)] == ["pending", "stands"]


def test_one_lucky_round_does_not_clear_a_claim():
    assert bet((BOTH_PASS,), GOAL) == "pending"
    assert bet((BOTH_PASS, *[RECURS] * 5), GOAL) == "stands"
    assert bet((BOTH_PASS,) * 3, GOAL) == bet((REVERSED,), GOAL) == "cleared"


@pytest.mark.parametrize("test", [lambda *args: bet(args[0], GOAL, *args[1:]), recurs], ids=["bet", "recurs"])
def test_rounds_that_fail_on_both_sides_need_a_control(test):
    assert test((BOTH_FAIL,) * 4) == "pending"
    found = [test((BOTH_FAIL,) * 5, control) for control in (None, True, False)]
    assert found == ["needs_control", "pending", "unknown"]
    found = [test((BOTH_FAIL,) * 6, control) for control in (None, True, False)]
    assert found == ["needs_control", "cleared", "unknown"]


def test_no_single_outage_clears_a_steady_difference_that_it_has_not_outlasted():
    for start, length in product(range(4), range(1, 6)):
        rounds = ((RECURS,) * start + (BOTH_FAIL,) * length + (RECURS,) * MOST_ROUNDS)[:MOST_ROUNDS]
        assert bet(rounds, 5 * GOAL, True) in ("stands", "unknown")


def test_an_incautious_bet_gives_up_without_a_pass():
    assert bet((BOTH_FAIL,) * 3, GOAL, cautious=False) == "cleared"


def test_an_unknown_run_decides_nothing_unless_it_could_not_matter():
    assert bet((*[RECURS] * 3, ("unknown", "fail")), GOAL) == "unknown"
    assert bet((*[RECURS] * 3, ("pass", "unknown")), GOAL) == "unknown"
    assert bet((BOTH_PASS, BOTH_PASS, ("unknown", "pass")), GOAL) == "cleared"


def test_a_regression_recurs_by_the_first_round_that_tells():
    found = [recurs((BOTH_FAIL, last)) for last in (RECURS, BOTH_PASS, ("unknown", "fail"))]
    assert found == ["stands", "cleared", "unknown"]


@pytest.mark.parametrize("cautious", [True, False])
def test_every_bet_ends_by_the_last_round(cautious):
    """A fix gets no control, so a bet that waited for one would be paid for without end."""
    rng = random.Random(0)
    control = True if cautious else None
    for _ in range(2000):
        rounds = tuple(rng.choices([RECURS, BOTH_FAIL, BOTH_PASS, REVERSED], [4, 8, 1, 1], k=12))
        assert bet(rounds, GOAL, control, cautious=cautious) in ("stands", "cleared", "unknown")
