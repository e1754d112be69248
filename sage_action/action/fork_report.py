"""A report that a `workflow_run` job posts for a run that could not, such as a fork's."""

from pathlib import Path

from sage_action.errors import ConfigError, ResultsError, SageError
from sage_action.github.client import Client
from sage_action.github.event import Event
from sage_action.github.labels import find_labelling
from sage_action.github.pulls import Pull, pulls_of_run
from sage_action.report import Problem, Report
from sage_action.verdict.saved import open_report


def fork_report(path: Path, event: Event, client: Client) -> tuple[Report, list[Pull], SageError | None]:
    """Gives the report, the pull requests that it is for, and what is wrong with it.

    Where it goes is taken from the event alone. An unusable report becomes one that says so, lest an old verdict linger.
    """
    head = event.field("workflow_run", "head_sha")
    if event.name != "workflow_run" or not head:
        raise ConfigError(
            f"A saved report is published on 'workflow_run', not on '{event.name}'.",
            "See docs/required-check.md for the two workflows.",
        )
    pulls = pulls_of_run(client, event) if event.field("workflow_run", "event") == "pull_request" else []
    pulls = [pull for pull in pulls if pull.head_sha == head]
    fault = None
    try:
        report = open_report(path)
        for pull in pulls:
            _check_claims(report, event, client, pull)
    except ResultsError as error:
        report, fault = Report(problems=[Problem.of(error)]).concluded(), error
    report.pull_request_head = head
    report.run_url = event.field("workflow_run", "html_url") or None
    report.drop_commands()  # A maintainer would paste them into their shell.
    return report, pulls, fault


def _check_claims(report: Report, event: Event, client: Client, pull: Pull) -> None:
    remedy = "Run the gate's workflow again."
    if report.pull_request_head != pull.head_sha:
        raise ResultsError("The saved report is for another commit than its workflow run.", remedy)
    if report.batch or report.shard:
        raise ResultsError("The saved report is not the verdict on a pull request.", remedy)
    if report.passed and event.field("workflow_run", "conclusion") != "success":
        raise ResultsError("The saved report passes, but its workflow run did not succeed.", remedy)
    if report.waiver:
        labelling = find_labelling(client, event, pull, report.waiver.label)
        if labelling is None or labelling.actor != report.waiver.by:
            raise ResultsError("The saved report names a waiver that the pull request does not have.", remedy)
