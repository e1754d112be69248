"""Makes sure that some call shows life, before a run that shows none is asked again."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from math import ceil, log

from sage_action.evaluate.asks import CaseRef, CaseTurn, Script
from sage_action.evaluate.suite import Suite
from sage_action.evaluate.timeline import Timeline
from sage_action.report import Side
from sage_action.results import Role

_FEWEST_CONTROLS, MOST_CONTROLS = 8, 24
_CHANCE_TO_MISS = 0.01
NO_LIFE = Side(
    "unknown",
    reason="No call met a check that a canned reply would fail, as in an outage. The runs since are not stored.",
    unasked="gave_up",
)


def await_life(suite: Suite, doubted: Sequence[tuple[Role, CaseRef]]) -> Script[Side | None]:
    """Gives None once a call has shown life since the doubted runs, and otherwise what stands in for the next ones.

    If need be it asks a *control*: a case that showed life before. If none does now, the runs since the last sign
    of life leave the store, so that a re-run after the outage asks them afresh.
    """
    timeline = suite.timeline
    since = max((timeline.latest(role, case) for role, case in doubted), default=None)
    if since is None or timeline.last_life() >= since or not suite.doubts_lifeless_runs:
        return None
    if suite.is_lifeless:
        return NO_LIFE
    controls = islice(cycle(_controls(timeline, suite.elsewhere) or doubted), _tries(timeline))
    for number, (role, case) in enumerate(controls, 1):
        # The time is part of the key, so a stored control is never older than the runs that it speaks for.
        turn = suite.turn(role, number, f"control {number} {since}", once=True)
        (side,) = yield from suite.run([CaseTurn(turn, case)])
        if side.shows_life:
            return None
        if side.unasked:
            return side
    suite.is_lifeless = True
    for result in timeline.lifeless:
        if result.ended > timeline.last_life():
            suite.forget(result.asked)
    return NO_LIFE


def _tries(timeline: Timeline) -> int:
    """A suite that seldom shows life gets more controls, so that chance is not taken for an outage."""
    if not (timeline.alive and timeline.lifeless):
        return _FEWEST_CONTROLS
    lifeless = len(timeline.lifeless) / (len(timeline.lifeless) + len(timeline.alive))
    return min(max(ceil(log(_CHANCE_TO_MISS, lifeless)), _FEWEST_CONTROLS), MOST_CONTROLS)


def _controls(timeline: Timeline, elsewhere: Sequence[CaseRef]) -> list[tuple[Role, CaseRef]]:
    """Lists the cases that have shown life, the most reliable first. Base answers where it can."""
    merit = Counter(dict.fromkeys(elsewhere, 0))  # Every case of one shard may be a hard one.
    roles: dict[CaseRef, Role] = {}
    for (turn, case), *_ in timeline.alive:
        merit[case] += 1
        if roles.get(case) != "base":
            roles[case] = turn.role
    for (_, case), *_ in timeline.lifeless:
        merit[case] -= 2
    # If nothing has, the whole first pass may have been an outage's, and any case will do.
    cases = sorted(roles or merit, key=lambda case: (roles.get(case) != "base", -merit[case], case[:2]))
    return [(roles.get(case, "head" if case in elsewhere else "base"), case) for case in cases]
