"""What case suites and command suites have in common."""

from abc import ABC, abstractmethod
from dataclasses import replace

import msgspec

from sage_action.errors import ResultsError
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.context import Context
from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Ask, Script
from sage_action.evaluate.strategies.comparison import compare
from sage_action.outputs import Estimate
from sage_action.plan.diff import skill_diff, skill_size
from sage_action.plan.plan import Job
from sage_action.repo.snapshot import digest
from sage_action.repo.trees import Variant
from sage_action.report import Evidence, Usage
from sage_action.results import SIDES, Run
from sage_action.runners.site import Site


class Suite(ABC):
    """One skill's evals. `asking` chooses the trials, and the scheduler has them recalled or performed here."""

    asking: Asking
    concurrency: int
    most_calls: float
    """The calls that both sides take in full."""
    runs_commands: bool
    """Whether it runs the user's own commands, which may not be safe beside another skill's."""

    def __init__(self, job: Job, context: Context, budget: Budget) -> None:
        self.job, self.settings, self.context, self.budget = job, job.settings, context, budget
        self.store = replace(context.store, days=job.settings.cache_days, faults=[])
        self.site = Site(context.machine, job.settings, job.base, job.skill.suite, job.skill.config_name)
        self.usage = {role: Usage() for role in SIDES}

    @property
    def is_too_small(self) -> bool:
        """Whether it is known, before any call, that the suite has too few cases for any edit to pass."""
        return False

    @property
    def calls_made(self) -> int:
        return sum(usage.calls + usage.judge_calls for usage in self.usage.values())

    def calls_for(self, id: str) -> int:
        """Gives the calls that it takes to run one case once."""
        return self.cost(Ask("head", 0, id))

    @property
    @abstractmethod
    def side_calls(self) -> int:
        """The calls that one side takes in full. A command suite knows that only once it has run."""

    @property
    @abstractmethod
    def dearest_run(self) -> int:
        """The most that `calls_for` gives for any case."""

    def reopen(self) -> None:
        """Gets ready for another script, whose calls are counted apart."""
        self.site.reopen()
        self.usage = {role: Usage() for role in SIDES}

    def add_variant(self, variant: Variant) -> str:
        """Gives the name under which a `Turn` can run the variant.

        That name is part of the store's key, so the gate never takes such a run for one of base or head.
        """
        name = f"variant {digest(variant.skill)}"
        self._open_variant(variant._replace(role=name))
        return name

    @abstractmethod
    def _open_variant(self, variant: Variant) -> None:
        """Makes the variant known by its role."""

    @abstractmethod
    def key(self, ask: Ask) -> str:
        """Gives the store's key for the result."""

    @abstractmethod
    def recall(self, ask: Ask) -> Run | None:
        """Gives the result if that takes no call and no command."""

    @abstractmethod
    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        """Gets the result and stores it. Each ask has a thread of its own."""

    @abstractmethod
    def cost(self, ask: Ask) -> int:
        """Gives the calls that an ask should take."""

    @abstractmethod
    def estimate(self) -> Script[Estimate]:
        """Says what `compare` would cost, from the store alone."""

    def warm(self) -> Script[None]:
        """Stores base's results."""
        yield from self.asking.base_runs(1)
        if loss := self.store.loss:
            raise ResultsError(loss, "Free some space, or name another folder with --cache-dir.")

    def compare(self, share: slice | None) -> Script[list[Evidence]]:
        """Gets the evidence on the job, with what it cost and which edit it is about."""
        found = yield from compare(self.asking, share)
        if found:
            for role in SIDES:
                self.usage[role].stopped_early = self.asking.saved_by_stopping(role)
        job = self.job
        diff = skill_diff(job, self.context.machine.repository)
        size = {role: skill_size(job.variant(role), self.context.machine.repository) for role in SIDES}
        return [
            msgspec.structs.replace(
                each,
                attempt=job.attempt,
                attempts=job.attempts,
                skill=job.name,
                skill_file=job.skill_file,
                content=job.digest,
                diff=diff,
                size=size,
                models=dict.fromkeys(SIDES, job.settings.model_name) if job.settings.model_name else {},
                notes=job.notes + each.notes,
                warnings=[*job.warnings, *each.warnings, *filter(None, [self.store.loss])],
                usage=self.usage if each is found[0] else {},
            )
            for each in found
        ]
