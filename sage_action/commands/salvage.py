"""Judges a blocked edit without its culprits, exactly as the gate would if that were pushed."""

from collections import Counter
from collections.abc import Mapping

from sage_action.errors import Exit, SageError, gravest
from sage_action.evaluate.budget import Budget
from sage_action.evaluate.engine import Engine
from sage_action.evaluate.strategies.probing import MOST_RUNS_TO_CONFIRM
from sage_action.evaluate.suite import Suite
from sage_action.plan.hunks import Changes, changed
from sage_action.plan.plan import Job
from sage_action.plan.planner import plan_between
from sage_action.render.reasons import reason
from sage_action.render.text import short_name
from sage_action.repo.snapshot import Snapshot
from sage_action.report import Evidence, Salvage
from sage_action.verdict.judging import judge

_BETS = 2
_OVER_BUDGET = "the budget ran out. Raise 'max_calls', and it goes on from the store."
_OVER_ALLOWANCE = "it needs more calls than blame announced. Run blame again, and it goes on from the store."


def salvage_calls(suite: Suite) -> int:
    """Gives the calls that salvage may take: both sides twice over, and the rounds of a few suspects."""
    return 4 * suite.side_calls + _BETS * MOST_RUNS_TO_CONFIRM * suite.settings.repeats * suite.dearest_run


def salvage(engine: Engine, undone: Mapping[str, Changes]) -> dict[str, Salvage]:
    """Takes the changes that undo each skill's culprits. The skills that pass get one patch, and pass with just that."""
    if not undone:
        return {}
    first = {job.name: job for job in engine.plan.jobs if job.name in undone}
    base, head = next(iter(first.values())).skill.snapshots
    allowed = {name: engine.budgets[name] for name in first}
    for name in first:
        engine.budgets[name] = Budget(salvage_calls(engine.suites[name]), engine.budgets[name])
    repository = engine.context.machine.repository
    results: dict[str, Salvage] = {}
    calls: Counter[str] = Counter()
    names = list(undone)
    while names:
        changes = {path: entry for name in names for path, entry in undone[name].items()}
        rest = repository.snapshot(repository.write_tree(changed(head.files, changes)))
        results |= _judged(engine, [first[name] for name in names], rest if base is head else base, rest)
        for name in names:
            calls[name] += results[name].calls
            results[name].calls = calls[name]
            needed = engine.suites[name].dearest_run
            if results[name].outcome == "undecided" and engine.budgets[name].left < needed:
                results[name].reason = _OVER_BUDGET if allowed[name].left < needed else _OVER_ALLOWANCE
        passing = [name for name in names if results[name].outcome == "passes"]
        if passing == names:
            patch = repository.patch(head, rest)
            for name in names:
                results[name].patch = patch
            break
        names = passing
    return results


def _judged(engine: Engine, first: list[Job], base: Snapshot, rest: Snapshot) -> dict[str, Salvage]:
    attempts = {job.name: (job.attempts or job.attempt or 1) + 1 for job in first}
    try:
        plan = plan_between(engine.context.machine.repository, base, rest, engine.plan.request)
    except SageError as error:
        return {name: Salvage(outcome="undecided", reason=error.cause) for name in attempts}
    jobs = [job for job in plan.jobs if job.name in attempts and not job.only_triggers]
    for job in jobs:
        job.attempt = attempts[job.name]
        engine.context.machine.log(f"{short_name(job.name)}: judging the edit without its culprits")
    results = {name: Salvage(outcome="nothing_left") for name in attempts}
    for job, found in engine.run(jobs, lambda suite: suite.compare(None)):
        results[job.name] = _summed_up(found)
        results[job.name].attempt = job.attempt if job.settings.policy.spend_alpha else None
        if (suite := engine.suites[job.name]).job is job:
            results[job.name].calls = suite.calls_made
    for problem in plan.problems:
        if problem.skill in results:
            results[problem.skill] = Salvage(outcome="undecided", reason=problem.cause)
    return results


def _summed_up(found: list[Evidence] | SageError) -> Salvage:
    if isinstance(found, SageError):
        return Salvage(outcome="undecided", reason=found.cause)
    comparisons = list(map(judge, found))
    code = gravest(each.check.exit_code for each in comparisons)
    deciding = next(each for each in comparisons if each.check.exit_code == code)
    return Salvage(
        outcome="passes" if code == Exit.PASSED else "blocked" if code == Exit.BLOCKED else "undecided",
        wins=sum(each.ledger.wins for each in comparisons),
        regressions=sum(each.ledger.regressions for each in comparisons),
        reason=reason(deciding),
    )
