"""The trials of a case suite so far, and the strategy that asks for all the missing ones."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence

from sage_action.cases.case import Case
from sage_action.evaluate.strategies.asks import Ask, Turn
from sage_action.gate.ledger import State, fold
from sage_action.results import SIDES, Role, Run, Trial, Unasked

_MOST_FAILURES = 6


def asks_of(turn: Turn, id: str) -> list[Ask]:
    return [Ask(turn.role, repeat, id, turn.series, variant=turn.variant) for repeat in turn.repeats]


class Trials:
    """Holds what each side has answered, and notices an outage."""

    def __init__(self) -> None:
        self._trials: dict[Ask, Trial] = {}
        self._answered: Counter[Role] = Counter()
        self._made: dict[Ask, float] = {}
        self.failures_in_a_row: Counter[Role] = Counter()

    def add(self, ask: Ask, run: Run) -> None:
        trial = self._trials[ask] = run.trials[0]
        if trial.graded:
            self._made[ask] = run.made
        if trial.graded or run.answered:
            self._answered[ask.role] += 1
            self.failures_in_a_row[ask.role] = 0
        elif not trial.unasked:
            self.failures_in_a_row[ask.role] += 1

    def drop(self, asks: Iterable[Ask]) -> None:
        for ask in asks:
            self._trials.pop(ask, None)

    def is_down(self, role: Role) -> bool:
        """Whether to stop asking a side: its calls keep failing, or the other's do and it has no result at all."""
        failures = self.failures_in_a_row
        unanswered = sum(failures[each] for each in SIDES if not self._answered[each])
        return max(failures[role], unanswered) >= _MOST_FAILURES

    def never_answered(self, role: Role) -> bool:
        return self.failures_in_a_row[role] > 0 and not self._answered[role]

    def missing(self, turn: Turn, cases: Iterable[Case]) -> list[Ask]:
        return [ask for case in cases for ask in asks_of(turn, case.id) if ask not in self._trials]

    def state(self, turn: Turn, id: str) -> State:
        statuses = [self._trials[ask].status for ask in asks_of(turn, id) if ask in self._trials]
        passes, fails = statuses.count("pass"), statuses.count("fail")
        return fold(passes, fails, len(turn.repeats) - passes - fails)

    def times(self, turn: Turn, id: str) -> list[float]:
        """Says when each of a case's graded repeats was made."""
        return [self._made[ask] for ask in asks_of(turn, id) if ask in self._made]

    def run(self, turn: Turn, cases: Iterable[Case], elsewhere: Collection[str] = ()) -> Run:
        """Gives every trial of the cases, asked or not. Other shards ask those that are `elsewhere`."""
        here: Unasked = "gave_up" if self.is_down(turn.role) else "stopped"
        trials: list[Trial] = []
        for case in cases:
            why: Unasked = "other_shard" if case.id in elsewhere else here
            found = {ask.repeat: self._trials.get(ask) for ask in asks_of(turn, case.id)}
            trials += filter(None, found.values())
            trials += (case.unasked(repeat, why) for repeat, trial in found.items() if trial is None)
        return Run(trials, "cases")


class Sweep:
    """Asks for every missing trial, with a case's sides next to each other."""

    def __init__(self, trials: Trials, turns: Sequence[Turn], cases: Sequence[Case]) -> None:
        self._trials = trials
        self._places = {case.id: place for place, case in enumerate(cases)}
        self._waiting = {turn.role: deque(trials.missing(turn, cases)) for turn in turns}
        self.wanted = Counter({role: len(asks) for role, asks in self._waiting.items()})

    def next(self) -> Ask | None:
        fronts = [asks[0] for role, asks in self._waiting.items() if asks and not self._trials.is_down(role)]
        if "base" in self._waiting and self._trials.never_answered("base"):
            # One side is enough to test for an outage.
            fronts = [ask for ask in fronts if ask.role == "base"]
        if not fronts:
            return None
        role = min(fronts, key=lambda ask: (self._places[ask.case], ask.repeat)).role
        # After failures, try the far end: a few bad cases in a row must not pass for an outage.
        if self._trials.failures_in_a_row[role] % 3 == 2:
            return self._waiting[role].pop()
        return self._waiting[role].popleft()

    def record(self, ask: Ask, run: Run) -> None:
        self._trials.add(ask, run)
