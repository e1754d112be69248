"""The rule as the paper states it, slowly, with nothing taken from the package's arithmetic."""

import random
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb

from sage_action.gate.ledger import Ledger
from sage_action.gate.rule import Rule


@cache
def rule_of(lam="1", alpha="0.05", tau="0.1"):
    return Rule(Fraction(lam), Fraction(alpha), Fraction(tau))


def random_rule(rng):
    return rule_of(
        rng.choice(["1", "1", "1.16", "1.5", "2", "3"]),
        rng.choice(["0.01", "0.05", "0.0625", "0.1", "0.25", "0.5", "0.75", "1"]),
        rng.choice(["0", "0.1", "0.2", "0.25", "0.29", "0.5", "1"]),
    )


def random_cases(seed, count, unknowns):
    """Small ledgers, each with a rule and with up to `unknowns` unknown items."""
    rng = random.Random(seed)
    for _ in range(count):
        cells = [rng.randint(0, most) for most in (10, 4, 10, 6)] + [0] * 5
        for _ in range(rng.randint(0, unknowns)):
            cells[rng.randrange(4, 9)] += 1
        yield Ledger(*cells), random_rule(rng)


@cache
def tail(wins, regressions, lam):
    a, b, changed = lam.numerator, lam.denominator, wins + regressions
    ways = sum(comb(changed, k) * a**k * b ** (changed - k) for k in range(wins, changed + 1))
    return Fraction(ways, (a + b) ** changed)


def measures(wins, regressions, mastered, rule):
    """Δ, p and ρ."""
    rho = Fraction(regressions, mastered) if mastered else Fraction(0)
    return wins - rule.lam * regressions, tail(wins, regressions, rule.lam), rho


def conditions(wins, regressions, mastered, rule):
    delta, p, rho = measures(wins, regressions, mastered, rule)
    return delta > 0, p < rule.alpha, rho <= rule.tau


def commits(wins, regressions, mastered, rule):
    return all(conditions(wins, regressions, mastered, rule))


def fillings(ledger):
    """(wins, regressions, mastered) for every way in which the unknowns can turn out."""
    sides = {"pass": [1], "fail": [0], "unknown": [0, 1]}
    found = {(ledger.wins, ledger.regressions, ledger.regressions + ledger.both_pass)}
    for base, head in product(sides, repeat=2):
        for _ in range(getattr(ledger, f"{base}_{head}", 0)):
            found = {
                (wins + (new > old), regressions + (new < old), mastered + old)
                for wins, regressions, mastered in found
                for old, new in product(sides[base], sides[head])
            }
    return found


def verdict(ledger, rule):
    first, *others = fillings(ledger)
    result = commits(*first, rule)
    if any(commits(*filling, rule) != result for filling in others):
        return "undecided"
    return "commit" if result else "abstain"
