"""How a case suite is asked."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from sage_action.cases.case import Case
from sage_action.evaluate.strategies.asks import Script, Suspect, recall
from sage_action.evaluate.strategies.early_stop import EarlyStop
from sage_action.evaluate.strategies.rounds import run_rounds
from sage_action.evaluate.strategies.trials import Sweep, Trials
from sage_action.report import Evidence, Item, Side
from sage_action.results import SIDES, Role, Run
from sage_action.verdict.comparing import require_usable
from sage_action.verdict.criteria import Criteria, Standing
from sage_action.verdict.pairing import by_id, fold_side, pair


@dataclass
class ByCase:
    name: str
    cases: list[Case]
    criteria: Criteria
    repeats: range
    added: list[Case] = field(default_factory=list)
    """Cases that run on both sides, but do not count."""
    stop_early: bool = False
    flipped: Collection[str] = ()
    """The cases that changed under earlier edits."""
    overlap: bool = True
    """Whether the two sides may run at once."""
    calls_left: Callable[[], float] = lambda: float("inf")
    judged: Collection[str] = ()
    """The cases that take a second call, to the judge."""
    trials: Trials = field(default_factory=Trials)

    def base_runs(self, runs: int) -> Script[list[Run]]:
        size = len(self.repeats)
        yield from self.ask(["base"], self.cases, range(runs * size))
        require_usable(self.trials.run("base", self.cases, range(runs * size)), "base")
        return [self.trials.run("base", self.cases, range(n * size, (n + 1) * size)) for n in range(runs)]

    def first_pass(self, share: slice | None) -> Script[list[Evidence]]:
        """Asks both sides. A shard asks only its `share` of the cases, and does not stop early."""
        cases, added = self.cases[share or slice(None)], self.added[share or slice(None)]
        if self.criteria.policy.must_pass:
            self.criteria.require_must_pass(self.items(self.cases))
        # A budget or an outage should not leave the cases under `must_pass` unknown.
        cases = sorted(cases, key=lambda case: not self.criteria.must_pass(case.id, case.tags))
        yield from self.recall(SIDES, cases + added, self.repeats)
        self.stop_early &= not share
        so_far: list[Item] = []
        notes: list[str] = []
        if self.stop_early:
            so_far, notes = yield from self._until_settled(cases)
            self._require_usable("head", share)
            yield from self._both_sides(added, share)
        else:
            yield from self._both_sides(cases + added, share)
        items = self.items(self.cases, cases)
        for item, earlier in zip(items, so_far, strict=False):
            item.rounds = earlier.rounds
        stopped = self.stop_early and any(
            "stopped" in (item.base.unasked, item.head.unasked) for item in items
        )
        evidence = Evidence(
            name=self.name,
            policy=self.criteria.policy,
            format="cases",
            notes=notes,
            items=items,
            new_cases=self.items(self.added, added),
            stopped_early=stopped,
        )
        return [evidence]

    def again(self, role: Role, round: int, suspects: list[Suspect]) -> Script[list[Side]]:
        size, ids = len(self.repeats), {suspect.id for suspect in suspects}
        cases, repeats = (
            [case for case in self.cases if case.id in ids],
            range(round * size, (round + 1) * size),
        )
        yield from self.ask([role], cases, repeats)
        trials = by_id(self.trials.run(role, cases, repeats).trials)
        return [fold_side(trials[suspect.id]) for suspect in suspects]

    def saved_by_stopping(self, role: Role) -> int:
        if not self.stop_early or self.trials.is_down(role):
            return 0
        return len(self.trials.missing(role, self.cases, self.repeats))

    def ask(self, roles: Sequence[Role], cases: list[Case], repeats: range) -> Script[None]:
        yield from self.recall(roles, cases, repeats)
        yield Sweep(self.trials, roles, cases, repeats)

    def recall(self, roles: Sequence[Role], cases: list[Case], repeats: range) -> Script[None]:
        found = yield from recall(ask for role in roles for ask in self.trials.missing(role, cases, repeats))
        for ask, run in found.items():
            self.trials.add(ask, run.trials[0])

    def items(self, cases: list[Case], own: list[Case] | None = None) -> list[Item]:
        """Pairs the cases' trials so far. A shard gives its `own` cases."""
        elsewhere = set() if own is None else {case.id for case in cases} - {case.id for case in own}
        base, head = (by_id(self.trials.run(role, cases, self.repeats, elsewhere).trials) for role in SIDES)
        return pair(base, head)[0]

    def _both_sides(self, cases: list[Case], share: slice | None) -> Script[None]:
        """Asks in pairs where the sides may overlap, and otherwise in the batches that the budget can pair."""
        if self.overlap:
            yield Sweep(self.trials, SIDES, cases, self.repeats)
        for batch in [cases] if self.overlap else self._batches(cases):
            for role in SIDES:
                yield Sweep(self.trials, [role], batch, self.repeats)
                if batch is cases:
                    self._require_usable(role, share)

    def _batches(self, cases: list[Case]) -> Iterator[list[Case]]:
        """Gives the next cases that the budget covers on both sides, and at last all of them."""
        rest = cases
        while True:
            costs = accumulate(self._cost(SIDES, [case]) for case in rest)
            affordable = sum(cost <= self.calls_left() for cost in costs)
            if affordable in (0, len(rest)):
                break
            yield rest[:affordable]
            rest = rest[affordable:]
        yield cases

    def _until_settled(self, cases: list[Case]) -> Script[tuple[list[Item], list[str]]]:
        """Asks base in full, unless the store settles the check, and then head for as long as it can matter."""
        standing, notes = Standing(self.items(self.cases), self.criteria), []
        if not standing.settled and self.trials.missing("base", cases, self.repeats):
            if self._cost(["base"], cases) < self.calls_left():
                yield Sweep(self.trials, ["base"], cases, self.repeats)
                self._require_usable("base", None)
            else:  # Base alone would use up the budget, and pair nothing.
                yield from self._both_sides(cases, None)
            standing = Standing(self.items(self.cases), self.criteria)
        stop = EarlyStop(self.trials, {case.id: case for case in cases}, self.repeats, standing, self.flipped)
        yield stop
        while stop.waits_on_rounds:
            notes += yield from run_rounds({"": standing}, self)
            yield stop
        return list(standing.items), notes

    def _cost(self, roles: Sequence[Role], cases: list[Case]) -> int:
        asks = (ask for role in roles for ask in self.trials.missing(role, cases, self.repeats))
        return sum(1 + (ask.case in self.judged) for ask in asks)

    def _require_usable(self, role: Role, share: slice | None) -> None:
        """A shard's few errors say little about the whole, unless it gave up."""
        known = any(self.trials.state(role, case.id, self.repeats) != "unknown" for case in self.cases)
        if not known and (share is None or self.trials.is_down(role)):
            require_usable(self.trials.run(role, self.cases, self.repeats), role)
