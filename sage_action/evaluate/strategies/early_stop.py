"""Asks head's cases one by one, until no unasked case could change the check."""

from collections import Counter, deque
from collections.abc import Collection, Mapping

from sage_action.cases.case import Case
from sage_action.errors import Exit
from sage_action.evaluate.strategies.asks import Ask, Turn
from sage_action.evaluate.strategies.trials import Trials
from sage_action.results import Role, Run
from sage_action.verdict.pairing import fold_side
from sage_action.verdict.standing import Standing


class EarlyStop:
    """Keeps `standing` up to date. It also pauses where fresh rounds alone could pass the edit."""

    def __init__(
        self,
        trials: Trials,
        turn: Turn,
        cases: Mapping[str, Case],
        standing: Standing,
        flipped: Collection[str],
    ) -> None:
        self._trials, self._turn, self._cases, self._standing = trials, turn, cases, standing
        self._open = {item.id: item for item in standing.items if item.head.state == "unknown"}
        self._urgent = deque(id for id, item in self._open.items() if item.must_pass)
        """Cases under `must_pass`, and those whose repeats have begun."""
        self._order = standing.method.order(
            [item for item in self._open.values() if not item.must_pass], flipped
        )
        self.wanted: Counter[Role] = Counter({"head": sum(len(self._missing(id)) for id in self._open)})

    @property
    def waits_on_rounds(self) -> bool:
        standing = self._standing
        return standing.has_rounds and standing.outlook("cleared") == Exit.PASSED and not standing.settled

    def next(self) -> Ask | None:
        """A case has one repeat in flight at a time, and no more once its majority is fixed."""
        if self._trials.is_down("head") or self._standing.settled or self.waits_on_rounds:
            return None
        while id := self._urgent.popleft() if self._urgent else self._order.next(self._standing.ledger):
            if missing := self._missing(id):
                return missing[0]
        return None

    def record(self, ask: Ask, run: Run) -> None:
        self._trials.add(ask, run)
        self.wanted["head"] -= 1
        head = fold_side(self._trials.run(self._turn, [self._cases[ask.case]]).trials)
        if head.state == "unknown":
            self._urgent.append(ask.case)
        else:
            self._standing.record(self._open[ask.case], head)
            self._order.record(ask.case, head.state)

    def _missing(self, id: str) -> list[Ask]:
        return self._trials.missing(self._turn, [self._cases[id]])
