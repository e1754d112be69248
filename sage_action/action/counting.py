"""Numbers the versions that a pull request tries. Under `spend_alpha`, one that is not on record cannot pass."""

from collections.abc import Mapping

from sage_action.action.job import WorkflowJob
from sage_action.config.policy import Policy
from sage_action.errors import ConfigError, Exit, ResultsError, SageError
from sage_action.github.attempts import Attempts
from sage_action.github.pulls import pull_number
from sage_action.report import Problem, Report

_FOR_STRANGERS = (
    "This run's token is read-only. If a second workflow posts the comment, re-run this job once it has. "
    "Otherwise a maintainer can push the edit to a branch of this repository."
)

Versions = Mapping[str, tuple[str, Policy]]
"""Gives each skill's version and policy, by its name."""


class Counting:
    def __init__(self, job: WorkflowJob) -> None:
        self._job = job
        self._unrecorded: dict[str, SageError] = {}

    def number(self, versions: Versions) -> dict[str, tuple[int, int]]:
        """Gives each skill's attempt, and how many it has had.

        One that spends α is recorded at once, so that it counts even if the run is cancelled or overtaken.
        """
        job, number = self._job, pull_number(self._job.event)
        spending = [(name, version) for name, (version, policy) in versions.items() if policy.spend_alpha]
        if number is None or not versions or "shard" in job.inputs:
            return {}
        if not job.wants("comment"):
            if spending:
                raise ConfigError(
                    "'spend_alpha' counts attempts in the comment, which is turned off.",
                    "Remove 'comment: false'.",
                )
            return {}
        sticky = job.sticky(number)
        try:
            comment = sticky.find()
        except SageError as error:
            if not spending:
                return {}
            cause = f"'spend_alpha' needs the earlier attempts, which could not be read. {error.cause}"
            raise ResultsError(cause, error.remedy) from None
        attempts = Attempts.of(comment.body if comment else "")
        if new := [tried for tried in spending if not attempts.has(*tried)]:
            try:
                sticky.record(new)
            except SageError as error:
                self._unrecorded = {name: error for name, _ in new}
        return {name: attempts.record(name, version) for name, (version, _) in versions.items()}

    def hold_back_unrecorded(self, report: Report) -> None:
        """Adds a problem for each skill that would pass on an attempt which could not be recorded."""
        passing = {each.skill: each for each in report.comparisons if each.check.exit_code == Exit.PASSED}
        for skill, comparison in passing.items():
            if error := self._unrecorded.get(skill or ""):
                cause = f"'spend_alpha' could not record this attempt, so it cannot pass. {error.cause}"
                remedy = _FOR_STRANGERS if self._job.is_stranger else error.remedy
                report.problems.append(Problem.of(ResultsError(cause, remedy), skill, comparison.policy))
        report.concluded()
