"""Pairing: what each item did on both sides, counted."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

State = Literal["pass", "fail", "unknown"]
Outcome = Literal["win", "regression", "both_pass", "both_fail", "unknown"]

_OUTCOMES: dict[tuple[State, State], Outcome] = {
    ("fail", "pass"): "win",
    ("pass", "fail"): "regression",
    ("pass", "pass"): "both_pass",
    ("fail", "fail"): "both_fail",
}


def outcome(base: State, head: State) -> Outcome:
    return _OUTCOMES.get((base, head), "unknown")


def fold(passes: int, fails: int, unknown: int = 0) -> State:
    """One state for an item's repeats: a strict majority passes, and a tie fails."""
    total = passes + fails + unknown
    if 2 * passes > total:
        return "pass"
    return "fail" if total and 2 * (passes + unknown) <= total else "unknown"


class Tally(NamedTuple):
    """All that the rule needs of a ledger without unknowns."""

    wins: int
    regressions: int
    mastered: int


class Ledger(NamedTuple):
    """Items by their two states. The last five are named `<base>_<head>`."""

    wins: int = 0
    regressions: int = 0
    both_pass: int = 0
    both_fail: int = 0
    pass_unknown: int = 0
    fail_unknown: int = 0
    unknown_pass: int = 0
    unknown_fail: int = 0
    unknown_unknown: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[State, State]]) -> "Ledger":
        return cls(**{cell(*pair): n for pair, n in Counter(pairs).items()})

    @property
    def unknown(self) -> int:
        return sum(self) - self.wins - self.regressions - self.both_pass - self.both_fail

    @property
    def known(self) -> Tally:
        return Tally(self.wins, self.regressions, self.regressions + self.both_pass)

    @property
    def surely_mastered(self) -> int:
        return self.regressions + self.both_pass + self.pass_unknown

    @property
    def may_regress(self) -> int:
        return self.pass_unknown + self.unknown_fail + self.unknown_unknown

    @property
    def either_way(self) -> int:
        """Unknown items that could be a win or a pass on both sides."""
        return self.unknown_pass + self.unknown_unknown

    @property
    def worst(self) -> Tally:
        """Every unknown that can be a regression is one, and no other is mastered: worst for Δ, p and ρ at once."""
        unknown_base = self.unknown_fail + self.unknown_unknown
        regressions = self.regressions + self.may_regress
        return Tally(self.wins, regressions, self.surely_mastered + unknown_base)

    def hopeful(self, mastered: int = 0) -> Tally:
        """No unknown regresses, and all that can win do, but for `mastered` that pass on both sides instead."""
        wins = self.wins + self.fail_unknown + self.either_way - mastered
        return Tally(wins, self.regressions, self.surely_mastered + mastered)


def cell(base: State, head: State) -> str:
    """The ledger's field for a pair of states."""
    name = outcome(base, head)
    return {"win": "wins", "regression": "regressions", "unknown": f"{base}_{head}"}.get(name, name)
