"""Takes one case from the store or through its runner and graders to a trial."""

import time
from contextlib import suppress
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from sage_action.cases.command import CommandGrader
from sage_action.cases.grader import Grade, Grader
from sage_action.cases.judge import Judge, statements_of
from sage_action.evaluate import keys
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.context import Context
from sage_action.evaluate.strategies.asks import Ask, Script
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.suite import Suite
from sage_action.outputs import Estimate
from sage_action.plan.cases import cases_of
from sage_action.plan.plan import Job
from sage_action.report import Evidence
from sage_action.results import SIDES, Run, Status, Trial
from sage_action.runners.calls import CallFailed, OverBudget, Prompt, Transcript
from sage_action.runners.reasoning import answer_in
from sage_action.runners.table import open_runner

_REMEMBERED_RUNS = 10


class _NotStored(Exception):
    """A grade is missing where only the store may be used."""


class CaseSuite(Suite):
    asking: ByCase

    def __init__(self, job: Job, context: Context, budget: Budget) -> None:
        super().__init__(job, context, budget)
        settings, self._masker = job.settings, context.machine.masker
        self._mask = self._masker.text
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
        self._keys = {}
        for role, variant in variants.items():
            self._keys[role] = keys.variant(context.scope, variant, self._runners[role].recipe)
            if settings.agent:
                self._keys[role] = keys.surrounded(self._keys[role], variant, variants["base"])
        self._flips = self.store.get(keys.flips(job.name), list[list[str]]) or []
        self.concurrency = settings.concurrency
        self.most_calls = 2 * settings.repeats * (len(self._cases) + len(judged))
        self.runs_commands = bool(settings.agent or settings.grading_commands)
        self.asking = ByCase(
            name=job.name,
            criteria=job.criteria,
            repeats=settings.repeats,
            stop_early=settings.stop_early,
            cases=loaded.counted,
            added=loaded.added,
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
        yield from asking.recall(asking.both, cases)
        missing = [ask for turn in asking.both for ask in asking.trials.missing(turn, cases)]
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

    def key(self, ask: Ask) -> str:
        variant = keys.in_series(self._keys[ask.role], ask.series, self._keys["head"])
        return keys.transcript(variant, self._cases[ask.case], self._loaded.files[ask.case], ask.repeat)

    def transcript(self, ask: Ask) -> Transcript | None:
        """Gives the stored transcript, unless it holds no answer or a secret that has changed."""
        stored = self.store.get(self.key(ask), Transcript)
        transcript = stored and self._masker.unsealed(stored)
        with suppress(CallFailed):
            return transcript and _answered(transcript)
        return None

    def recall(self, ask: Ask) -> Run | None:
        if transcript := self.transcript(ask):
            with suppress(_NotStored, CallFailed):
                return Run([self._graded(ask, transcript, None)], made=transcript.made)
            return None
        trial = self.store.get(self._masked_key(ask), Trial)
        return Run([trial]) if trial else None

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        case, transcript = self._cases[ask.case], self.transcript(ask)
        allowance.usage.from_store += transcript is not None
        try:
            if transcript is None:
                transcript = self._answer(ask, allowance)
                self.store.put(self.key(ask), self._masker.sealed(transcript))
            self._prepare_graders()
            return Run([self._graded(ask, transcript, allowance)], made=transcript.made)
        except OverBudget:
            return Run([case.unasked(ask.repeat, "over_budget")])
        except CallFailed as failure:
            output = self._mask(transcript.text) if transcript else None
            return Run([case.trial(ask.repeat, "error", output=output, reason=self._mask(str(failure)))])

    def _answer(self, ask: Ask, allowance: Allowance) -> Transcript:
        if allowance.left < 1:
            raise OverBudget
        case, runner = self._cases[ask.case], self._runners[ask.role]
        self._prepare_graders()  # First, so that their `setup` never runs in the middle of a side.
        runner.prepare()
        prompt = Prompt(case.id, case.input, self._loaded.files[case.id], ask.repeat)
        return replace(_answered(allowance.call(partial(runner.run, prompt))), made=time.time())

    def _prepare_graders(self) -> None:
        for grader in (self._judge, self._command):
            if grader:
                grader.prepare()

    def _graded(self, ask: Ask, transcript: Transcript, allowance: Allowance | None) -> Trial:
        """Applies the case's rubric. Without an allowance, every paid grade must be in the store."""
        case, rubric = self._cases[ask.case], self._loaded.rubrics[ask.case]
        faults = [test(transcript.text) for test in rubric.tests]
        grades = [Grade(float(fault is None), fault) for fault in faults]
        if rubric.command and self._command:
            grades += self._paid_grades(self._command, ask, transcript, allowance)
        if rubric.judge and self._judge:
            statements = len(statements_of(case))
            if self._passes(grades + [Grade(1)] * statements):
                grades += self._paid_grades(self._judge, ask, transcript, allowance)
            else:  # The judge could not save this reply.
                grades += [Grade(0)] * statements
        status: Status = "pass" if self._passes(grades) else "fail"
        reasons = [grade.reason for grade in grades if grade.reason and grade.score < 1 and status == "fail"]
        score = fmean(grade.score for grade in grades)
        return case.trial(
            ask.repeat, status, score, self._mask(transcript.text), self._mask("\n".join(reasons)) or None
        )

    def _passes(self, grades: list[Grade]) -> bool:
        return round(fmean(grade.score for grade in grades), 12) >= (self.settings.threshold or 1)

    def _paid_grades(
        self, grader: Grader, ask: Ask, transcript: Transcript, allowance: Allowance | None
    ) -> list[Grade]:
        case, text = self._cases[ask.case], self._masker.sealed(transcript).text
        key = keys.grades(self.key(ask), text, grader.recipe, grader.subject(case))
        if (grades := self.store.get(key, list[Grade])) is None:
            if allowance is None:
                raise _NotStored
            grades = self._masker.masked(grader.grade(case, transcript, allowance))
            self.store.put(key, grades)
        return grades

    def _masked_key(self, ask: Ask) -> str:
        rubric = self._loaded.rubrics[ask.case]
        command = self._command.recipe if rubric.command and self._command else None
        judge = self._judge.recipe if rubric.judge and self._judge else None
        return keys.masked_trial(self.key(ask), self._cases[ask.case], self.settings, command, judge)


def _answered(transcript: Transcript) -> Transcript:
    """Drops any reasoning. It raises CallFailed for an empty reply that also did nothing, as in an outage."""
    if transcript.acted and not transcript.text.strip():
        return transcript
    return replace(transcript, text=answer_in(transcript.text))
