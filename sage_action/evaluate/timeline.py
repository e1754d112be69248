"""When each result was made, and so which failures one outage could explain.

An outage can look like wrong answers. But two runs that show no life cannot both be its doing, if some call
between them did show life.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from statistics import median_high, median_low
from typing import NamedTuple

from msgspec.structs import replace

from sage_action.evaluate.asks import CaseRef, CaseTurn
from sage_action.report import Side
from sage_action.results import Role


class Span(NamedTuple):
    """When a call began and ended. Either is 0 where that is not known."""

    began: float
    ended: float


class Timed(NamedTuple):
    asked: CaseTurn
    side: Side
    spans: Sequence[Span]
    """One for each repeat that was made."""

    @property
    def began(self) -> float:
        return min(span.began for span in self.spans)

    @property
    def ended(self) -> float:
        return max(span.ended for span in self.spans)


class Timeline:
    def __init__(self) -> None:
        self._runs: dict[tuple[Role, str, str], list[Timed]] = defaultdict(list)
        self.alive: list[Timed] = []
        self.lifeless: list[Timed] = []

    def add(self, results: Iterable[Timed]) -> None:
        for result in results:
            if result.spans and not result.side.unasked and not result.asked.turn.variant:
                self._of(result.asked.turn.role, result.asked.case).append(result)
                (self.alive if result.side.shows_life else self.lifeless).append(result)

    def assessed(self, results: Sequence[Timed]) -> list[Side]:
        """Gives the sides of a new batch. One without life is `doubted`, unless an earlier run bears it out."""
        began = min((each.began for each in results if each.spans and not each.side.shows_life), default=0)
        life = self.last_life(before=began)
        sides = []
        for result in results:
            side, asked = result.side, result.asked
            earlier = [each for each in self._of(asked.turn.role, asked.case) if each.ended <= life]
            is_sure = side.shows_life or any(_agree(each.side, side) for each in earlier)
            sides.append(side if is_sure else replace(side, doubted=True))
        return sides

    def last_life(self, before: float = inf) -> float:
        """Says when the latest call began that showed life."""
        return max((each.began for each in self.alive if each.began and each.ended <= before), default=-inf)

    def latest(self, role: Role, case: CaseRef) -> float:
        """Says when a side last ran a case."""
        return max((each.ended for each in self._of(role, case)), default=0)

    def is_older(self, head: Sequence[CaseTurn], base: Sequence[CaseTurn]) -> bool:
        """Whether all of head's results are from before all of base's. Each dates from its middle repeat."""
        ends = [median_low(span.ended for span in spans) for spans in self._spans(head)]
        starts = [median_high(span.began or span.ended for span in spans) for spans in self._spans(base)]
        return bool(ends and starts) and max(ends) < min(starts)

    def all_since(self, time: float) -> bool:
        return all(each.began >= time for each in (*self.alive, *self.lifeless))

    def _spans(self, wanted: Sequence[CaseTurn]) -> list[Sequence[Span]]:
        runs = (
            each for asked in wanted for each in self._of(asked.turn.role, asked.case) if each.asked == asked
        )
        return [each.spans for each in runs]

    def _of(self, role: Role, case: CaseRef) -> list[Timed]:
        return self._runs[role, case.provider, case.id]


def _agree(one: Side, other: Side) -> bool:
    """Whether two runs met the same checks."""
    return _met(one) == _met(other)


def _met(side: Side) -> tuple[bool, set[str]]:
    return side.state == "pass", {name for name, state in (side.assertions or {}).items() if state == "pass"}
