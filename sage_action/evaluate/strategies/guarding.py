"""Finds a case that guards a section, and screens drafts. Only fresh runs can make a case a guard."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from sage_action.evaluate.strategies.asks import Script
from sage_action.evaluate.strategies.probing import MOST_RUNS_TO_CONFIRM, Probe, Prober
from sage_action.outputs import DraftKind
from sage_action.report import Side

_LEVEL = Fraction(1, 20)
_TRIES = 3
"""The cases that get a bet for one section. They share the level."""
_FAILS_FOR_HEADROOM = 3
_PASSES_TO_GO_ON = 2
_TOO_FLAKY = Side("unknown", reason="Several cases failed without it, but none did so reliably.")


def most_runs_to_check(cases: int) -> int:
    """Bounds the runs for one section."""
    return cases + min(cases, _TRIES) * MOST_RUNS_TO_CONFIRM


def most_turns_to_check() -> int:
    """Bounds the runs of a command for one section, since it takes all the cases at once."""
    return 1 + _TRIES * MOST_RUNS_TO_CONFIRM


def most_runs_to_screen(contrasts: int) -> int:
    """Bounds the runs for one draft."""
    return _PASSES_TO_GO_ON + 1 + contrasts + MOST_RUNS_TO_CONFIRM


def find_guard(
    prober: Prober, whole: str, without: str, probes: Sequence[Probe], batch: int
) -> Script[Probe | Side | None]:
    """Gives the first case that is confirmed to need the section, or else any result that leaves that open."""
    tries, lost = 0, None
    for start in range(0, len(probes), batch):
        some = probes[start : start + batch]
        for probe, side in zip(some, (yield from prober.run(without, some)), strict=True):
            if side.state == "unknown":
                lost = lost or side
            elif side.state == "fail":
                if (tries := tries + 1) > _TRIES:
                    return lost or _TOO_FLAKY
                difference = (yield from prober.confirm(whole, without, [probe], _TRIES / _LEVEL))[probe]
                if difference.confirmed:
                    return probe
                lost = lost or difference.lost
    return lost


class Finding(NamedTuple):
    kind: DraftKind | None
    """None where a run got no result."""
    side: Side | None = None
    """That run, or for headroom a failed one."""
    variant: str | None = None
    """The variant on which a guard fails, or on which an idle case passes."""


class Screening:
    """Sorts drafts. `whole` and `empty` name the skill and no skill."""

    def __init__(self, prober: Prober, whole: str, empty: str) -> None:
        self._prober, self._whole, self._empty = prober, whole, empty
        self.found: dict[Probe, Finding] = {}

    def with_skill(self, probes: Sequence[Probe]) -> Script[None]:
        """Settles the drafts that do not pass every time."""
        first: dict[Probe, Side] = {}
        for number in range(_FAILS_FOR_HEADROOM):
            open_ = [probe for probe in probes if probe not in self.found]
            if number >= _PASSES_TO_GO_ON:
                open_ = [probe for probe in open_ if first[probe].state == "fail"]
            for probe, side in zip(open_, (yield from self._prober.run(self._whole, open_)), strict=True):
                if side.state == "unknown":
                    self.found[probe] = Finding(None, side)
                elif first.setdefault(probe, side).state != side.state:
                    self.found[probe] = Finding("flaky")
        for probe, side in first.items():
            if side.state == "fail":
                self.found.setdefault(probe, Finding("headroom", side))

    def without_skill(self, probes: Sequence[Probe]) -> Script[None]:
        """Settles the drafts that need no skill."""
        open_ = [probe for probe in probes if probe not in self.found]
        for probe, side in zip(open_, (yield from self._prober.run(self._empty, open_)), strict=True):
            if side.state == "pass":
                self.found[probe] = Finding("idle", variant=self._empty)
            elif side.state == "unknown":
                self.found[probe] = Finding(None, side)

    def against(self, probe: Probe, contrasts: Sequence[str]) -> Script[Finding]:
        """Bets once, on the first of the variants that fails the draft."""
        if probe in self.found:
            return self.found[probe]
        lost = None
        for variant in contrasts:
            (side,) = yield from self._prober.run(variant, [probe])
            if side.state == "unknown":
                lost = lost or side
            elif side.state == "fail":
                differences = yield from self._prober.confirm(self._whole, variant, [probe], 1 / _LEVEL)
                difference = differences[probe]
                if difference.lost:
                    return Finding(None, difference.lost)
                return Finding("guard", variant=variant) if difference.confirmed else Finding("flaky")
        return Finding(None, lost) if lost else Finding("idle")
