"""Opens each skill's suite, and has the scheduler run a script on all of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from sage_action.errors import SageError
from sage_action.evaluate.context import Context
from sage_action.plan.plan import Job, Plan

if TYPE_CHECKING:
    from sage_action.evaluate.strategies.asks import Script
    from sage_action.evaluate.suite import Suite

T = TypeVar("T")


def evaluate(
    plan: Plan, context: Context, script: "Callable[[Suite], Script[T]]", shards: int = 1
) -> list[tuple[Job, T | SageError]]:
    """Gives each job's result, or the error that stopped it. The jobs of a matrix split each budget evenly."""
    if not plan.jobs:
        return []
    # Imported here, so that a change to no skill does not pay for them.
    from sage_action.evaluate.budget import Budget
    from sage_action.evaluate.case_suite import CaseSuite
    from sage_action.evaluate.command_suite import CommandSuite
    from sage_action.evaluate.held_out_suite import HeldOutSuite
    from sage_action.evaluate.scheduler import Scheduler, Task

    whole = Budget(_share(plan.max_calls, shards * max(1, len(plan.elsewhere))))
    results: dict[str, T | SageError] = {}
    tasks = []
    for job in plan.jobs:
        by_case = HeldOutSuite if job.settings.holdout and not job.only_triggers else CaseSuite
        kind, parts = (by_case, shards) if job.settings.cases else (CommandSuite, 1)
        try:
            suite = kind(job, context, Budget(_share(job.settings.max_calls, parts), whole))
            tasks.append(Task(suite, script(suite)))
        except SageError as error:
            results[job.name] = error
    concurrency = plan.concurrency or max(job.settings.concurrency for job in plan.jobs)
    Scheduler(tasks, concurrency, whole, context.progress).run()
    results |= {task.suite.job.name: task.error or cast(T, task.result) for task in tasks}
    return [(job, results[job.name]) for job in plan.jobs]


def _share(calls: int | None, parts: int) -> int | None:
    return None if calls is None else calls // parts
