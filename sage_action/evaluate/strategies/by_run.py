"""How a command suite is asked. Its smallest unit is a whole run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from sage_action.errors import Exit
from sage_action.evaluate.strategies.asks import Ask, Script, Suspect, pay_for, recall
from sage_action.report import Evidence, Side
from sage_action.results import SIDES, UNASKED, Role, Run, Trial
from sage_action.verdict.comparing import compare_runs
from sage_action.verdict.criteria import Criteria, Standing
from sage_action.verdict.pairing import by_provider, fold_side, join_repeats


@dataclass
class ByRun:
    name: str
    criteria: Criteria
    repeats: range
    stop_early: bool = False
    overlap: bool = False
    """Whether the two sides may run at once."""
    runs: dict[Ask, Run] = field(default_factory=dict)
    _replayed: set[Ask] = field(default_factory=set)

    def base_runs(self, runs: int) -> Script[list[Run]]:
        size = len(self.repeats)
        yield from self.recall(["base"], range(runs * size))
        yield from self._complete(["base"], range(runs * size))
        return [self.joined("base", range(n * size, (n + 1) * size)) for n in range(runs)]

    def first_pass(self, share: slice | None) -> Script[list[Evidence]]:
        """Runs both sides. A command cannot be split, so the first shard runs all of it."""
        if share and share.start:
            return []
        yield from self.recall(SIDES, self.repeats)
        head_is_new = Ask("head", 0) not in self.runs
        base_first = self.stop_early or self.criteria.policy.must_pass
        yield from self._complete(SIDES if self.overlap and not base_first else ["base"], self.repeats)
        if head_is_new and not any(trial.status == "pass" for trial in self.joined("base").trials):
            # A stored base that passed nothing may have run in a broken set-up, and would turn passes into wins.
            yield from self._rerun("base", afresh=True)
        if base_first and self.missing(["head"], self.repeats):
            found = self.without_head()  # This also catches a mistyped `must_pass` before head is paid for.
            if self.stop_early and Exit.BLOCKED in self._outlooks(found):
                return found
        yield from self._complete(["head"], self.repeats)
        found = self._paired()
        if self._replayed and Exit.UNDECIDED in self._outlooks(found):
            for role in SIDES:  # The stored runs' errors leave the check open. Their other results stand.
                if any(getattr(item, role).state == "unknown" for each in found for item in each.items):
                    yield from self._rerun(role)
            found = self._paired()
        return found

    def again(self, role: Role, round: int, suspects: list[Suspect]) -> Script[list[Side]]:
        own = {trial.provider for trial in self.runs[Ask(role, 0)].trials}
        if len(own) == 1:  # The two sides may name their one provider differently.
            suspects = [suspect._replace(provider=min(own)) for suspect in suspects]
        ask = Ask(role, round, suspects=tuple(suspects))
        found = (yield from recall([ask])) or (yield from pay_for([ask]))
        trials = by_provider(found[ask])
        return [fold_side(trials[suspect.provider][suspect.id]) for suspect in suspects]

    def saved_by_stopping(self, role: Role) -> int:
        return len(self.joined("base").trials) if self.missing([role], self.repeats) else 0

    def recall(self, roles: Sequence[Role], repeats: range) -> Script[None]:
        found = yield from recall(self.missing(roles, repeats))
        self.runs |= found
        self._replayed |= found.keys()

    def missing(self, roles: Sequence[Role], repeats: range) -> list[Ask]:
        return [
            Ask(role, repeat) for repeat in repeats for role in roles if Ask(role, repeat) not in self.runs
        ]

    def joined(self, role: Role, repeats: range | None = None) -> Run:
        return join_repeats([self.runs[Ask(role, repeat)] for repeat in repeats or self.repeats])

    def without_head(self) -> list[Evidence]:
        base, why = self.joined("base"), UNASKED["stopped"]
        unasked = [
            Trial(trial.id, "error", trial.repeat, reason=why, provider=trial.provider, unasked="stopped")
            for trial in base.trials
        ]
        found = compare_runs(self.name, base, replace(base, trials=unasked), self.criteria)
        return [replace(each, stopped_early=True) for each in found]

    def _complete(self, roles: Sequence[Role], repeats: range) -> Script[None]:
        self.runs |= yield from pay_for(self.missing(roles, repeats))

    def _rerun(self, role: Role, *, afresh: bool = False) -> Script[None]:
        """Runs again those of a side's repeats that came from the store."""
        asks = sorted(ask for ask in self._replayed if ask.role == role)
        self._replayed.difference_update(asks)
        found = yield from pay_for([ask._replace(afresh=afresh) for ask in asks])
        self.runs |= {ask._replace(afresh=False): run for ask, run in found.items()}

    def _paired(self) -> list[Evidence]:
        return compare_runs(self.name, self.joined("base"), self.joined("head"), self.criteria)

    def _outlooks(self, found: list[Evidence]) -> list[Exit]:
        return [Standing(each.items, self.criteria).outlook() for each in found]
