"""How a command suite is asked. Its smallest unit is a whole run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sage_action.errors import Exit
from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Ask, Forget, Script, Suspect, Turn, pay_for, recall
from sage_action.report import Evidence, Side
from sage_action.results import SIDES, UNASKED, Role, Run, Trial
from sage_action.verdict.comparing import compare_runs
from sage_action.verdict.pairing import fold_side, join_repeats
from sage_action.verdict.standing import Standing


@dataclass(kw_only=True)
class ByRun(Asking):
    runs: dict[Ask, Run] = field(default_factory=dict)
    _replayed: set[Ask] = field(default_factory=set)
    _results: dict[Ask, Side] = field(default_factory=dict)
    """What each suspect did in each later turn."""

    def base_runs(self, runs: int) -> Script[list[Run]]:
        every = Turn("base", range(runs * self.repeats))
        yield from self.recall([every])
        yield from self._complete([every])
        return [self._joined(self.turn("base", number)) for number in range(runs)]

    def first_pass(self, share: slice | None) -> Script[list[Evidence]]:
        """A command cannot be split, so the first shard runs all of it."""
        if share and share.start:
            return []
        base, head = self.turn("base"), self.turn("head")
        yield from self.recall([base, head])
        base_first = self.stop_early or self.criteria.policy.must_pass
        yield from self._complete([base, head] if self.overlap and not base_first else [base])
        if base_first and self.missing([head]):
            found = self.without_head()  # This also catches a mistyped `must_pass` before head is paid for.
            if self.stop_early and Exit.BLOCKED in self._outlooks(found):
                return found
        yield from self._complete([head])
        found = self._paired()
        if self._replayed and Exit.UNDECIDED in self._outlooks(found):
            # The stored runs' errors leave the check open. Their other results stand.
            for turn in (base, head):
                if any(getattr(item, turn.role).state == "unknown" for each in found for item in each.items):
                    again = [ask for ask in _whole_runs(turn) if ask in self._replayed]
                    self._replayed.difference_update(again)
                    self.runs |= yield from pay_for(again)
            found = self._paired()
        return found

    def results(self, turn: Turn, suspects: Sequence[Suspect]) -> Script[dict[Suspect, Side]]:
        asks = {suspect: self.asks_for(turn, suspect)[0] for suspect in suspects}
        stored = yield from recall(ask for ask in asks.values() if ask not in self._results)
        self._results |= {ask: fold_side(run.trials) for ask, run in stored.items()}
        if wanted := [ask for ask in asks.values() if ask not in self._results]:
            together = wanted[0]._replace(suspects=tuple(ask.suspects[0] for ask in wanted))
            trials = (yield from pay_for([together]))[together].trials
            self._results |= {ask: fold_side([trial]) for ask, trial in zip(wanted, trials, strict=True)}
        return {suspect: self._results[ask] for suspect, ask in asks.items()}

    def asks_for(self, turn: Turn, suspect: Suspect) -> list[Ask]:
        trials = self.first_run(turn.role).trials
        provider = trials[0].provider
        # The sides may name their one provider differently.
        if provider != suspect.provider and all(trial.provider == provider for trial in trials):
            suspect = suspect._replace(provider=provider)
        return [
            Ask(turn.role, turn.repeats.start, "", turn.series, (suspect,), len(turn.repeats), turn.variant)
        ]

    def forget(self, asks: list[Ask]) -> Script[None]:
        for ask in asks:
            self._results.pop(ask, None)
        yield Forget(asks)

    def doubtful_sides(self, wins: Sequence[Suspect]) -> list[Role]:
        """Doubts the side that has the older run, unless all of them were made together."""
        base, head = (min(self.runs[ask].made for ask in _whole_runs(self.turn(role))) for role in SIDES)
        if base and base == head:
            return []
        return ["head"] if head < base else ["base"]

    def saved_by_stopping(self, role: Role) -> int:
        return len(self._joined(self.turn("base")).trials) if self.missing([self.turn(role)]) else 0

    def recall(self, turns: Sequence[Turn]) -> Script[None]:
        found = yield from recall(self.missing(turns))
        self.runs |= found
        self._replayed |= found.keys()

    def missing(self, turns: Sequence[Turn]) -> list[Ask]:
        asks = [ask for turn in turns for ask in _whole_runs(turn) if ask not in self.runs]
        return sorted(asks, key=lambda ask: ask.repeat)

    def first_run(self, role: Role) -> Run:
        return self.runs[_whole_runs(self.turn(role))[0]]

    def without_head(self) -> list[Evidence]:
        base, why = self._joined(self.turn("base")), UNASKED["stopped"]
        unasked = [
            Trial(trial.id, "error", trial.repeat, reason=why, provider=trial.provider, unasked="stopped")
            for trial in base.trials
        ]
        found = compare_runs(self.name, base, replace(base, trials=unasked), self.criteria, can_rerun=True)
        return [replace(each, stopped_early=True) for each in found]

    def _complete(self, turns: Sequence[Turn]) -> Script[None]:
        self.runs |= yield from pay_for(self.missing(turns))

    def _joined(self, turn: Turn) -> Run:
        return join_repeats([self.runs[ask] for ask in _whole_runs(turn)])

    def _paired(self) -> list[Evidence]:
        base, head = (self._joined(self.turn(role)) for role in SIDES)
        return compare_runs(self.name, base, head, self.criteria, can_rerun=True)

    def _outlooks(self, found: list[Evidence]) -> list[Exit]:
        return [Standing(each, self.criteria).outlook() for each in found]


def _whole_runs(turn: Turn) -> list[Ask]:
    return [Ask(turn.role, repeat, series=turn.series) for repeat in turn.repeats]
