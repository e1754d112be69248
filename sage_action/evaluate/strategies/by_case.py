"""How a case suite is asked."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from math import inf
from statistics import median_high, median_low

from sage_action.cases.case import Case
from sage_action.errors import Exit
from sage_action.evaluate.strategies.asking import RECHECKS, Asking
from sage_action.evaluate.strategies.asks import Ask, Forget, Script, Suspect, Turn, recall
from sage_action.evaluate.strategies.early_stop import EarlyStop
from sage_action.evaluate.strategies.examining import examine
from sage_action.evaluate.strategies.trials import Sweep, Trials, asks_of
from sage_action.gate.anytime import position
from sage_action.report import Evidence, Item, Side
from sage_action.results import SIDES, Role, Run
from sage_action.verdict.comparing import require_usable
from sage_action.verdict.pairing import by_id, fold_side, pair
from sage_action.verdict.standing import Standing


@dataclass(kw_only=True)
class ByCase(Asking):
    cases: list[Case]
    added: list[Case] = field(default_factory=list)
    """Cases that run on both sides, but do not count."""
    open_cases: list[Case] = field(default_factory=list)
    """The suite's own cases, where `cases` are held out."""
    held_out: bool = False
    neighbour: bool = False
    edited: dict[str, Case] = field(default_factory=dict)
    """The pull request's form of each case that it edits, by the id of base's. It has an id of its own."""
    flipped: Collection[str] = ()
    """The cases that changed under earlier edits."""
    calls_left: Callable[[], float] = lambda: inf
    judged: Collection[str] = ()
    """The cases that take a second call, to the judge."""
    trials: Trials = field(default_factory=Trials)

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in (*self.cases, *self.added, *self.open_cases, *self.edited.values())}

    @property
    def first_cases(self) -> list[Case]:
        """The cases of a full first pass."""
        return self.cases + self.added + self.open_cases

    @property
    def both(self) -> list[Turn]:
        return [self.turn(role) for role in SIDES]

    def base_runs(self, runs: int) -> Script[list[Run]]:
        every = Turn("base", range(runs * self.repeats))
        yield from self.ask(every, self.cases)
        require_usable(self.trials.run(every, self.cases), "base")
        return [self.trials.run(self.turn("base", number), self.cases) for number in range(runs)]

    def first_pass(self, share: slice | None) -> Script[list[Evidence]]:
        """A shard does not stop early."""
        share_of = share or slice(None)
        cases, beside = self.cases[share_of], self.added[share_of] + self.open_cases[share_of]
        if self.criteria.policy.must_pass:
            self.criteria.require_must_pass(self.items(self.cases + self.open_cases))
        # A budget or an outage should not leave the cases under `must_pass` unknown.
        cases = sorted(cases, key=lambda case: not self.criteria.must_pass(case.id, case.tags))
        yield from self.recall(self.both, cases + beside)
        self.stop_early &= not share
        if self.stop_early:
            yield from self._until_settled(cases, beside)
            self._require_usable("head", share)
        yield from self._both_sides(beside if self.stop_early else cases + beside, share)
        return [self._evidence(cases + beside)]

    def is_unfinished(self, id: str) -> bool:
        return self.stop_early and bool(self.trials.missing(self.turn("head"), [self.by_id[id]]))

    def ask_edited(self, found: list[Evidence]) -> Script[None]:
        (evidence,) = found
        items = [item for item in evidence.items + evidence.open_cases if item.id in self.edited]
        regressed = [
            item
            for item in items
            if item.outcome == "regression" or any(not claim.fix for claim in item.claims)
        ]
        suspects = [Suspect("", self.edited[item.id].id, None) for item in regressed]
        heads = yield from self.again(self.turn("head"), suspects)
        for item, head in zip(regressed, heads.values(), strict=True):
            item.edited = head

    def results(self, turn: Turn, suspects: Sequence[Suspect]) -> Script[dict[Suspect, Side]]:
        cases = [self.by_id[suspect.id] for suspect in suspects]
        yield from self.ask(turn, cases)
        trials = by_id(self.trials.run(turn, cases).trials)
        return {suspect: fold_side(trials[suspect.id]) for suspect in suspects}

    def asks_for(self, turn: Turn, suspect: Suspect) -> list[Ask]:
        return asks_of(turn, suspect.id)

    def forget(self, asks: list[Ask]) -> Script[None]:
        self.trials.drop(asks)
        yield Forget(asks)

    def doubtful_sides(self, wins: Sequence[Suspect]) -> list[Role]:
        """Always doubts base. It doubts head too if every win's pass is older than every win's failure."""
        base, head = ([self.trials.times(turn, win.id) for win in wins] for turn in self.both)
        # A majority decides a case, so it dates from its middle repeat.
        is_older = max(map(median_low, head)) < min(map(median_high, base))
        return ["head", "base"] if is_older else ["base"]

    def saved_by_stopping(self, role: Role) -> int:
        if not self.stop_early or self.trials.is_down(role):
            return 0
        return len(self.trials.missing(self.turn(role), self.cases))

    def ask(self, turn: Turn, cases: list[Case]) -> Script[None]:
        yield from self.recall([turn], cases)
        yield Sweep(self.trials, [turn], cases)

    def recall(self, turns: Sequence[Turn], cases: list[Case]) -> Script[None]:
        found = yield from recall(ask for turn in turns for ask in self.trials.missing(turn, cases))
        for ask, run in found.items():
            self.trials.add(ask, run)

    def items(self, cases: list[Case], own: list[Case] | None = None) -> list[Item]:
        """Pairs the cases' trials so far. A shard gives its `own` cases."""
        elsewhere = set() if own is None else {case.id for case in cases} - {case.id for case in own}
        base, head = (by_id(self.trials.run(turn, cases, elsewhere).trials) for turn in self.both)
        return pair(base, head)[0]

    def _evidence(self, own: list[Case] | None = None) -> Evidence:
        items = self.items(self.cases, own)
        return Evidence(
            name=self.name,
            policy=self.criteria.policy,
            format="cases",
            items=items,
            new_cases=self.items(self.added, own),
            held_out=self.held_out,
            neighbour=self.neighbour,
            open_cases=self.items(self.open_cases, own),
            stopped_early=any("stopped" in (item.base.unasked, item.head.unasked) for item in items),
        )

    def _both_sides(self, cases: list[Case], share: slice | None) -> Script[None]:
        """Asks in pairs where the sides may overlap, and otherwise in the batches that the budget can pair."""
        if self.overlap:
            yield Sweep(self.trials, self.both, cases)
        for batch in [cases] if self.overlap else self._batches(cases):
            for turn in self.both:
                yield Sweep(self.trials, [turn], batch)
                if batch is cases:
                    self._require_usable(turn.role, share)

    def _batches(self, cases: list[Case]) -> Iterator[list[Case]]:
        """Gives the next cases that the budget covers on both sides, and at last all of them."""
        rest = cases
        while True:
            costs = accumulate(self._cost(self.both, [case]) for case in rest)
            affordable = sum(cost <= self.calls_left() for cost in costs)
            if affordable in (0, len(rest)):
                break
            yield rest[:affordable]
            rest = rest[affordable:]
        yield cases

    def _until_settled(self, cases: list[Case], beside: list[Case]) -> Script[None]:
        """Asks base in full, unless the store settles the check, and then head for as long as it can matter."""
        standing, base = Standing(self._evidence(), self.criteria), self.turn("base")
        if not standing.settled and self.trials.missing(base, cases):
            if self._cost([base], cases) < self.calls_left():
                yield Sweep(self.trials, [base], cases)
                self._require_usable("base", None)
            else:  # Base alone would use up the budget, and pair nothing.
                yield from self._both_sides(cases, None)
            standing = Standing(self._evidence(), self.criteria)
        if beside and standing.has_rounds and not standing.settled:  # These cases can change the check.
            for turn in self.both:
                yield Sweep(self.trials, [turn], beside)
            standing = Standing(self._evidence(), self.criteria)
        stop = EarlyStop(self.trials, self.turn("head"), self.by_id, standing, self.flipped)
        yield stop
        while stop.waits_on_rounds:
            yield from examine({"": standing}, self)
            yield stop
        if standing.verdict("unknown") == "commit" and standing.outlook() == Exit.PASSED:
            yield from self._find_first_wins(standing.items)

    def _find_first_wins(self, items: Sequence[Item]) -> Script[None]:
        """Asks head until it is known which wins a full run would recheck."""
        wins, head = 0, self.turn("head")
        for item in sorted(items, key=lambda item: position(item.id)):
            if wins == RECHECKS:
                return
            if item.base.state == "fail":
                if item.head.state == "unknown":
                    yield Sweep(self.trials, [head], [self.by_id[item.id]])
                wins += self.trials.state(head, item.id) == "pass"

    def _cost(self, turns: Sequence[Turn], cases: list[Case]) -> int:
        asks = (ask for turn in turns for ask in self.trials.missing(turn, cases))
        return sum(1 + (ask.case in self.judged) for ask in asks)

    def _require_usable(self, role: Role, share: slice | None) -> None:
        """A shard's few errors say little about the whole, unless it gave up."""
        turn = self.turn(role)
        known = any(self.trials.state(turn, case.id) != "unknown" for case in self.cases)
        if not known and (share is None or self.trials.is_down(role)):
            require_usable(self.trials.run(turn, self.cases), role)
