"""The gate as a workflow step: from the action's inputs and its event to a report."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from sage_action.action.commits import event_commits
from sage_action.action.waiver import Covers, apply_waiver, same_commit, same_content, waivable
from sage_action.commands.compare import read_candidates
from sage_action.commands.merge import merge_shards, open_shards
from sage_action.commands.plan import forecast
from sage_action.commands.run import run_plan
from sage_action.config.load import Config, read_config_file
from sage_action.config.policy import Policy
from sage_action.errors import ConfigError, Exit, ResultsError, SageError
from sage_action.evaluate.context import Context
from sage_action.github.attempts import Attempts
from sage_action.github.client import Client
from sage_action.github.comment import StickyComment
from sage_action.github.event import Event
from sage_action.github.labels import find_labelling
from sage_action.github.pulls import pull_number, read_pull
from sage_action.outputs import Forecast
from sage_action.plan.commits import Commits
from sage_action.plan.configs import load_configs
from sage_action.plan.plan import Plan
from sage_action.plan.planner import make_plan
from sage_action.plan.request import Request
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE
from sage_action.report import Evidence, Report
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge

_NO_SECRETS = (
    "Pull requests from forks and from Dependabot get none of this repository's secrets. A maintainer can review the edit, "
    "and then push it to a branch of this repository."
)
_NO_COUNT = (
    "This run cannot write the comment, so 'spend_alpha' counts its attempts only if a second workflow does."
)


@dataclass(frozen=True)
class Step:
    event: Event
    request: Request
    client: Client
    repository: Callable[[], AbstractContextManager[Repository]]
    base: str | None = None
    comment_key: str | None = ""
    """None where this step writes no comment."""

    def run(self, context_for: Callable[[Repository], Context], shards: Path | None = None) -> Report:
        """Judges the event. With `shards`, their reports stand in for the evals."""
        with self.repository() as repository:
            plan, context = self._plan(repository), context_for(repository)
            if attempts := self._attempts([job.settings.policy for job in plan.jobs]):
                for job in plan.jobs:
                    job.attempt, job.attempts = attempts.record(job.name, job.version)
                    if self._is_stranger and job.settings.policy.spend_alpha and job.attempts == 1:
                        job.warnings.append(_NO_COUNT)
            report = self._merge(shards, plan, context) if shards else run_plan(plan, context)
            self._explain_fork(report)
            if not report.shard:
                self._waive(
                    report, plan.waiver_label, lambda head: same_content(repository, plan.changed, head)
                )
        return report

    def forecast(self, context_for: Callable[[Repository], Context]) -> Forecast:
        with self.repository() as repository:
            return forecast(self._plan(repository), context_for(repository))

    def _plan(self, repository: Repository) -> Plan:
        if self.request.warm:
            commits = Commits(repository.commit(self.event.sha), self.event.sha)
        else:
            commits = event_commits(repository, self.event, self.base)
        return make_plan(repository, commits, self.request)

    def _merge(self, folder: Path, plan: Plan, context: Context) -> Report:
        shards, lost = open_shards([folder] if folder.exists() else [])
        frame = plan.report()
        frame.notes += lost
        frame.problems = forecast(plan, context).problems  # These skills were never given a shard.
        return merge_shards(frame, [job.name for job in plan.jobs], shards, plan.jobs)

    def compare(self, base: Path, head: Path) -> Report:
        """Judges files that earlier steps made, by the policy on base."""
        report, config = self._frame()
        candidates, report.problems = read_candidates(
            base, [head], config.settings(self.request.flags), self.request
        )
        found = [evidence for candidate in candidates for evidence in candidate]
        for skill in self.request.skills[:1]:
            file = f"{skill}/{MAIN_FILE}" if Path(skill).is_dir() else skill
            found = [
                replace(each, name=each.name.replace(str(head), skill, 1), skill=skill, skill_file=file)
                for each in found
            ]
        report.comparisons = list(map(judge, self._counted(found)))
        self._waive(report.concluded(), config.waiver_label, same_commit)
        return report

    def _attempts(self, policies: list[Policy]) -> Attempts | None:
        """Reads what the pull request has tried so far. Only `spend_alpha` cannot do without that."""
        number = pull_number(self.event)
        spends = any(policy.spend_alpha for policy in policies)
        if number is None or not policies or self.request.shard:
            return None
        if self.comment_key is None:
            if spends:
                raise ConfigError(
                    "'spend_alpha' counts attempts in the comment, which is turned off.",
                    "Remove 'comment: false'.",
                )
            return None
        try:
            comment = StickyComment(self.client, self.event.repository, number, self.comment_key).find()
        except SageError as error:
            if not spends:
                return None
            cause = f"'spend_alpha' needs the earlier attempts, which could not be read. {error.cause}"
            raise ResultsError(cause, error.remedy) from None
        return Attempts.of(comment.body if comment else "")

    def _counted(self, found: list[Evidence]) -> list[Evidence]:
        """Numbers results that earlier steps made. Each new set of them is an attempt."""
        from sage_action.evaluate.keys import key_of

        if not (attempts := self._attempts([each.policy for each in found])):
            return found
        outcome = Criteria.of(found[0]).method.outcome
        items = (item for each in found for item in each.items)
        content = key_of(
            sorted((item.id, outcome(item.base, item.head), item.head.score or 0) for item in items)
        )
        number, count = attempts.record(found[0].skill or "", content)
        return [replace(each, content=content, attempt=number, attempts=count) for each in found]

    def _frame(self) -> tuple[Report, Config]:
        request = self.request
        if not (self.event.workspace / ".git").exists():
            return Report(), read_config_file(request.config) if request.config else Config()
        with self.repository() as repository:
            commits = event_commits(repository, self.event, self.base)
            base, head = (
                repository.snapshot(commits.base),
                repository.snapshot(commits.head or self.event.sha),
            )
            configs = load_configs(repository.root, base, head, request.config)
        edits = [configs.edit] if configs.edit else []
        report = Report(base=commits.base, head=commits.head, edits=edits, notes=configs.notes(request))
        return report, configs.governing(request)

    @property
    def _is_stranger(self) -> bool:
        """Whether the pull request runs without this repository's secrets and with a read-only token."""
        pull = self.event.pull_request
        return bool(pull and (pull.fork or self.event.field("sender", "login") == "dependabot[bot]"))

    def _explain_fork(self, report: Report) -> None:
        for problem in report.problems:
            if self._is_stranger and problem.exit_code == Exit.UNDECIDED:
                problem.remedy = f"{problem.remedy} {_NO_SECRETS}"

    def _waive(self, report: Report, label: str, covers: Callable[[str], Covers]) -> None:
        number = pull_number(self.event)
        if number is None or not waivable(report):
            return
        report.waiver_label = label
        try:
            pull = read_pull(self.client, self.event.repository, number)
            if labelling := find_labelling(self.client, self.event, pull, label):
                judged = self.event.pull_request.head_sha if self.event.pull_request else pull.head_sha
                apply_waiver(report, label, labelling, covers(judged))
        except SageError as error:
            report.notes.append(f"A waiver could not be looked up, so none applies. {error.cause}")
