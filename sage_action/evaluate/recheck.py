"""Tests whether the failures that a gain rests on can be trusted.

No key of the store sees everything. If one side ran in an outage or under another model, ordinary passes look like
wins, and regressions look like cases that fail on both sides.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sage_action.evaluate.asks import CaseTurn, Script
from sage_action.evaluate.examine import ref_of
from sage_action.evaluate.life import await_life
from sage_action.evaluate.suite import Suite
from sage_action.gate.anytime import position
from sage_action.gate.ledger import Outcome
from sage_action.report import Side
from sage_action.results import Role
from sage_action.verdict.observations import Observations, Pair
from sage_action.verdict.scores import outcome_by_score
from sage_action.verdict.standing import Standing

MOST_RECHECKED = 3
"""The cases of each group that are asked again: the first, in the order of their ids' hashes."""


class Gain(NamedTuple):
    """The cases on which one provider's check would pass."""

    seen: Observations
    wins: list[Pair]
    failures: list[Pair]
    """The cases that base failed, and that head is not known to pass."""
    outcome: Callable[[Side, Side], Outcome]


class Rechecked(NamedTuple):
    is_stale: bool = False
    lost: Side | None = None
    """The missing result that left it open, if one did."""


def gains_in(found: Sequence[Observations]) -> list[Gain]:
    """Gives nothing where the check fails anyway. A shard cannot tell, and gives all its own cases."""
    gains = []
    for standing in map(Standing, found):
        if not (standing.seen.is_shard or standing.check.passes):
            return []
        if standing.seen.is_shard or standing.has_gain:
            gains.append(_gain(standing))
    return gains


def doubtful_sides(suite: Suite, gains: Sequence[Gain]) -> list[Role]:
    """Base is always doubted. Head comes first if its wins are the older results, or could be an outage's."""
    wins = [(ref_of(gain.seen, case), case) for gain in gains for case in gain.wins]
    head, base = ([CaseTurn(suite.turn(role), ref) for ref, _ in wins] for role in ("head", "base"))
    is_lifeless = 2 * sum(case.head.shows_life for _, case in wins) < len(wins)
    return ["head", "base"] if is_lifeless or suite.timeline.is_older(head, base) else ["base"]


def recheck(suite: Suite, gains: Sequence[Gain], role: Role) -> Script[Rechecked]:
    """Asks one side again for a few cases of each group. It is stale if most of either group now come out otherwise."""
    groups = [(gain, _first(gain.wins), True) for gain in gains]
    if role == "base":
        groups += [(gain, _first(gain.failures), False) for gain in gains]
    cases = {ref_of(gain.seen, case): case for gain, group, _ in groups for case in group}
    lost = yield from await_life(
        suite, [(role, ref) for ref, case in cases.items() if not case.on(role).shows_life]
    )
    if lost:
        return Rechecked(lost=lost)
    turn = suite.turn(role, 0, "recheck", once=True)
    fresh = dict(zip(cases, (yield from suite.run([CaseTurn(turn, ref) for ref in cases])), strict=True))
    for gain, group, are_wins in groups:
        sides = [fresh[ref_of(gain.seen, case)] for case in group]
        held = [
            _still_wins(gain, case, role, side) if are_wins else _still_fails(case, side)
            for case, side in zip(group, sides, strict=True)
        ]
        if 2 * held.count(False) > len(group):
            return Rechecked(is_stale=True)
        if 2 * held.count(True) < len(group) or any(side.unasked for side in sides):
            lost = sides[held.index(None)]
    return Rechecked(lost=lost)


def _gain(standing: Standing) -> Gain:
    outcome: Callable[[Side, Side], Outcome] = standing.method.outcome
    if standing.verdict != "commit" and standing.policy.seeks_harm:
        outcome = partial(outcome_by_score, policy=standing.policy)
    wins, failures = [], []
    for case in standing.counted:
        if outcome(case.base, case.head) == "win":
            wins.append(case)
        elif case.base.state == "fail" and case.head.state != "pass":
            failures.append(case)
    return Gain(standing.seen, wins, failures, outcome)


def _first(cases: list[Pair]) -> list[Pair]:
    return sorted(cases, key=lambda case: position(case.id))[:MOST_RECHECKED]


def _still_wins(gain: Gain, case: Pair, role: Role, again: Side) -> bool | None:
    outcome = gain.outcome(again, case.head) if role == "base" else gain.outcome(case.base, again)
    return None if outcome == "unknown" else outcome == "win"


def _still_fails(case: Pair, again: Side) -> bool | None:
    if again.state == "unknown":
        return None
    return again.state == "fail" and (case.base.shows_life or not again.shows_life)
