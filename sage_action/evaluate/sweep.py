"""Makes a case suite's asks, and gives up on a side whose calls keep failing."""

from collections import Counter, deque
from collections.abc import Sequence

from sage_action.evaluate.asks import Ask
from sage_action.results import SIDES, Role, Run

_MOST_FAILURES = 6


class Failures:
    """Counts the calls that fail in a row."""

    def __init__(self) -> None:
        self._answered: Counter[Role] = Counter()
        self.in_a_row: Counter[Role] = Counter()

    def record(self, role: Role, run: Run) -> None:
        if run.trials[0].graded or run.answered:
            self._answered[role] += 1
            self.in_a_row[role] = 0
        elif not run.trials[0].unasked:
            self.in_a_row[role] += 1

    def is_down(self, role: Role) -> bool:
        """Whether to stop asking a side: its calls keep failing, or the other's do and it has no result at all."""
        unanswered = sum(self.in_a_row[each] for each in SIDES if not self._answered[each])
        return max(self.in_a_row[role], unanswered) >= _MOST_FAILURES

    def never_answered(self, role: Role) -> bool:
        return self.in_a_row[role] > 0 and not self._answered[role]


class Sweep:
    """Makes the asks in their order, and puts each result in `runs`."""

    def __init__(self, asks: Sequence[Ask], runs: dict[Ask, Run], failures: Failures) -> None:
        self._runs, self._failures = runs, failures
        self._places = {ask: place for place, ask in enumerate(asks)}
        self._waiting = {role: deque(ask for ask in asks if ask.role == role) for role in SIDES}
        self.wanted = Counter(ask.role for ask in asks)
        self._has_base = "base" in self.wanted

    def next(self) -> Ask | None:
        roles = [role for role in SIDES if self._waiting[role] and not self._failures.is_down(role)]
        if self._has_base and self._failures.never_answered("base"):
            # One side is enough to test for an outage.
            roles = [role for role in roles if role == "base"]
        if not roles:
            return None
        role = min(roles, key=lambda role: self._places[self._waiting[role][0]])
        # After failures, try the far end: a few bad cases in a row must not pass for an outage.
        if self._failures.in_a_row[role] % 3 == 2:
            return self._waiting[role].pop()
        return self._waiting[role].popleft()

    def record(self, ask: Ask, run: Run) -> None:
        self._runs[ask] = run
        self._failures.record(ask.role, run)
