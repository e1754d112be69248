"""`run --only` asks one case afresh on both sides, and gives the replies in full."""

from dataclasses import replace
from difflib import get_close_matches

from sage_action.errors import ConfigError, SageError
from sage_action.evaluate.case_suite import CaseSuite
from sage_action.evaluate.context import Context
from sage_action.evaluate.engine import evaluate
from sage_action.evaluate.store import Store
from sage_action.evaluate.strategies.asks import Ask, Script
from sage_action.evaluate.suite import Suite
from sage_action.outputs import Attempt
from sage_action.plan.plan import Plan


def ask_only(plan: Plan, id: str, context: Context) -> list[Attempt]:
    """Asks with a store of its own, so that it cannot re-roll a verdict."""
    plan = replace(plan, jobs=[job for job in plan.jobs if job.settings.cases])
    if not plan.jobs:
        raise ConfigError(
            "No skill with 'cases' differs between base and head.",
            "--only works on a case suite. For an unchanged skill, add --base none.",
        )
    ids: list[str] = []
    attempts: list[Attempt] = []

    def script(suite: Suite) -> Script[list[Attempt]]:
        assert isinstance(suite, CaseSuite)
        asking, found = suite.asking, []
        ids.extend(case.id for case in asking.first_cases)
        cases = [case for case in asking.first_cases if case.id == id]
        for turn in asking.both:
            yield from asking.ask(turn, cases)
            for trial in asking.trials.run(turn, cases).trials:
                transcript = suite.transcript(Ask(turn.role, trial.repeat, id))
                output = transcript.text if transcript else trial.output
                facts = (cases[0].input, trial.expected, trial.status, output, trial.reason)
                spent = (trial.tokens, trial.cost, trial.seconds)
                found.append(Attempt(suite.job.name, turn.role, id, *facts, trial.activity, *spent))
        return found

    store = Store(context.machine.repository.scratch / "only")
    for _, found in evaluate(plan, replace(context, store=store), script):
        if isinstance(found, SageError):
            raise found
        attempts += found
    if not attempts:
        hint = get_close_matches(id, ids, n=1)
        raise ConfigError(
            f"There is no case '{id}'.", f"Did you mean '{hint[0]}'?" if hint else f"One id is '{ids[0]}'."
        )
    return attempts
