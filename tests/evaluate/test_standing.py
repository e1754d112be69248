"""What `Standing` keeps up result by result equals what is worked out from all the items."""

import random
from collections import Counter
from copy import copy
from decimal import Decimal

import pytest
from msgspec.structs import replace

from sage_action.config.policy import Policy
from sage_action.errors import Exit
from sage_action.report import Evidence, Item, Side
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge
from sage_action.verdict.standing import Standing

POLICIES = [
    {},
    {"mode": "no-harm"},
    {"mode": "no-harm", "rules": 1},
    {"mode": "fix"},
    {"confirm_regressions": True},
    {"test": "anytime"},
    {"test": "anytime", "mode": "no-harm"},
    {"scoring": "graded"},
    {"scoring": "graded", "confirm_regressions": True, "dead_band": Decimal("0.3")},
]
UNKNOWN = Side("unknown")


def draw_side(rng, passing):
    if rng.random() < passing:
        return Side("pass", 1, 1, rng.choice([0.75, 1]))
    return Side("fail", 0, 1, rng.choice([0, 0.5]))


def changes(rng, standing):
    """Records head's results and some rounds in a random order, pausing after each."""
    passing = rng.choice([0.5, 0.9, 1])
    for item in rng.sample(standing.items, len(standing.items)):
        standing.record(item, draw_side(rng, passing))
        yield
        if standing.has_rounds and item.outcome == "regression":
            for _ in range(rng.randrange(3)):
                standing.record_round(item, rng.choice(["recurred", "recurred", "cleared", "unknown"]))
                yield


def summary(standing):
    needed = standing.rounds_needed
    by_fate = [
        (standing.first_rounds(fate), standing.harm_fates(fate), standing.outlook(fate))
        for fate in ("unknown", "cleared", "stands")
    ]
    return standing.ledger, needed, by_fate, [item.outcome for item in standing.items]


@pytest.mark.parametrize("keys", POLICIES, ids=str)
def test_running_counts_and_outlook_equal_fresh_ones(keys):
    rng, endings = random.Random(str(keys)), Counter()
    keys = dict(keys)
    rules = keys.pop("rules", 2)
    for _ in range(16):
        alpha, tau = Decimal(rng.choice(["0.05", "0.3", "1"])), Decimal(rng.choice(["0", "0.2", "1"]))
        policy = Policy(alpha=alpha, tau=tau, must_pass=rng.choice([(), (), ("0",)]), **keys)
        bases = [UNKNOWN if rng.random() < 0.05 else draw_side(rng, 0.4) for _ in range(rng.randrange(1, 14))]
        items = [Item(str(n), "unknown", base, UNKNOWN) for n, base in enumerate(bases)]
        evidence = Evidence(name="", policy=policy, rules=rules, items=items)
        standing = Standing(evidence, Criteria.of(evidence))
        for _ in changes(rng, standing):
            fresh = Standing(replace(evidence, items=list(map(copy, items))), Criteria.of(evidence))
            assert summary(standing) == summary(fresh), (policy, items)
        standing.find_claims()
        outlook = standing.outlook("stands")
        assert outlook == judge(evidence).exit_code, (policy, items)
        endings[outlook] += 1
    assert {Exit.PASSED, Exit.BLOCKED} <= endings.keys()
