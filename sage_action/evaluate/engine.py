"""Opens each skill's suite, and has the scheduler run a script on all of them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from sage_action.errors import SageError
from sage_action.evaluate.context import Context
from sage_action.plan.plan import Job, Plan

if TYPE_CHECKING:
    from sage_action.evaluate.asks import Script
    from sage_action.evaluate.budget import Budget
    from sage_action.evaluate.suite import Suite

T = TypeVar("T")


def evaluate(
    plan: Plan, context: Context, script: "Callable[[Suite], Script[T]]"
) -> list[tuple[Job, T | SageError]]:
    """Gives each job's result, or the error that stopped it."""
    return Engine(plan, context).run(plan.jobs, script) if plan.jobs else []


class Engine:
    """Runs one script after another on one budget. The jobs of a matrix split each budget evenly.

    It imports its parts late, so that a change to no skill does not pay for them.
    """

    def __init__(self, plan: Plan, context: Context, shards: int = 1) -> None:
        from sage_action.evaluate.budget import Budget

        self.plan, self.context, self._shards = plan, context, shards
        self._whole = Budget(_share(plan.max_calls, shards * max(1, len(plan.elsewhere))))
        self.budgets: dict[str, Budget] = {}
        """What each skill has left. Its next suite is opened with that."""
        self.suites: dict[str, Suite] = {}
        """Each skill's last suite. A second script on the same job finds all that the first one learned."""

    def run(
        self, jobs: Sequence[Job], script: "Callable[[Suite], Script[T]]"
    ) -> list[tuple[Job, T | SageError]]:
        from sage_action.evaluate.scheduler import Scheduler, Task

        results: dict[str, T | SageError] = {}
        tasks = []
        for job in jobs:
            try:
                suite = self.suites[job.name] = self._open(job)
                tasks.append(Task(suite, script(suite)))
            except SageError as error:
                results[job.name] = error
        concurrency = self.plan.concurrency or max((job.settings.concurrency for job in jobs), default=1)
        Scheduler(tasks, concurrency, self._whole, self.context.progress).run()
        results |= {task.suite.job.name: task.error or cast(T, task.result) for task in tasks}
        return [(job, results[job.name]) for job in jobs]

    def budget_of(self, job: Job) -> "Budget":
        from sage_action.evaluate.budget import Budget

        calls = _share(job.settings.max_calls, self._shards if job.settings.cases else 1)
        return self.budgets.setdefault(job.name, Budget(calls, self._whole))

    def run_on(self, suite: "Suite", script: "Script[T]") -> T:
        """Runs a script on a suite that the caller opened with `budget_of`, and raises the error that stops it."""
        self.suites[suite.job.name] = suite
        ((_, result),) = self.run([suite.job], lambda _: script)
        if isinstance(result, SageError):
            raise result
        return result

    def _open(self, job: Job) -> "Suite":
        from sage_action.evaluate.answerer import Answerer
        from sage_action.evaluate.case_suite import CaseSuite
        from sage_action.evaluate.command_suite import CommandSuite
        from sage_action.evaluate.held_out import HeldOutAnswerer
        from sage_action.plan.cases import cases_of

        if (last := self.suites.get(job.name)) and last.job is job:
            last.reopen()
            return last
        context, budget = self.context, self.budget_of(job)
        if not job.settings.cases:
            return CommandSuite(job, context, budget)
        if job.settings.holdout and not job.only_triggers:
            return CaseSuite(job, context, budget, HeldOutAnswerer(job, context))
        return CaseSuite(
            job, context, budget, Answerer(job, context, cases_of(job, context.machine.repository))
        )


def _share(calls: int | None, parts: int) -> int | None:
    return None if calls is None else calls // parts
