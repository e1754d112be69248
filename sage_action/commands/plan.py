"""`plan`: says what a run would cost."""

from sage_action.errors import SageError
from sage_action.evaluate.context import Context
from sage_action.evaluate.engine import evaluate
from sage_action.outputs import Forecast
from sage_action.plan.plan import Plan
from sage_action.report import Problem


def forecast(plan: Plan, context: Context) -> Forecast:
    found = Forecast(skills=[], problems=list(plan.problems), notes=list(plan.notes), matrix={"include": []})
    for job, estimate in evaluate(plan, context, lambda suite: suite.estimate()):
        if isinstance(estimate, SageError):
            found.problems.append(Problem.of(estimate, job.name, job.settings.policy))
            continue
        found.skills.append(estimate)
        for number in range(1, estimate.shards + 1):
            found.matrix["include"].append({"skill": job.name, "shard": f"{number}/{estimate.shards}"})
    calls = sum((each.calls or 0) + each.judge_calls for each in found.skills)
    if plan.max_calls is not None and calls > plan.max_calls:
        found.notes.append(f"'max_calls' allows only {plan.max_calls:,} of these {calls:,} calls.")
    return found
