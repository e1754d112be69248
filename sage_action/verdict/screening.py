"""Which checks of a case may differ between the sides, and which side must run again before that is known.

A *check* is an assertion, or a case that has none. For harm base is the *better* side and head the *worse*.
For a fix they are swapped.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sage_action.gate.betting import Tries
from sage_action.gate.ledger import State
from sage_action.report import Rerun, Side
from sage_action.results import Role
from sage_action.verdict.observations import Pair
from sage_action.verdict.roles import Scope
from sage_action.verdict.scores import score_of

_LARGE_FALL = 0.25
"""One case's score must fall this far to make a suspect. Smaller falls count only together, as net harm."""
_MOST_TRIES = 4
"""The later runs of one side after which a case that is still in doubt stays so."""


class Expectation(NamedTuple):
    """One check: an assertion, a score to exceed, or with neither the whole case."""

    assertion: str | None = None
    bar: float | None = None

    def state(self, side: Side) -> State:
        if self.bar is None:
            return side.state_of(self.assertion)
        score = side.mean
        if score is None:
            return "unknown"
        return "pass" if score > self.bar else "fail"

    def is_met(self, side: Side) -> bool:
        return self.state(side) == "pass"

    def tries(self, runs: Sequence[Side]) -> Tries:
        return Tries(sum(map(self.is_met, runs)), len(runs))


WHOLE = Expectation()


class Screened(NamedTuple):
    suspects: Sequence[Expectation] = ()
    wanted: Role | None = None
    """The side that must run again."""
    is_unchecked: bool = False
    """A suspect may be hidden, since a run is still wanted or could not be had."""
    is_unfinished: bool = False
    """Base gave no answer either."""
    base: Sequence[Side] = ()
    head: Sequence[Side] = ()
    """The runs that were made."""

    @property
    def checks(self) -> int:
        return len(_assertions(self.base, self.head)) or 1


NOTHING = Screened()


def screen_for_harm(
    case: Pair, later: Sequence[Rerun], scope: Scope, *, can_rerun: bool, band: float
) -> Screened:
    """A suspect is a check that base has met and head has not. Giving no answer is not meeting it."""
    if scope == "nothing" or (_meets_all(case.head) and case.head.shows_life):
        return NOTHING
    if case.is_elsewhere or case.head.unasked:
        return Screened(is_unchecked=True)
    base, head = _runs(case, later, "base"), _runs(case, later, "head")
    assertions = _assertions(base, head)
    failed = [each for each in assertions if not all(map(each.is_met, head))]
    fails_whole = not all(map(WHOLE.is_met, head))
    suspects = [each for each in failed if any(map(each.is_met, base))]
    passed_whole = any(map(WHOLE.is_met, base))
    never_whole = fails_whole and not passed_whole
    never_met = len(suspects) < len(failed) or (never_whole and not failed)
    if fails_whole and passed_whole and not suspects:
        suspects = [WHOLE]
    if not suspects and not assertions:
        suspects = _fallen_score(base, head, band)
    if scope == "regressed":
        suspects = suspects if fails_whole and passed_whole else []
        never_met = never_whole
    found = Screened(suspects, base=base, head=head)
    if not can_rerun:
        return _as_given(case, found)

    gets_one_try = scope == "all" and len(base) == 1
    if (never_met and gets_one_try) or ((never_met or never_whole) and not _is_trusted(base)):
        return _wanting(found, "base", later)
    if _meets_some(case.head) and not _is_trusted(head):
        return _wanting(found, "head", later)
    return found._replace(is_unfinished=never_met and all(side.state == "unknown" for side in base))


def screen_for_fix(case: Pair, later: Sequence[Rerun], *, shows_fix: bool, can_rerun: bool) -> Screened:
    """A suspect is a check that head has met and base has failed. An error never makes one."""
    if case.is_elsewhere:
        return Screened(is_unchecked=True)
    base, head = _runs(case, later, "base"), _runs(case, later, "head")
    if shows_fix:
        return Screened([WHOLE], base=[Side("fail")], head=[Side("pass")])
    if _meets_all(case.base) and case.base.shows_life:
        return NOTHING
    if case.base.unasked or case.head.unasked:
        return Screened(is_unchecked=True)
    failed = [each for each in _assertions(base, head) if _has_failed(each, base)]
    suspects = [each for each in failed if any(map(each.is_met, head))]
    fails_whole = _has_failed(WHOLE, base)
    if fails_whole and not suspects and any(map(WHOLE.is_met, head)):
        suspects = [WHOLE]
    found = Screened(suspects, base=base, head=head)
    if not can_rerun:
        is_open = "unknown" in (case.base.state, case.head.state) and _may_win(case)
        return found._replace(is_unchecked=is_open and not suspects)

    if (failed or fails_whole) and not _is_trusted(head):
        return _wanting(found, "head", later)
    if (_meets_some(case.base) or case.base.state == "unknown") and not _is_trusted(base):
        return _wanting(found, "base", later)
    return found


def has_room_to_fix(base: Side) -> bool:
    return not (_meets_all(base) and base.shows_life)


def _as_given(case: Pair, found: Screened) -> Screened:
    """Nothing can be asked again, so a missing result makes no suspect. It leaves the case unchecked."""
    suspects = [each for each in found.suspects if each.state(case.head) == "fail"]
    checks = [WHOLE, *_assertions(found.base, found.head)]
    states = [(each.state(case.base), each.state(case.head)) for each in checks]
    is_open = any("unknown" in pair and pair[0] != "fail" and pair[1] != "pass" for pair in states)
    return found._replace(suspects=suspects, is_unchecked=is_open)


def _wanting(found: Screened, role: Role, later: Sequence[Rerun]) -> Screened:
    tries = [side for rerun in later if (side := rerun.on(role))]
    is_lost = len(tries) >= _MOST_TRIES or any(side.unasked for side in tries)
    return found._replace(wanted=None if is_lost else role, is_unchecked=True)


def _runs(case: Pair, later: Sequence[Rerun], role: Role) -> list[Side]:
    again = (rerun.on(role) for rerun in later)
    return [case.on(role), *(side for side in again if side and not side.unasked)]


def _assertions(base: Sequence[Side], head: Sequence[Side]) -> list[Expectation]:
    """Gives the assertions that can be set beside themselves. A case's only assertion is the case."""
    on_base, on_head = _names(base), _names(head)
    if not on_head and any(side.state == "unknown" for side in head):
        on_head = on_base
    names = [name for name in on_base if name in on_head] if on_base else list(on_head)
    return [Expectation(name) for name in names] if len(on_base or on_head) > 1 else []


def _names(runs: Sequence[Side]) -> dict[str, None]:
    return dict.fromkeys(name for side in runs for name in side.assertions or ())


def _fallen_score(base: Sequence[Side], head: Sequence[Side], band: float) -> list[Expectation]:
    """Puts the bar halfway between the sides' scores. It is fixed before the rounds, so the bet stays fair."""
    if not any(side.has_own_score for side in (*base, *head)):
        return []
    before = max(score_of(side) or 0 for side in base)
    after = min(score_of(side) or 0 for side in head)
    has_fallen = round(before - after, 9) >= _LARGE_FALL and before - after > band
    return [Expectation(bar=(before + after) / 2)] if has_fallen else []


def _is_trusted(runs: Sequence[Side]) -> bool:
    """Whether one of the runs cannot be an outage's."""
    first, *later = runs
    return first.shows_life or any(not side.doubted for side in later)


def _has_failed(check: Expectation, runs: Sequence[Side]) -> bool:
    return any(check.state(side) == "fail" for side in runs)


def _may_win(case: Pair) -> bool:
    return case.base.state != "pass" and case.head.state != "fail"


def _meets_all(side: Side) -> bool:
    return side.state == "pass" and score_of(side) == 1 and set((side.assertions or {}).values()) <= {"pass"}


def _meets_some(side: Side) -> bool:
    return side.state == "pass" or "pass" in (side.assertions or {}).values()
