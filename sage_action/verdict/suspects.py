"""The stopping rules that read a case's fresh rounds: for harm, for a fix, and for `confirm_regressions`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sage_action.gate.betting import Bet, Round, Tries, settle, settle_given
from sage_action.report import Rerun, Side
from sage_action.verdict.methods import Method
from sage_action.verdict.observations import Pair
from sage_action.verdict.screening import Expectation

_MOST_DOUBLE_FAILS = 6


class StoppingRule(Protocol):
    def is_met(self, side: Side) -> bool:
        """Whether the worse side did so well that the better one need not be asked."""

    def weigh(self, reruns: Sequence[Rerun]) -> Bet:
        """Says what the rounds so far amount to."""


@dataclass(frozen=True)
class Suspect:
    """A check that the edit may have broken, or with `fix` repaired."""

    case: Pair
    check: Expectation
    fix: bool
    goal: float
    floor: float
    on_base: Tries
    on_head: Tries
    """How often each side met the check before the rounds."""
    can_rerun: bool

    def is_met(self, side: Side) -> bool:
        """An error never makes a fix, so there it ends the round."""
        return self.check.is_met(side) or (self.fix and side.state == "unknown")

    def weigh(self, reruns: Sequence[Rerun]) -> Bet:
        """A round that could not be asked leaves the suspect unknown, unless an earlier one settled it."""
        made = _made(reruns)
        rounds = list(map(self._round, made))
        if not self.can_rerun:
            return settle_given(rounds, self.goal)
        better, worse = (self.on_head, self.on_base) if self.fix else (self.on_base, self.on_head)
        bet = settle(rounds, self.goal, better, worse, self.floor)
        if bet.fate == "pending" and len(made) < len(reruns):
            return bet._replace(fate="unknown")
        if self.fix and bet.fate == "cleared" and self.lacks_answers(made[: bet.rounds]):
            return bet._replace(fate="unknown")
        return bet

    def lacks_answers(self, reruns: Sequence[Rerun]) -> bool:
        """Whether missing answers, rather than wrong ones, decided at least half of the rounds."""
        missing = 0
        for rerun in reruns:
            sides = (rerun.base, rerun.head) if self.fix else (rerun.head,)
            missing += any(side and self.check.state(side) == "unknown" for side in sides)
        return 2 * missing >= len(reruns)

    def _round(self, rerun: Rerun) -> Round:
        better, worse = (rerun.head, rerun.base) if self.fix else (rerun.base, rerun.head)
        assert worse
        if self.check.is_met(worse):
            return Round(True, self.check.is_met(better) if better else None, worse.doubted)
        if better is None or (self.fix and self.check.state(worse) == "unknown"):
            return Round(False, None, worse.doubted)
        return Round(False, self.check.is_met(better), better.doubted)


@dataclass(frozen=True)
class Recurrence:
    """Whether a regression counts toward ρ. It takes the first round that head passes, or that tells the sides apart."""

    method: Method

    def is_met(self, side: Side) -> bool:
        return self.method.outcome(Side("pass", 1, 1), side) != "regression"

    def weigh(self, reruns: Sequence[Rerun]) -> Bet:
        needs_life = False
        for number, rerun in enumerate(reruns, 1):
            base, head = rerun.base or Side("pass", 1, 1), rerun.head
            outcome = self.method.outcome(base, head) if head else "unknown"
            if head is None or outcome == "unknown":
                return Bet("unknown", number)
            if outcome == "regression":
                return Bet("stands", number)
            both_fail = self._is_nothing(base) and self._is_nothing(head)
            if both_fail and number < _MOST_DOUBLE_FAILS:
                continue
            if not (base if both_fail else head).doubted:
                return Bet("cleared", number)
            if number == 2 * _MOST_DOUBLE_FAILS:
                return Bet("unknown", number)
            needs_life = True
        return Bet("pending", len(reruns), needs_life=needs_life)

    def _is_nothing(self, side: Side) -> bool:
        return self.method.outcome(Side("fail", 0, 1), side) != "win"


def _made(reruns: Sequence[Rerun]) -> Sequence[Rerun]:
    for number, rerun in enumerate(reruns):
        if any(side and side.unasked for side in (rerun.base, rerun.head)):
            return reruns[:number]
    return reruns
