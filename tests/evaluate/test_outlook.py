"""What `Outlook` keeps up result by result equals what is worked out from all the cases."""

import random
from collections import Counter
from decimal import Decimal

import pytest
from msgspec.structs import replace

from sage_action.config.policy import Policy
from sage_action.errors import Exit
from sage_action.evaluate.early_stop import Outlook
from sage_action.report import Side
from sage_action.verdict.judging import judge
from sage_action.verdict.observations import Observations, Pair

POLICIES = [
    {},
    {"mode": "no-harm"},
    {"mode": "fix"},
    {"confirm_regressions": True},
    {"test": "anytime"},
    {"test": "anytime", "mode": "no-harm"},
    {"scoring": "graded"},
    {"scoring": "graded", "confirm_regressions": True, "dead_band": Decimal("0.3")},
]
UNKNOWN = Side("unknown", unasked="stopped")


def draw_side(rng, passing, has_scores):
    if rng.random() < passing:
        return Side("pass", 1, 1, rng.choice([0.75, 1]) if has_scores else None)
    return Side("fail", 0, 1, rng.choice([0, 0.5]) if has_scores else None)


@pytest.mark.parametrize("keys", POLICIES, ids=str)
def test_the_running_outlook_equals_a_fresh_one_and_what_it_settles_stays(keys):
    rng, endings = random.Random(str(keys)), Counter()
    for _ in range(60):
        alpha, tau = Decimal(rng.choice(["0.05", "0.3", "1"])), Decimal(rng.choice(["0", "0.2", "1"]))
        policy = Policy(alpha=alpha, tau=tau, must_pass=rng.choice([(), (), ("0",)]), **keys)
        has_scores, passing = "scoring" in keys or rng.random() < 0.3, rng.choice([0.5, 0.9, 1])
        bases = [
            UNKNOWN if rng.random() < 0.05 else draw_side(rng, 0.4, has_scores)
            for _ in range(rng.randrange(1, 14))
        ]
        cases = [Pair(str(n), base, UNKNOWN) for n, base in enumerate(bases)]
        seen = Observations(name="", policy=policy, cases=cases)
        running = Outlook(seen)
        settled = {running.exit_code}
        for place in rng.sample(range(len(cases)), len(cases)):
            cases[place] = replace(cases[place], head=draw_side(rng, passing, has_scores))
            running.record(cases[place].id, cases[place].head)
            fresh = Outlook(seen)
            assert (running.ledger, running.exit_code) == (fresh.ledger, fresh.exit_code), seen
            settled.add(running.exit_code)
        settled.discard(Exit.UNDECIDED)
        assert settled <= {judge(seen).exit_code}, seen
        endings.update(settled)
    assert {Exit.PASSED, Exit.BLOCKED} <= endings.keys()
