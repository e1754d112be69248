"""One search among some cases, for harm or for a fix: its suspects, and what their rounds show."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

from sage_action.gate.betting import Bet, Fate, least_odds
from sage_action.report import Purpose, Rerun
from sage_action.verdict.observations import Observations, Pair
from sage_action.verdict.roles import RIGHTS, Scope
from sage_action.verdict.screening import NOTHING, Screened, screen_for_fix, screen_for_harm
from sage_action.verdict.suspects import Suspect

_SUSPECTS_ELSEWHERE = 32
"""The most suspects that a shard allows for in each case of another shard."""


class Inquiry:
    """Suspects that share a level of significance. With k of them, each stake must reach k over that level."""

    def __init__(
        self,
        seen: Observations,
        cases: Sequence[Pair],
        level: Fraction,
        scope: Scope = "all",
        *,
        fix: bool = False,
    ) -> None:
        self.seen, self.cases, self.fix = seen, cases, fix
        self._level, self._scope = level, scope
        self.screening: Purpose = "fix_screen" if fix else "harm_screen"
        self.purpose: Purpose = "fix" if fix else "harm"

    @cached_property
    def screened(self) -> list[tuple[Pair, Screened]]:
        every = ((case, self._screen(case)) for case in self.cases)
        return [(case, found) for case, found in every if found is not NOTHING]

    @cached_property
    def suspects(self) -> list[Suspect]:
        goal = float(self._k / self._level)
        suspects = []
        for case, found in self.screened:
            for check in found.suspects:
                floor = least_odds(len(self.seen.cases), found.checks)
                tries = check.tries(found.base), check.tries(found.head)
                suspects.append(Suspect(case, check, self.fix, goal, floor, *tries, self.seen.can_rerun))
        return suspects

    @cached_property
    def bets(self) -> list[tuple[Suspect, Bet]]:
        return [(suspect, suspect.weigh(self.rounds_of(suspect))) for suspect in self.suspects]

    def rounds_of(self, suspect: Suspect) -> list[Rerun]:
        return self.seen.reruns_for(suspect.case.id, self.purpose if self.seen.can_rerun else "harm")

    def is_unanswered(self, suspect: Suspect, bet: Bet) -> bool:
        """Whether what the rounds confirmed is that head gives no answer. That is no proof of a wrong one."""
        is_confirmed = bet.fate == "stands" and not self.fix
        return is_confirmed and suspect.lacks_answers(self.rounds_of(suspect)[: bet.rounds])

    def fate(self, suspect: Suspect, bet: Bet) -> Fate:
        return "unknown" if self.is_unanswered(suspect, bet) else bet.fate

    @cached_property
    def fates(self) -> set[Fate]:
        return {self.fate(suspect, bet) for suspect, bet in self.bets}

    @property
    def is_open(self) -> bool:
        """Whether it has not ruled out every difference."""
        return self.unchecked > 0 or not self.fates <= {"cleared"}

    @property
    def unchecked(self) -> int:
        return sum(found.is_unchecked for _, found in self.screened)

    @property
    def unfinished(self) -> list[str]:
        return [case.id for case, found in self.screened if found.is_unfinished]

    @property
    def unanswered(self) -> list[str]:
        return list(dict.fromkeys(each.case.id for each, bet in self.bets if self.is_unanswered(each, bet)))

    @property
    def _k(self) -> int:
        """Given repeats also picked the suspects, so then every check counts."""
        if not self.seen.can_rerun:
            return sum(len(case.base.assertions or ()) or 1 for case in self.cases)
        elsewhere = sum(case.is_elsewhere for case in self.cases)
        return sum(len(found.suspects) for _, found in self.screened) + _SUSPECTS_ELSEWHERE * elsewhere

    def _screen(self, case: Pair) -> Screened:
        later, can_rerun = self.seen.reruns_for(case.id, self.screening), self.seen.can_rerun
        if self.fix:
            return screen_for_fix(case, later, shows_fix=RIGHTS[case.role].shows_fix, can_rerun=can_rerun)
        band = float(self.seen.policy.dead_band)
        return screen_for_harm(case, later, self._scope, can_rerun=can_rerun, band=band)
