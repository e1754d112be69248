"""Takes one run of the repository's own harness from the store or from its command."""

import threading
import time
from collections.abc import Sequence
from math import inf
from urllib.parse import quote

from msgspec.structs import replace

from sage_action.errors import ResultsError, on_side
from sage_action.evaluate import keys
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.context import Context
from sage_action.evaluate.strategies.asks import Ask, Script, Suspect
from sage_action.evaluate.strategies.by_run import ByRun
from sage_action.evaluate.suite import Suite
from sage_action.gate.decision import certainty
from sage_action.outputs import Estimate
from sage_action.plan.plan import Job
from sage_action.readers import ReadOptions, check_options
from sage_action.report import Side
from sage_action.results import SIDES, Role, Run, Status, Trial
from sage_action.runners.harness import run_command
from sage_action.verdict.comparing import require_usable
from sage_action.verdict.pairing import Repeats, by_provider, fold_side, join_repeats

_EARLIER_ERROR = "This ended in an error when the stored run was made."


class CommandSuite(Suite):
    asking: ByRun
    runs_commands = True
    most_calls = inf

    def __init__(self, job: Job, context: Context, budget: Budget) -> None:
        super().__init__(job, context, budget)
        settings, self._log = job.settings, context.machine.log
        self._options = {role: ReadOptions.of(settings, role) for role in SIDES}
        check_options(self._options["base"])
        recipe = self.site.recipe(settings.running_commands)
        self._keys = {
            role: keys.harness(
                keys.variant(context.scope, job.variant(role), recipe), settings.results, options
            )
            for role, options in self._options.items()
        }
        self._in_use = {role: threading.Lock() for role in SIDES}
        self._size = 1
        """The most results that a run has had."""
        # Only a finished run shows its size, so under a budget each waits for the last.
        overlap = settings.parallel and budget.left == inf
        self.concurrency = min(settings.concurrency, 2) if overlap else 1
        self.asking = ByRun(job.name, job.criteria, range(settings.repeats), settings.stop_early, overlap)

    def estimate(self) -> Script[Estimate]:
        asking, reachable = self.asking, None
        yield from asking.recall(SIDES, asking.repeats)
        if not asking.missing(["base"], asking.repeats):  # Every provider must be able to commit.
            found = {self.job.criteria.reachable(each.items) for each in asking.without_head()}
            reachable = certainty(found == {True}, False not in found)
        missing = len(asking.missing(SIDES, asking.repeats))
        return Estimate(
            skill=self.job.name,
            calls=missing * self._size if asking.runs else None,
            cached=sum(len(run.trials) for run in asking.runs.values()),
            command_runs=missing,
            reachable=reachable,
            mode=self.settings.policy.mode,
        )

    def cost(self, ask: Ask) -> int:
        return self._size

    def recall(self, ask: Ask) -> Run | None:
        if ask.suspects:
            sides = self._stored_round(ask)
            return _as_run(sides) if len(sides) == len(ask.suspects) else None
        if run := self.store.get(keys.run(self._keys[ask.role], ask.repeat), Run):
            self._size = max(self._size, len(run.trials))
        return run

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        if ask.suspects:
            return self._round(ask, allowance)
        self._log(f"{self.job.name}: running {ask.role}")
        run = self._run(ask.role, ask.repeat, allowance)
        if earlier := self.asking.runs.get(ask._replace(afresh=False)):
            allowance.usage.from_store -= len(earlier.trials)
            run = run if ask.afresh else _completed(earlier, run)
        require_usable(run, ask.role)  # Before anything more is paid for.
        self._size = max(self._size, len(run.trials))
        gaps_only = [
            replace(t, output=None, reason=_EARLIER_ERROR) if t.status == "error" else t for t in run.trials
        ]
        self.store.put(keys.run(self._keys[ask.role], ask.repeat), replace(run, trials=gaps_only))
        return run

    def _round(self, ask: Ask, allowance: Allowance) -> Run:
        """Stores each suspect's result by itself, so that no later set of suspects can roll it again."""
        sides, size = self._stored_round(ask), self.settings.repeats
        allowance.usage.from_store += sum(side.runs for side in sides.values())
        wanted = [suspect for suspect in ask.suspects if suspect not in sides]
        ids = list(dict.fromkeys(suspect.id for suspect in wanted))
        self._log(f"{self.job.name}: running {ask.role} again, for {len(ids):,} of its regressions")
        if self.asking.runs[Ask(ask.role, 0)].positional:  # A part of such a run could not be paired.
            ids = []
        repeats = range(ask.repeat * size, (ask.repeat + 1) * size)
        found = by_provider(join_repeats([self._run(ask.role, repeat, allowance, ids) for repeat in repeats]))
        for suspect in wanted:
            side = sides[suspect] = _result_for(suspect, found.get(suspect.provider, {}))
            if self.job.criteria.method.outcome(side, side) != "unknown":
                self.store.put(self._suspect_key(ask, suspect), side)
        return _as_run(sides)

    def _stored_round(self, ask: Ask) -> dict[Suspect, Side]:
        found = {suspect: self.store.get(self._suspect_key(ask, suspect), Side) for suspect in ask.suspects}
        return {suspect: side for suspect, side in found.items() if side}

    def _suspect_key(self, ask: Ask, suspect: Suspect) -> str:
        return keys.suspect(
            self._keys[ask.role], ask.repeat, self.settings.repeats, suspect.provider, suspect.id
        )

    def _run(self, role: Role, repeat: int, allowance: Allowance, suspects: Sequence[str] = ()) -> Run:
        """Runs the command. It cannot be stopped halfway, so it starts only if a run of the last size would fit."""
        if allowance.left < self._size:
            raise ResultsError(
                "The budget in 'max_calls' does not cover another run of the command.", "Raise it."
            )
        out, name = self.context.out, self.job.name
        keep = out and out / "results" / quote(name, safe="") / f"{role}-{repeat}"
        with on_side(role), self._in_use[role]:
            shell, started = self.site.shell(self.job.variant(role)), time.monotonic()
            run = run_command(shell, self.settings, self._options[role], repeat, keep, suspects)
        allowance.spend(len(run.trials))
        allowance.usage.calls += len(run.trials)
        for trial in run.trials:
            allowance.usage.spend(trial.tokens, trial.cost)
            self.context.machine.masker.trial(trial)
        passed = sum(trial.status == "pass" for trial in run.trials)
        label = f"{role}, repeat {repeat + 1}," if self.settings.repeats > 1 else role
        self._log(
            f"{name}: {label} passed {passed} of {len(run.trials)} in {time.monotonic() - started:.1f} s"
        )
        return run


def _completed(earlier: Run, fresh: Run) -> Run:
    """Fills an earlier run's gaps from a new one, which cannot re-roll its results."""
    kept = [trial for trial in earlier.trials if trial.graded]
    trials = {
        (trial.provider, trial.id, trial.repeat): trial for trial in earlier.trials + fresh.trials + kept
    }
    return replace(fresh, trials=list(trials.values()))


def _result_for(suspect: Suspect, items: Repeats) -> Side:
    """A harness that runs only the suspects may number them anew, so an id counts only if its input agrees."""
    trials = items.get(suspect.id, [])
    if suspect.input and (not trials or trials[0].input not in (None, suspect.input)):
        alike = [each for each in items.values() if each[0].input == suspect.input]
        trials = alike[0] if len(alike) == 1 else []
    return fold_side(trials)


def _as_run(sides: dict[Suspect, Side]) -> Run:
    """Unfolds results into trials that fold back to the same states and scores."""
    trials = []
    for suspect, side in sides.items():
        status: Status = "error" if side.state == "unknown" else side.state
        trial = Trial(suspect.id, status, score=side.score, reason=side.reason, provider=suspect.provider)
        trials += [trial] * max(side.runs, 1)
    return Run(trials)
