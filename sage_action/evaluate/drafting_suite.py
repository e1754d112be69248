"""Has the judge's model, program or command draft cases, through the store and on the budget."""

from functools import partial

from sage_action.cases.drafting import SYSTEM
from sage_action.evaluate import keys
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.case_suite import CaseSuite
from sage_action.evaluate.context import Context
from sage_action.evaluate.strategies.asks import Ask, Script, pay_for, recall
from sage_action.plan.cases import JobCases
from sage_action.plan.plan import Job
from sage_action.results import Run, Trial
from sage_action.runners.calls import CallFailed, OverBudget
from sage_action.runners.judges import open_judge

NO_CASES = JobCases([], [], {}, {}, [], {}, set(), {}, set())


class DraftingSuite(CaseSuite):
    """Has no cases. An ask's `case` is the question for the drafter, and its trial's `output` is the reply."""

    def __init__(self, job: Job, context: Context, budget: Budget) -> None:
        super().__init__(job, context, budget, NO_CASES)
        judge = job.settings.chosen_judge
        assert judge
        self._drafter = open_judge(self.site, judge)

    def draft(self, questions: list[tuple[str, int]]) -> Script[list[Trial]]:
        """Asks each question. Its number tells one try from the next."""
        asks = [Ask("head", number, question) for question, number in questions]
        found = yield from recall(asks)
        found |= yield from pay_for([ask for ask in dict.fromkeys(asks) if ask not in found])
        return [found[ask].trials[0] for ask in asks]

    def cost(self, ask: Ask) -> int:
        return 1

    def key(self, ask: Ask) -> str:
        return keys.draft(self.context.scope, self._drafter.recipe, SYSTEM, ask.case, ask.repeat)

    def recall(self, ask: Ask) -> Run | None:
        reply = self.store.get(self.key(ask), str)
        return None if reply is None else Run([Trial("", "pass", output=reply)])

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        call = partial(self._drafter.ask, SYSTEM, ask.case)
        try:
            reply = self._masker.text(allowance.call(call, judge=True).text)
        except OverBudget:
            return Run([Trial("", "error", unasked="over_budget")])
        except CallFailed as failure:
            return Run([Trial("", "error", reason=self._masker.text(str(failure)))])
        self.store.put(self.key(ask), reply)
        return Run([Trial("", "pass", output=reply)])
