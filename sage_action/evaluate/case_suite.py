"""Takes one case from the store or through its runner and graders to a trial."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from msgspec.structs import replace

from sage_action.cases.answer import Answer, NeedsWhole
from sage_action.cases.grader import Grade
from sage_action.cases.grading import Grading, NotStored
from sage_action.cases.outcome import NoAnswer, answered, trial_of, with_transcript
from sage_action.evaluate import keys
from sage_action.evaluate.budget import Allowance, Budget
from sage_action.evaluate.context import Context
from sage_action.evaluate.remarks import deleted_notes, pasted_warnings
from sage_action.evaluate.strategies.asks import Ask, Script
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.suite import Suite
from sage_action.outputs import Estimate
from sage_action.plan.cases import JobCases, cases_of
from sage_action.plan.plan import Job
from sage_action.repo.trees import Variant
from sage_action.report import Evidence
from sage_action.results import SIDES, Role, Run, Trial
from sage_action.runners.bounds import STORED, bounded
from sage_action.runners.calls import CallFailed, OverBudget, Prompt, Recipe, Runner, Transcript
from sage_action.runners.model import documents
from sage_action.runners.reasoning import names_a_mark
from sage_action.runners.site import Site
from sage_action.runners.table import open_runner

_REMEMBERED_RUNS = 10


class CaseSuite(Suite):
    asking: ByCase
    numbers_assertions = False
    """Whether assertions go by their place in the case, and not by their text."""

    def __init__(
        self,
        job: Job,
        context: Context,
        budget: Budget,
        loaded: JobCases | None = None,
        site: Site | None = None,
    ) -> None:
        """By default it loads the job's cases, and has a site of its own."""
        super().__init__(job, context, budget)
        self.site = site or self.site
        settings, self._masker = job.settings, context.machine.masker
        self._loaded = loaded = loaded or cases_of(job, context.machine.repository)
        self._cases = {case.id: case for case in (*loaded.counted, *loaded.added, *loaded.edited.values())}
        self.grades_all = settings.policy.seeks_harm or bool(settings.holdout)
        """Whether the judge also sees a reply that has already failed, since any assertion can be a suspect."""
        judged = {id for id, rubric in loaded.rubrics.items() if rubric.judge}
        self._has_triggers = any(case.should_trigger is not None for case in self._cases.values())
        self.grading = Grading(self.site, loaded.rubrics)
        self._variants: dict[str, Variant] = {}
        self._runners: dict[str, Runner] = {}
        self._keys: dict[str, str] = {}
        self._trigger_keys: dict[str, str] = {}
        for role in SIDES:
            self._open_variant(job.variant(role))
        self._flips = self.store.get(keys.flips(job.name), list[list[str]]) or []
        self.concurrency = settings.concurrency
        self.most_calls = 2 * settings.repeats * (sum(map(self.answer_calls, self._cases)) + len(judged))
        self.runs_commands = bool(settings.agent or settings.grading_commands or self.grading.runs_checks)
        self.asking = ByCase(
            name=job.name,
            criteria=job.criteria,
            repeats=settings.repeats,
            stop_early=settings.stop_early,
            cases=loaded.counted,
            added=loaded.added,
            edited=loaded.edited,
            neighbour=job.only_triggers,
            flipped={id for run in self._flips for id in run},
            overlap=settings.parallel or not self.runs_commands,
            calls_left=lambda: budget.left,
            judged=judged,
        )

    def _open_variant(self, variant: Variant) -> None:
        side = variant.role
        variant = variant.without(self._loaded.answer_files).hiding(self._loaded.answers)
        self._variants[side] = variant
        self._runners[side] = open_runner(self.site, variant)
        self._keys[side] = keys.variant(self.context.scope, variant, self._runners[side].recipe)
        if self.settings.agent:
            self._keys[side] = keys.surrounded(self._keys[side], variant, self._variants["base"])

    @property
    def side_calls(self) -> int:
        return int(self.most_calls) // 2

    @property
    def dearest_run(self) -> int:
        return max(map(self.calls_for, self.asking.by_id))

    @property
    def is_too_small(self) -> bool:
        enough = len(self.asking.cases) >= self.job.criteria.method.clean_wins
        return not (enough or self.settings.policy.seeks_harm)

    def compare(self, share: slice | None) -> Script[list[Evidence]]:
        (found,) = yield from super().compare(share)
        if self.usage["head"].calls:
            outcome = self.job.criteria.method.outcome
            changed = [
                item.id for item in found.items if outcome(item.base, item.head) in ("win", "regression")
            ]
            self.store.put(keys.flips(self.job.name), [*self._flips, changed][-_REMEMBERED_RUNS:])
        pasted = pasted_warnings(found, self._cases, self.job, self.context.machine.repository)
        warnings = [*found.warnings, *self.runner_warnings, *pasted]
        for item in found.every_item:
            item.deleted = item.id in self._loaded.deleted
        notes = [*found.notes, *deleted_notes(found, self._loaded.deleted)]
        return [replace(found, warnings=warnings, notes=notes)]

    @property
    def runner_warnings(self) -> list[str]:
        return list(dict.fromkeys(text for runner in self._runners.values() for text in runner.warnings))

    def estimate(self) -> Script[Estimate]:
        asking, cases = self.asking, self.asking.first_cases
        yield from asking.recall(asking.both, cases)
        missing = [ask for turn in asking.both for ask in asking.trials.missing(turn, cases)]
        unanswered = [ask for ask in missing if self.needs_call(ask)]
        items = asking.items(asking.cases)
        self.job.criteria.require_must_pass(items + asking.items(asking.open_cases))
        return Estimate(
            skill=self.job.name,
            calls=sum(self.answer_calls(ask.case) for ask in unanswered),
            cached=2 * len(cases) * self.settings.repeats - len(unanswered),
            judge_calls=sum(ask.case in asking.judged for ask in missing),
            reachable=self.job.criteria.reachable(items),
            mode=self.settings.policy.mode,
            shards=min(self.settings.shards, len(cases)),
        )

    def cost(self, ask: Ask) -> int:
        return self.answer_calls(ask.case) + (ask.case in self.asking.judged)

    def key(self, ask: Ask) -> str:
        case, variant = self._cases[ask.case], self._keys[ask.side]
        if case.should_trigger is not None:
            variant = self._trigger_key(ask.side)
        if self._loaded.rubrics[case.id].only_trigger:
            variant = keys.stopped_at_trigger(variant)
        variant = keys.in_series(variant, ask.series, self._keys["head"])
        return keys.transcript(variant, case, self._loaded.files[case.id], ask.repeat)

    def transcript(self, ask: Ask) -> Transcript | None:
        """Gives the stored transcript, unless it holds no answer or a secret that has changed."""
        rubric = self._loaded.rubrics[ask.case]
        if rubric.only_trigger and self._has_no_skill(ask.role):
            return Transcript("", loaded=False)
        stored = self.store.get(self.key(ask), Transcript)
        transcript = stored and self._masker.unsealed(stored)
        if transcript and self.settings.agent and transcript.files is None and rubric.acts:
            return None  # It was stored before workspaces were.
        with suppress(CallFailed):
            return transcript and answered(transcript, rubric, whole=self._wants_whole(ask.case))
        return None

    def recall(self, ask: Ask) -> Run | None:
        if transcript := self.transcript(ask):
            with suppress(NotStored, NeedsWhole, CallFailed):
                return self._graded(ask, transcript, None)
            return None
        trial = self.store.get(self.trial_key(ask), Trial)
        return Run([trial]) if trial else None

    def perform(self, ask: Ask, allowance: Allowance) -> Run:
        case, transcript = self._cases[ask.case], self.transcript(ask)
        try:
            if transcript:
                allowance.usage.from_store += 1
                self.grading.prepare()
                with suppress(NeedsWhole, NoAnswer):
                    return self._graded(ask, transcript, allowance)
                allowance.usage.from_store -= 1
            transcript = None  # If the call fails, the stored reply must not be shown as its own.
            transcript = self._answer(ask, allowance)
            self.store.put(self.key(ask), bounded(self._masker.sealed(transcript), STORED))
            self.grading.prepare()
            return self._graded(ask, transcript, allowance)
        except OverBudget:
            return Run([case.unasked(ask.repeat, "over_budget")])
        except CallFailed as failure:
            if isinstance(failure, NoAnswer):
                self.store.forget(self.key(ask))
            trial = case.trial(ask.repeat, "error", reason=self._masker.text(str(failure)))
            return Run([with_transcript(trial, transcript or failure.spent, self._masker)])

    def prepare(self, side: str) -> None:
        """Gets the graders ready first, so that their `setup` never runs in the middle of a side."""
        self.grading.prepare()
        self._runners[side].prepare()

    def _answer(self, ask: Ask, allowance: Allowance) -> Transcript:
        if allowance.left < 1:
            raise OverBudget
        case, rubric, runner = self._cases[ask.case], self._loaded.rubrics[ask.case], self._runners[ask.side]
        self.prepare(ask.side)
        files = (self._loaded.files if self.settings.model else self._loaded.places)[case.id]
        trigger = case.should_trigger is not None
        prompt = Prompt(
            case.id, case.input, files, ask.repeat, case.later_turns, trigger, rubric.only_trigger
        )
        transcript = allowance.call(partial(runner.run, prompt))
        return replace(answered(transcript, rubric, whole=self._wants_whole(case.id)), made=time.time())

    def _wants_whole(self, id: str) -> bool:
        """Says whether marks such as `<reasoning>` are part of the answer that base's suite asks for."""
        case, rubric = self._cases[id], self._loaded.rubrics[id]
        if names_a_mark(repr((case.expected, case.reference, case.statements, case.checks))):
            return True
        return (rubric.command or rubric.judge) and self._skill_names_a_mark

    @cached_property
    def _skill_names_a_mark(self) -> bool:
        read, base = self.context.machine.repository.read, self.job.base
        return any(
            names_a_mark(read(base.skill[path].oid).decode(errors="replace")) for path in documents(base)
        )

    def grades(
        self, ask: Ask, transcript: Transcript, allowance: Allowance | None, *, every: bool = False
    ) -> list[Grade]:
        """Gives `Grading.grades` for an ask's transcript, through the store."""
        case, sealed = self._cases[ask.case], replace(transcript, text=self._masker.sealed(transcript.text))
        answer = Answer(
            case, transcript, self._loaded.places[case.id], self.site, self._has_no_skill(ask.role)
        )

        def stored(recipe: Recipe, subject: object, make: Callable[[], list[Grade]]) -> list[Grade]:
            key = keys.grades(self.key(ask), sealed, recipe, subject)
            if (grades := self.store.get(key, list[Grade])) is None:
                self.store.put(key, grades := self._masker.masked(make()))
            return grades

        return self.grading.grades(answer, stored, allowance, every=every)

    def _graded(self, ask: Ask, transcript: Transcript, allowance: Allowance | None) -> Run:
        grades = self.grades(ask, transcript, allowance, every=self.grades_all)
        if self.numbers_assertions:
            grades = [replace(grade, name=f"assertion {n}") for n, grade in enumerate(grades, 1)]
        trial = trial_of(self._cases[ask.case], ask.repeat, transcript, grades, self.site)
        return Run([trial], made=transcript.made, answered=True)

    def needs_call(self, ask: Ask) -> bool:
        """Says whether an ask has no stored transcript, or one that a new check may find too short."""
        if (transcript := self.transcript(ask)) is None:
            return True
        rubric = self._loaded.rubrics[ask.case]
        return transcript.abridged and (rubric.acts or rubric.command)

    def answer_calls(self, id: str) -> int:
        """Counts a call for each turn, and one for a plain model's choice of skill. A program's is one call."""
        case = self._cases[id]
        if self.settings.runner:
            return 1
        if self.settings.model and case.should_trigger is not None:
            return 1 if self._loaded.rubrics[id].only_trigger else 2 + len(case.later_turns)
        return 1 + len(case.later_turns)

    def _has_no_skill(self, role: Role) -> bool:
        """Says whether this is a new skill's empty base. Only trigger cases ask."""
        return role == "base" and self._has_triggers and not self.site.skills(self._variants[role]).own.files

    def _trigger_key(self, side: str) -> str:
        if side not in self._trigger_keys:
            others = self.site.skills(self._variants[side]).others
            self._trigger_keys[side] = keys.competing(self._keys[side], others)
        return self._trigger_keys[side]

    def trial_key(self, ask: Ask) -> str:
        """Gives a key that covers the grading as well as the answer."""
        command, judge = (grader.recipe if grader else None for grader in self.grading.paid(ask.case))
        return keys.masked_trial(self.key(ask), self._cases[ask.case], self.settings, command, judge)
