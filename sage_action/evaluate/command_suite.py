"""Takes one run of the repository's own harness from the store or from its command."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from math import inf
from urllib.parse import quote

from msgspec.structs import replace

from sage_action.errors import OutOfBudget, on_side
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
from sage_action.repo.trees import Variant
from sage_action.report import Side
from sage_action.results import SIDES, Run, Status, Trial
from sage_action.runners.harness import HarnessRun
from sage_action.verdict.comparing import require_usable
from sage_action.verdict.pairing import Repeats, by_provider, fold_side, join_repeats

_LONGEST_NAME = 200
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
        self._recipe = self.site.recipe(settings.running_commands)
        self._variants: dict[str, Variant] = {}
        self._keys: dict[str, str] = {}
        for role in SIDES:
            self._open_variant(job.variant(role))
        self._started = time.time()
        self._in_use = {role: threading.Lock() for role in SIDES}
        self._size = 1
        """The most results that a run has had."""
        # Only a finished run shows its size, so under a budget each waits for the last.
        overlap = settings.parallel and budget.left == inf
        self.concurrency = min(settings.concurrency, 2) if overlap else 1
        self.asking = ByRun(
            name=job.name,
            criteria=job.criteria,
            repeats=settings.repeats,
            stop_early=settings.stop_early,
            overlap=overlap,
        )

    def _open_variant(self, variant: Variant) -> None:
        key = keys.surrounded(keys.variant(self.context.scope, variant, self._recipe), variant, self.job.base)
        options = self._options["base" if variant.role == "base" else "head"]
        self._variants[variant.role] = variant
        self._keys[variant.role] = keys.harness(key, self.settings.results, options)

    @property
    def side_calls(self) -> int:
        return self._size * self.settings.repeats

    @property
    def dearest_run(self) -> int:
        return self._size

    def estimate(self) -> Script[Estimate]:
        asking, reachable = self.asking, None
        turns = [asking.turn(role) for role in SIDES]
        yield from asking.recall(turns)
        if not asking.missing(turns[:1]):  # Every provider must be able to commit.
            found = {self.job.criteria.reachable(each.items) for each in asking.without_head()}
            reachable = certainty(found == {True}, False not in found)
        missing = len(asking.missing(turns))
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

    def key(self, ask: Ask) -> str:
        harness = keys.in_series(self._keys[ask.side], ask.series, self._keys["head"])
        if not ask.suspects:
            return keys.run(harness, ask.repeat)
        (suspect,) = ask.suspects
        return keys.suspect(
            harness, ask.repeat // self.settings.repeats, ask.runs, suspect.provider, suspect.id
        )

    def recall(self, ask: Ask) -> Run | None:
        if ask.suspects:
            side = self.store.get(self.key(ask), Side)
            return Run([_as_trial(side)] * side.runs) if side else None
        if run := self.store.get(self.key(ask), Run):
            self._size = max(self._size, len(run.trials))
        return run

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        with self._in_use[ask.role], ExitStack() as keeping:  # The results are stored before they are copied.
            return (self._suspects if ask.suspects else self._whole)(ask, allowance, keeping)

    def _whole(self, ask: Ask, allowance: Allowance, keeping: ExitStack) -> Run:
        self._log(f"{self.job.name}: running {ask.role}")
        run = replace(self._run(ask, allowance, keeping), made=self._started)
        if earlier := self.asking.runs.get(ask):
            allowance.usage.from_store -= len(earlier.trials)
            run = _completed(earlier, run)
        require_usable(run, ask.role)  # Before anything more is paid for.
        self._size = max(self._size, len(run.trials))
        gaps_only = [
            replace(t, output=None, reason=_EARLIER_ERROR) if t.status == "error" else t for t in run.trials
        ]
        self.store.put(self.key(ask), replace(run, trials=gaps_only))
        return run

    def _suspects(self, ask: Ask, allowance: Allowance, keeping: ExitStack) -> Run:
        """Gives one trial for each suspect. Each is stored by itself, so that no later set can roll it again."""
        ids = list(dict.fromkeys(suspect.id for suspect in ask.suspects))
        if not ask.variant:
            self._log(f"{self.job.name}: running {ask.role} again, for {len(ids):,} of its items")
        if self.asking.first_run(ask.role).positional:  # A part of such a run could not be paired.
            ids = []
        runs = []
        for repeat in range(ask.repeat, ask.repeat + ask.runs):
            keeping.close()  # The next run clears the last one's results.
            runs.append(self._run(ask._replace(repeat=repeat), allowance, keeping, ids))
        found, trials = by_provider(join_repeats(runs)), []
        for suspect in ask.suspects:
            side = _result_for(suspect, found.get(suspect.provider, {}))
            if self.job.criteria.method.outcome(side, side) != "unknown":
                self.store.put(self.key(ask._replace(suspects=(suspect,))), side)
            trials.append(_as_trial(side))
        return Run(trials)

    def _run(self, ask: Ask, allowance: Allowance, keeping: ExitStack, suspects: Sequence[str] = ()) -> Run:
        """Runs the command. It cannot be stopped halfway, so it starts only if a run of the last size would fit."""
        if allowance.left < self._size:
            raise OutOfBudget(
                "The budget in 'max_calls' does not cover another run of the command.", "Raise it."
            )
        with on_side(ask.role):
            shell, started = self.site.shell(self._variants[ask.side]), time.monotonic()
            harness = HarnessRun(shell, self.job.settings_on(ask.role))
            keeping.callback(self._keep, harness, ask)
            wanted = [self.job.id_on("head", id) for id in suspects] if ask.role == "head" else suspects
            run = harness.run(self._options[ask.role], ask.repeat, wanted)
        if ask.role == "head":
            for trial in run.trials:
                trial.id = self.job.id_on("base", trial.id)
                if trial.assertions:
                    trial.rename_assertions(lambda name: self.job.id_on("base", name))
        allowance.spend(len(run.trials))
        allowance.usage.calls += len(run.trials)
        for trial in run.trials:
            allowance.usage.spend(trial.tokens, trial.cost)
            self.context.machine.masker.trial(trial)
        passed = sum(trial.status == "pass" for trial in run.trials)
        label = f"{ask.role}, repeat {ask.repeat + 1}," if self.settings.repeats > 1 else ask.role
        if not ask.variant:
            seconds = time.monotonic() - started
            self._log(f"{self.job.name}: {label} passed {passed} of {len(run.trials)} in {seconds:.1f} s")
        return run

    def _keep(self, harness: HarnessRun, ask: Ask) -> None:
        """Copies what the command wrote, usable or not, into the output folder."""
        if self.context.out is None or ask.variant:
            return
        skill = quote(self.job.name, safe="", errors="replace")
        if len(skill) > _LONGEST_NAME:
            skill = f"{skill[:_LONGEST_NAME]}-{keys.key_of(skill)[:12]}"
        name = "-".join([ask.role, str(ask.repeat), *ask.series.split()[:2]])
        try:
            harness.copy_to(self.context.out / "results" / skill / name)
        except OSError as error:
            self.job.warnings.append(
                f"The results of {ask.role} could not be copied to the output folder: {error}."
            )


def _completed(earlier: Run, fresh: Run) -> Run:
    """Fills an earlier run's gaps from a new one, which cannot re-roll its results."""
    kept = [trial for trial in earlier.trials if trial.graded]
    trials = {
        (trial.provider, trial.id, trial.repeat): trial for trial in earlier.trials + fresh.trials + kept
    }
    return replace(fresh, trials=list(trials.values()), made=earlier.made)


def _result_for(suspect: Suspect, items: Repeats) -> Side:
    """A harness that runs only the suspects may number them anew, so an id counts only if its input agrees."""
    trials = items.get(suspect.id, [])
    if suspect.input and (not trials or trials[0].input not in (None, suspect.input)):
        alike = [each for each in items.values() if each[0].input == suspect.input]
        trials = alike[0] if len(alike) == 1 else []
    return fold_side(trials)


def _as_trial(side: Side) -> Trial:
    """Gives a trial that folds back to the same state, score and assertions."""
    status: Status = "error" if side.state == "unknown" else side.state
    met = {name: state == "pass" for name, state in (side.assertions or {}).items() if state != "unknown"}
    return Trial("", status, score=side.score, reason=side.reason, assertions=met or None)
