"""Suites without noise, which the product's own code runs in memory."""

from benchmarks.simulated import SimulatedSuite
from sage_action.config.policy import Policy
from sage_action.results import Trial

STEADY, WIN, BROKEN = ("P", "P"), ("F", "P"), ("P", "F")
RISES, LOSES_ONE, DIPS = ("PFFF", "PPPF"), ("PPPF", "PPFF"), (0.9, 0.8)


def trial(ask, result):
    """A result is a score, a status by its letter, or one letter for each assertion."""
    if isinstance(result, float):
        return Trial(ask.case, "pass" if result >= 0.5 else "fail", ask.repeat, score=result)
    if result == "E":
        return Trial(ask.case, "error", ask.repeat, reason="Timed out.")
    met = {f"check {n}": letter == "P" for n, letter in enumerate(result)} if len(result) > 1 else None
    return Trial(ask.case, "fail" if "F" in result else "pass", ask.repeat, assertions=met)


def suite_of(cases, mode="no-harm", store=None, later=None, **settings):
    """Each case is its result on base and on head. `later` gives the cases after the first pass."""

    def answer(ask):
        suite.asks.append(ask)
        now = later if later and (ask.repeat or ask.series) else cases
        return trial(ask, now[int(ask.case)][ask.role == "head"])

    ids = [str(n) for n in range(len(cases))]
    suite = SimulatedSuite(answer, ids, store, policy=Policy(mode=mode), **settings)
    suite.asks = []
    return suite
