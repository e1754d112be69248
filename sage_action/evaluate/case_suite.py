"""Takes one case from the store or through its runner and graders to a trial."""

from functools import partial
from statistics import fmean

from sage_action.cases.command import CommandGrader
from sage_action.cases.grader import Grade, Grader
from sage_action.cases.judge import Judge, statements_of
from sage_action.evaluate import keys
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.context import Context
from sage_action.evaluate.store import Store
from sage_action.evaluate.strategies.asks import Ask, Script
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.suite import Suite
from sage_action.outputs import Estimate
from sage_action.plan.cases import cases_of
from sage_action.plan.plan import Job
from sage_action.report import Evidence
from sage_action.results import SIDES, Run, Trial
from sage_action.runners.calls import CallFailed, OverBudget, Prompt, Transcript
from sage_action.runners.table import open_runner

_REMEMBERED_RUNS = 10


class _NotStored(Exception):
    """A grade is missing where only the store may be used."""


class CaseSuite(Suite):
    asking: ByCase

    def __init__(self, job: Job, context: Context, budget: Budget) -> None:
        super().__init__(job, context, budget)
        settings, self._mask = job.settings, context.machine.masker.text
        self._loaded = loaded = cases_of(job, context.machine.repository)
        self._cases = {case.id: case for case in loaded.counted + loaded.added}
        judged = {id for id, rubric in loaded.rubrics.items() if rubric.judge}
        self._command = self._judge = None
        if settings.grader_command and any(rubric.command for rubric in loaded.rubrics.values()):
            self._command = CommandGrader(self.site, settings.grader_command)
        if judged and (judge := settings.judge or settings.model):
            self._judge = Judge(self.site, judge)
        variants = {role: job.variant(role).without(loaded.answer_files) for role in SIDES}
        self._runners = {role: open_runner(self.site, variant) for role, variant in variants.items()}
        self._keys = {
            role: keys.variant(context.scope, variants[role], self._runners[role].recipe) for role in SIDES
        }
        self._flips = self.store.get(keys.flips(job.name), list[list[str]]) or []
        self.concurrency = settings.concurrency
        self.most_calls = 2 * settings.repeats * (len(self._cases) + len(judged))
        self.runs_commands = bool(settings.agent or settings.grading_commands)
        self.asking = ByCase(
            job.name,
            loaded.counted,
            job.criteria,
            range(settings.repeats),
            loaded.added,
            settings.stop_early,
            flipped={id for run in self._flips for id in run},
            overlap=settings.parallel or not self.runs_commands,
            calls_left=lambda: budget.left,
            judged=judged,
        )

    def compare(self, share: slice | None) -> Script[list[Evidence]]:
        needed, size = self.job.criteria.method.clean_wins, len(self._loaded.counted)
        if size < needed and self.settings.policy.mode != "no-harm":
            self.context.machine.log(
                f"{self.job.name}: no edit can commit, which takes {needed} wins; the suite has {size}."
            )
        (found,) = yield from super().compare(share)
        if self.usage["head"].calls:
            outcome = self.job.criteria.method.outcome
            changed = [
                item.id for item in found.items if outcome(item.base, item.head) in ("win", "regression")
            ]
            self.store.put(keys.flips(self.job.name), [*self._flips, changed][-_REMEMBERED_RUNS:])
        return [found]

    def estimate(self) -> Script[Estimate]:
        asking, cases = self.asking, list(self._cases.values())
        yield from asking.recall(SIDES, cases, asking.repeats)
        missing = [ask for role in SIDES for ask in asking.trials.missing(role, cases, asking.repeats)]
        calls = sum(self.transcript(ask) is None for ask in missing)
        items = asking.items(asking.cases)
        self.job.criteria.require_must_pass(items)
        return Estimate(
            skill=self.job.name,
            calls=calls,
            cached=2 * len(cases) * self.settings.repeats - calls,
            judge_calls=sum(ask.case in asking.judged for ask in missing),
            reachable=self.job.criteria.reachable(items),
            mode=self.settings.policy.mode,
            shards=min(self.settings.shards, len(cases)),
        )

    def cost(self, ask: Ask) -> int:
        return 1 + (ask.case in self.asking.judged)

    def transcript(self, ask: Ask) -> Transcript | None:
        return self.store.get(self._key(ask), Transcript)

    def recall(self, ask: Ask) -> Run | None:
        key = self._key(ask)
        if transcript := self.store.get(key, Transcript):
            try:
                return Run([self._graded(ask, key, transcript, self.store, None)])
            except _NotStored:
                return None
        trial = self.store.get(self._masked_key(ask, key), Trial)
        return Run([trial]) if trial else None

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        case, key = self._cases[ask.case], self._key(ask)
        transcript = self.store.get(key, Transcript)
        allowance.usage.from_store += transcript is not None
        try:
            if transcript is None:
                transcript = self._answer(ask, allowance)
                if self._mask(transcript.text) != transcript.text:
                    # Masking may change the grade, so this is graded as it came, and only the result is kept.
                    trial = self._graded(ask, key, transcript, Store(None), allowance)
                    self.store.put(self._masked_key(ask, key), trial)
                    return Run([trial])
                self.store.put(key, transcript)
            self._prepare_graders()
            trial = self._graded(ask, key, transcript, self.store, allowance)
        except OverBudget:
            trial = case.unasked(ask.repeat, "over_budget")
        except CallFailed as failure:
            output = self._mask(transcript.text) if transcript else None
            trial = case.trial(ask.repeat, "error", output=output, reason=self._mask(str(failure)))
        return Run([trial])

    def _answer(self, ask: Ask, allowance: Allowance) -> Transcript:
        if allowance.left < 1:
            raise OverBudget
        case, runner = self._cases[ask.case], self._runners[ask.role]
        self._prepare_graders()  # First, so that their `setup` never runs in the middle of a side.
        runner.prepare()
        prompt = Prompt(case.id, case.input, self._loaded.files[case.id], ask.repeat)
        return allowance.call(partial(runner.run, prompt))

    def _prepare_graders(self) -> None:
        for grader in (self._judge, self._command):
            if grader:
                grader.prepare()

    def _graded(
        self, ask: Ask, key: str, transcript: Transcript, store: Store, allowance: Allowance | None
    ) -> Trial:
        """Applies the case's rubric. Without an allowance, every paid grade must be in the store."""
        case, rubric = self._cases[ask.case], self._loaded.rubrics[ask.case]
        threshold = self.settings.threshold or 1

        def grades_of(grader: Grader) -> list[Grade]:
            grades_key = keys.grades(key, transcript.text, grader.recipe, grader.subject(case))
            if (grades := store.get(grades_key, list[Grade])) is None:
                if allowance is None:
                    raise _NotStored
                fresh = grader.grade(case, transcript, allowance)
                grades = [Grade(grade.score, grade.reason and self._mask(grade.reason)) for grade in fresh]
                store.put(grades_key, grades)
            return grades

        faults = [test(transcript.text) for test in rubric.tests]
        grades = [Grade(float(fault is None), fault) for fault in faults]
        if rubric.command and self._command:
            grades += grades_of(self._command)
        if rubric.judge and any(grade.score < threshold for grade in grades):
            grades += [Grade(0)] * len(statements_of(case))  # The judge could not save this reply.
        elif rubric.judge and self._judge:
            grades += grades_of(self._judge)
        failed = [grade for grade in grades if grade.score < threshold]
        reason = self._mask("\n".join(grade.reason for grade in failed if grade.reason)) or None
        score = fmean(grade.score for grade in grades)
        return case.trial(
            ask.repeat, "fail" if failed else "pass", score, self._mask(transcript.text), reason
        )

    def _key(self, ask: Ask) -> str:
        return keys.transcript(
            self._keys[ask.role], self._cases[ask.case], self._loaded.files[ask.case], ask.repeat
        )

    def _masked_key(self, ask: Ask, key: str) -> str:
        rubric = self._loaded.rubrics[ask.case]
        command = self._command.recipe if rubric.command and self._command else None
        judge = self._judge.recipe if rubric.judge and self._judge else None
        return keys.masked_trial(key, self._cases[ask.case], self.settings, command, judge)
