"""Runs cases on variants of a skill other than base and head, and confirms that two variants differ on them."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Script, Suspect
from sage_action.gate.betting import MOST_ROUNDS, Rounds, bet
from sage_action.gate.ledger import State
from sage_action.report import Side

MOST_RUNS_TO_CONFIRM = 2 * MOST_ROUNDS
_FIRST_ROUND = 1000
"""A model may be seeded by the repeat, so these runs share no number with the gate's own."""


def whole_case(side: Side) -> State:
    return side.state


class Probe(NamedTuple):
    """A case, and how to read its result."""

    suspect: Suspect
    read: Callable[[Side], State] = whole_case


class Difference(NamedTuple):
    confirmed: bool
    rounds: Rounds
    lost: Side | None = None
    """The missing result that ended the rounds, if one did."""


class Prober:
    """Numbers each run, so that none is used twice, and a repeated search finds its runs in the store."""

    def __init__(self, asking: Asking) -> None:
        self._asking = asking
        self._made: Counter[tuple[str, Suspect]] = Counter()

    def run(self, variant: str, probes: Sequence[Probe]) -> Script[list[Side]]:
        """Runs each case once more on a variant, by the name that `Suite.add_variant` gave it."""
        suspects = list(dict.fromkeys(probe.suspect for probe in probes))
        number = max((self._made[variant, suspect] for suspect in suspects), default=0)
        for suspect in suspects:
            self._made[variant, suspect] = number + 1
        turn = self._asking.turn("head", _FIRST_ROUND + number, once=True)._replace(variant=variant)
        sides = yield from self._asking.again(turn, suspects)
        return [sides[probe.suspect] for probe in probes]

    def confirm(
        self, better: str, worse: str, probes: Sequence[Probe], goal: Fraction
    ) -> Script[dict[Probe, Difference]]:
        """Bets that each case passes on `better` and fails on `worse`. A false claim wins once in `goal` at most."""
        rounds: dict[Probe, Rounds] = dict.fromkeys(probes, ())
        found: dict[Probe, Difference] = {}
        while open_ := [probe for probe in probes if probe not in found]:
            firsts = yield from self.run(better, open_)
            seconds = yield from self.run(worse, open_)
            for probe, first, second in zip(open_, firsts, seconds, strict=True):
                rounds[probe] += ((probe.read(first), probe.read(second)),)
                status = bet(rounds[probe], goal, cautious=False)
                if status == "unknown":
                    lost = first if probe.read(first) == "unknown" else second
                    found[probe] = Difference(False, rounds[probe], lost)
                elif status != "pending":
                    found[probe] = Difference(status == "stands", rounds[probe])
        return found
