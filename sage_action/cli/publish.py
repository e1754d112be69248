"""`sage-action publish`"""

import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from sage_action.action.fork_report import fork_report
from sage_action.action.job import WorkflowJob
from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.errors import Exit
from sage_action.github.inputs import read_inputs


@click.command()
@click.argument("report", type=options.PATH)
@click.option("--comment-key", default="", metavar="KEY", help="The key that the gate's own step uses.")
@click.option("--status", is_flag=True, help="Also set a commit status.")
def publish(report: Path, comment_key: str, status: bool) -> None:
    """Post a saved report from a workflow_run job. The token is $GITHUB_TOKEN.

    Exits 0 once the report is posted, whatever its verdict.
    """
    given = {
        "github-token": os.environ.get("GITHUB_TOKEN"),
        "comment-key": comment_key,
        "status": status and "true",
    }
    publish_saved(
        report, WorkflowJob(read_inputs(os.environ) | {name: value for name, value in given.items() if value})
    )


def publish_saved(path: Path, job: WorkflowJob) -> NoReturn:
    job.check_switches()
    console = Console(secrets=job.secrets)
    report, pulls, fault = fork_report(path, job.event, job.client)
    if not pulls:
        console.log("No open pull request has the run's commit as its head, so nothing is posted.")
        sys.exit(Exit.PASSED)
    console.masker.report(report)
    console.show(report)
    job.publisher.tell_runner(report, str(path / "report.json" if path.is_dir() else path))
    posted = [job.publisher.comment(report, pull.number) for pull in pulls if job.wants("comment")]
    if job.wants("status"):
        posted.append(job.publisher.status(report, pulls[0].head_sha))
    sys.exit(Exit.PASSED if all(posted) and not fault else Exit.UNDECIDED)
