import json
from fractions import Fraction

import pytest

from sage_action.readers import read
from sage_action.report import Counts
from tests.support.reports import compared


def test_published_runs_give_their_counts_and_p_values(shared):
    files = sorted(shared.glob("public-pairs/*/expected.json"))
    assert len(files) == 22
    for file in files:
        name, expected = file.parent.name, json.loads(file.read_text())
        base, head = (read(file.parent / expected[side]) for side in ("base", "head"))

        (found,) = compared(name, base, head)

        counts = Counts(*(expected[key] for key in ("wins", "regressions", "both_pass", "both_fail")), 0)
        p = Fraction(expected["p_value_exact"])
        within_cap = 10 * counts.regressions <= counts.regressions + counts.both_pass
        assert found.ledger == counts, name
        assert found.p_value == pytest.approx(float(p), rel=1e-12, abs=0), name
        assert (found.decision.naive == "commit") == expected["naive_accepts"], name
        assert found.passed == (expected["naive_accepts"] and p < Fraction(1, 20) and within_cap), name
