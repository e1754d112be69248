"""`eval` scores the working tree under its own settings and cases, and gives no verdict."""

from dataclasses import replace

from sage_action.commands.only import few, holders, without_absent_holdout
from sage_action.errors import ConfigError
from sage_action.evaluate.context import Context
from sage_action.evaluate.scoring import score
from sage_action.outputs import Evaluation
from sage_action.plan.other_model import VARIABLE, with_model
from sage_action.plan.plan import Plan
from sage_action.plan.working import WorkingTree
from sage_action.render.text import named
from sage_action.report import Problem


def eval_working_tree(
    working: WorkingTree, context: Context, only: str | None, model: str | None
) -> Evaluation:
    skills = working.with_suites() if only is None else few(holders(working, only, commands=True), only)
    plan = without_absent_holdout(working.plan(skills), working)
    if only is None and (bare := sorted(working.skills.keys() - {skill.path for skill in skills})):
        plan.notes.append(f"There is no suite for {named(bare)}.")
    if model:
        _change_model(plan, model)
        context = replace(
            context, machine=replace(context.machine, env={**context.machine.env, VARIABLE: model})
        )
    found = score(plan, context, only)
    if only is not None and not (found.skills or found.problems):
        raise ConfigError(f"There is no case '{only}'.", "Leave out --only, to see the ids.")
    found.whole = not (working.request.skills or only)
    for scored in found.skills:
        scored.model = scored.model or model
    return found


def _change_model(plan: Plan, model: str) -> None:
    jobs, plan.jobs = plan.jobs, []
    for job in jobs:
        try:
            job.settings = with_model(job, model)
            plan.jobs.append(job)
        except ConfigError as error:
            plan.problems.append(Problem.of(error, job.name))
