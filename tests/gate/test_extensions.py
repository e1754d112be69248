"""The tests and checks beyond the paper's rule, each against brute force."""

import random
from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

import pytest

from sage_action.gate import anytime, graded, sign_flip
from sage_action.gate.check import unseen_share
from sage_action.gate.decision import decide
from sage_action.gate.ledger import Ledger
from sage_action.gate.noise import items_needed, noise_floor, noise_of
from tests.gate import oracle

ONE = graded.ONE
STATES = ("pass", "fail", "unknown")


def random_pairs(rng, most, unknowns):
    pairs = rng.choices(list(product(["pass", "fail"], repeat=2)), [3, 1, 5, 1], k=rng.randrange(1, most))
    for _ in range(rng.randrange(unknowns + 1)):
        pairs.insert(
            rng.randrange(len(pairs)), rng.choice([p for p in product(STATES, repeat=2) if "unknown" in p])
        )
    return pairs


def fillings(pairs, values=("pass", "fail"), unknown="unknown"):
    sides = [[values if state == unknown else [state] for state in pair] for pair in pairs]
    return product(*(list(product(*pair)) for pair in sides))


def three_way(results, yes="commit", no="abstain", both="undecided"):
    results = set(results)
    return both if len(results) == 2 else yes if True in results else no


def pace_commits(pairs, rule):
    wealth, reached = Fraction(1), False
    factors = {("fail", "pass"): 1 + Fraction(1, 2) / rule.lam, ("pass", "fail"): Fraction(1, 2)}
    for pair in filter(factors.get, pairs):
        wealth *= factors[pair]
        reached |= wealth >= 1 / rule.alpha and wealth > 1
    return reached and pairs.count(("pass", "fail")) <= rule.tau * sum(base == "pass" for base, _ in pairs)


def test_the_anytime_verdict_is_pace_under_the_cap_for_every_filling():
    rng, seen = random.Random(1), Counter()
    for _ in range(1500):
        pairs, rule = random_pairs(rng, 25, 3), oracle.random_rule(rng)
        expected = three_way(pace_commits(filled, rule) for filled in fillings(pairs))
        assert anytime.decide_anytime(pairs, rule).verdict == expected, (pairs, rule)
        seen[expected] += 1
    assert min(seen.values()) > 50


def test_the_anytime_test_takes_eight_clean_wins_and_passes_on_its_boundary():
    assert anytime.clean_wins(oracle.rule_of()) == 8
    rule = oracle.rule_of()._replace(alpha=Fraction(4, 9))
    assert [anytime.verdict([("fail", "pass")] * n, rule) for n in (1, 2)] == ["abstain", "commit"]
    assert anytime.clean_wins(rule) == 2


def test_graded_is_the_binary_rule_on_passes_and_fails():
    rng = random.Random(2)
    for _ in range(1500):
        pairs, rule = random_pairs(rng, 25, 2), oracle.random_rule(rng)
        scored = [graded.Scored(*({"pass": ONE, "fail": 0}.get(state) for state in pair)) for pair in pairs]
        ours, binary = graded.decide_graded(scored, rule, 0), decide(Ledger.of(pairs), rule)
        assert (ours.gain, ours.evidence, ours.cap, ours.naive) == (
            binary.gain,
            binary.evidence,
            binary.cap,
            binary.naive,
        )
        if not any(base == "unknown" for base, _ in pairs):
            assert (ours.verdict, ours.reason) == (binary.verdict, binary.reason)


def flips(changes, lam):
    q, gained = lam / (1 + lam), sum(change for change in changes if change > 0)
    ways = product([0, 1], repeat=len(changes))
    return sum(
        prod(q if bit else 1 - q for bit in bits)
        for bits in ways
        if sum(abs(change) * bit for change, bit in zip(changes, bits, strict=True)) >= gained
    )


def test_the_sign_flip_p_value_is_exact():
    rng = random.Random(3)
    for _ in range(200):
        changes, rule = rng.choices([-7, -2, -1, 1, 2, 3, 10], k=rng.randrange(9)), oracle.random_rule(rng)
        p = flips(changes, rule.lam)
        assert sign_flip.sign_flip(changes, rule.lam, rule.alpha) == (float(p), p < rule.alpha)
        assert not sign_flip.sign_flip(changes, rule.lam, Fraction(p))[1]


def test_the_large_suite_method_agrees_with_the_exact_one(monkeypatch):
    rng = random.Random(4)
    cases = [
        ([rng.randint(1, 40) * rng.choice([1, 1, -1][skew:]) for _ in range(120)], Fraction(lam))
        for skew, lam in product([0, 1], ["1", "2", "1.5"])
    ]
    exact = [sign_flip.sign_flip(*case, Fraction(1, 20))[0] for case in cases]
    monkeypatch.setattr(sign_flip, "_EXACT_WORK", 0)
    assert [sign_flip.sign_flip(*case, Fraction(1, 20))[0] for case in cases] == pytest.approx(
        exact, abs=1e-11
    )


def test_a_graded_verdict_holds_for_every_score_that_is_unknown():
    rng, seen, grid = random.Random(5), Counter(), [ONE * n // 4 for n in range(5)]
    for _ in range(250):
        pairs = [(rng.choice(grid[:4]), rng.choice(grid[1:])) for _ in range(rng.randrange(3, 12))]
        pairs += rng.choices([(None, rng.choice(grid)), (rng.choice(grid), None)], k=2)
        rule, band = oracle.random_rule(rng), rng.choice([0, ONE // 4])
        verdict, *filled = (
            graded.decide_graded([graded.Scored(*pair) for pair in each], rule, band).verdict
            for each in (pairs, *fillings(pairs, grid, None))
        )
        assert verdict == "undecided" or set(filled) == {verdict}, (pairs, rule, band)
        seen[verdict] += 1
    assert min(seen.values()) > 10


def test_regressions_that_did_not_recur_leave_only_rho():
    for ledger, rule in oracle.random_cases(6, 500, 2):
        cleared, doubtful = ledger.regressions // 2, ledger.regressions % 2
        expected = three_way(
            all(oracle.conditions(wins, lost, mastered, rule)[:2]) and lost - excused <= rule.tau * mastered
            for wins, lost, mastered in oracle.fillings(ledger)
            for excused in (cleared, cleared + doubtful)
        )
        assert decide(ledger, rule.excusing(cleared), doubtful).verdict == expected, (ledger, rule)


def test_net_harm_is_the_sign_test_in_reverse_for_every_filling():
    rng, seen, level = random.Random(7), Counter(), Fraction(1, 10)
    for _ in range(600):
        pairs = [pair[::-1] for pair in random_pairs(rng, 25, 2)]
        scored = [graded.Scored(*({"pass": ONE, "fail": 0}.get(state) for state in pair)) for pair in pairs]
        expected = all(
            oracle.tail(filled.count(("pass", "fail")), filled.count(("fail", "pass")), Fraction(1)) < level
            for filled in fillings(pairs)
        )
        assert graded.loses(scored, level, 0) == expected, pairs
        seen[expected] += 1
    assert min(seen[True], seen[False]) > 100


def test_the_share_that_could_go_unseen():
    assert [round(100 * unseen_share(n, 0.05), 1) for n in (20, 50, 100)] == [13.9, 5.8, 3.0]


@pytest.mark.parametrize(("flaky", "sizes"), [(0, [134, 66, 33]), (15, [333, 116, 46]), (40, [651, 199, 67])])
def test_items_for_80_percent_power(flaky, sizes):
    # Half of the flaky items differ between two runs.
    noise = noise_of([(1, 2)] * flaky + [(2, 2)] * 100 + [(0, 2)] * (100 - flaky))
    assert [items_needed(gain, noise, oracle.rule_of()) for gain in (0.05, 0.1, 0.2)] == pytest.approx(
        sizes, abs=1
    )
    assert items_needed(0.6, noise, oracle.rule_of()) is None
    assert noise_floor(noise) > noise.rho
