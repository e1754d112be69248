"""`sage-action action`"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from sage_action.action.commits import require_judgeable
from sage_action.action.job import WorkflowJob
from sage_action.action.step import Step
from sage_action.cli.console import Console
from sage_action.cli.options import as_keys
from sage_action.cli.publish import publish_saved
from sage_action.cli.workspace import default_cache, make_context, skill_patterns
from sage_action.errors import ConfigError, Exit
from sage_action.evaluate.context import Context
from sage_action.github.inputs import read_inputs
from sage_action.plan.commits import EMPTY
from sage_action.plan.request import Part, Request
from sage_action.render.plain import forecast_text
from sage_action.repo.repository import Repository
from sage_action.report import Report

_SETTINGS = ("command", "setup", "results", "lambda", "alpha", "tau", "mode")


@click.command()
def action() -> None:
    """What the GitHub Action runs: reads INPUT_* and the event, decides, and publishes."""
    job = WorkflowJob(read_inputs(os.environ))
    event = job.event
    os.chdir(event.workspace)
    if "publish" in job.inputs:
        publish_saved(Path(job.inputs["publish"]), job)
    out, cache = (
        Path(job.inputs.get("out", "sage-report")),
        Path(job.inputs.get("cache-dir") or default_cache()),
    )
    written = [
        next((path for path in (*reversed(to.parents), to) if not path.exists()), to) for to in (out, cache)
    ]
    console = Console(None if job.wants("plan") else out, job.secrets)
    context_for = partial(make_context, console, cache=cache, scope=job.publisher.key)
    if job.wants("plan"):
        _plan(job, console, context_for)
    pull = event.pull_request
    try:
        report = console.report(lambda: _decide(job, context_for))
        report.run_url, report.pull_request_head = event.run_url, pull.head_sha if pull else None
        console.save(report, page=report.newsworthy)
    finally:
        for folder in written:
            _hand_over(folder, event.workspace)
    console.show(report)
    if "shard" in job.inputs:  # The job that merges the shards speaks for them.
        sys.exit(report.exit_code)
    job.publisher.tell_runner(report, _as_the_host_sees(out / "report.json") if console.out else "")
    if job.wants("status") and not (job.wants("warm") and not pull):
        job.publisher.status(report, pull.head_sha if pull else event.sha)
    if pull and job.wants("comment"):
        job.publisher.comment(report, pull.number)
    sys.exit(report.exit_code)


def _plan(job: WorkflowJob, console: Console, context_for: Callable[[Repository], Context]) -> NoReturn:
    found = _step(job).forecast(context_for)
    console.print(found, forecast_text, as_json=False)
    job.publisher.runner.set_outputs({"matrix": json.dumps(found.matrix) if found.skills else ""})
    sys.exit(Exit.PASSED)


def _decide(job: WorkflowJob, context_for: Callable[[Repository], Context]) -> Report:
    inputs, step = job.inputs, _step(job)
    if "base-results" in inputs:
        return step.compare(Path(inputs["base-results"]), Path(inputs["head-results"]))
    return step.run(context_for, Path(inputs["merge"]) if "merge" in inputs else None)


def _step(job: WorkflowJob) -> Step:
    inputs, event = job.inputs, job.event
    job.check_switches()
    require_judgeable(event)
    proposed = bool(event.pull_request) or event.name == "merge_group"
    if proposed and job.wants("warm"):
        raise ConfigError(
            "'warm' judges nothing, so it would pass any pull request.", "Set it only on 'push'."
        )
    files = [Path(inputs[name]) for name in ("base-results", "head-results") if name in inputs]
    if files and (len(files) == 1 or "command" in inputs):
        raise ConfigError(
            "The inputs 'base-results' and 'head-results' go together, and replace 'command'.",
            "Give both of them and no 'command', or neither.",
        )
    base = None if proposed else inputs.get("base")
    request = Request(
        as_keys({name: inputs.get(name) for name in _SETTINGS}),
        skill_patterns(map(str.strip, inputs.get("skill", "").splitlines()), Path.cwd()),
        Path(inputs["config"]).resolve() if "config" in inputs else None,
        empty_base=base == EMPTY,
        warm=job.wants("warm"),
        shard=Part.parse(inputs["shard"]) if "shard" in inputs else None,
        # Inputs that are a whole gate by themselves are base's configuration, and head may not add to it.
        adopt_config=not (files or {"skill", "command"} <= inputs.keys()),
    )
    return Step(
        event, request, job.client, job.repository, base, job.publisher.key if job.wants("comment") else None
    )


def _as_the_host_sees(path: Path) -> str:
    """The container mounts the workspace elsewhere, so only a relative path holds on both."""
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def _hand_over(folder: Path, workspace: Path) -> None:
    """The container runs as root, and root's files would break the next checkout on a self-hosted runner."""
    owner = workspace.stat()
    if os.geteuid() == 0 and owner.st_uid != 0:
        for path in (folder, *folder.rglob("*")):
            with suppress(OSError):
                if path.lstat().st_uid == 0:
                    os.lchown(path, owner.st_uid, owner.st_gid)
