"""Finds who put a label on a pull request, and on which commit. GitHub records only the first."""

import time
from typing import NamedTuple
from urllib.parse import urlencode

from msgspec import Struct

from sage_action.github.client import Client, Forbidden, NotFound
from sage_action.github.event import Event
from sage_action.github.pulls import Pull
from sage_action.github.replies import Label, Repository, Sha, Time, expect

_RUN_DELAY = 30
"""A run is listed at most this many seconds after the event that starts it."""


class _Actor(Struct):
    login: str = "ghost"


class _Entry(Struct):
    event: str | None = None
    label: Label | None = None
    actor: _Actor | None = None
    created_at: Time | None = None
    sha: Sha | None = None


class _Run(Struct):
    id: int
    created_at: Time
    head_sha: Sha
    head_repository: Repository | None = None


class _Runs(Struct):
    workflow_runs: list[_Run]


class Labelling(NamedTuple):
    actor: str
    commit: str | None
    """This was the pull request's head when the label was added. It is None if that cannot be shown."""


def find_labelling(client: Client, event: Event, pull: Pull, label: str) -> Labelling | None:
    """Find the latest time that `label` was added, if the pull request still has it."""
    if label.lower() not in pull.labels:
        return None
    entries = list(client.pages(f"/repos/{event.repository}/issues/{pull.number}/timeline"))
    timeline = expect(entries, list[_Entry], "a timeline")
    added = [n for n, entry in enumerate(timeline) if _adds(entry, label)]
    if not added:
        return None
    entry = timeline[added[-1]]
    actor = (entry.actor or _Actor()).login
    if (
        event.pull_request
        and event.field("action") == "labeled"
        and event.field("label", "name").lower() == label.lower()
    ):
        return Labelling(actor, event.pull_request.head_sha)
    if entry.created_at is None:
        return Labelling(actor, None)
    labelled = entry.created_at.timestamp()
    commit = _head_in_runs(client, event.repository, pull, labelled)
    if commit is None:
        commit = _head_in_timeline(timeline, added[-1])
        updated = event.field("pull_request", "updated_at")
        pushed_later = event.field("action") == "synchronize" and updated > _spelled(labelled)
        if pushed_later and event.pull_request and commit == event.pull_request.head_sha:
            commit = None
    return Labelling(actor, commit)


def _adds(entry: _Entry, label: str) -> bool:
    return entry.event == "labeled" and entry.label is not None and entry.label.name.lower() == label.lower()


def _spelled(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _head_in_runs(client: Client, repository: str, pull: Pull, labelled: float) -> str | None:
    """Return the head of the last workflow run before the label. Every push starts one, dated by GitHub's clock.

    A pull request that was opened with the label has no such run, and then its first one counts.
    """
    latest = labelled + _RUN_DELAY
    query = urlencode(
        {
            "event": "pull_request",
            "branch": pull.head_ref,
            "created": f"<={_spelled(latest)}",
            "per_page": 100,
        }
    )
    try:
        reply = client.get(f"/repos/{repository}/actions/runs?{query}")
    except (Forbidden, NotFound):
        return None
    # Runs are listed by the branch's name, which an earlier pull request may have used too.
    opened = pull.opened.timestamp() if pull.opened else 0
    runs = sorted(
        (run.created_at.timestamp(), run.id, run.head_sha)
        for run in expect(reply, _Runs, "a list of workflow runs").workflow_runs
        if opened <= run.created_at.timestamp() <= latest
        and (run.head_repository or Repository()).full_name == pull.head_repository
    )
    if before := [sha for started, _, sha in runs if started <= labelled]:
        return before[-1]
    return runs[0][2] if runs else None


def _head_in_timeline(timeline: list[_Entry], labelled_at: int) -> str | None:
    """Return the last commit before the label in the timeline, unless a force push followed.

    This is weaker evidence than a run: a commit is placed by its own date, which can be earlier than its push.
    """
    if any(entry.event == "head_ref_force_pushed" for entry in timeline[labelled_at:]):
        return None
    commits = [entry.sha for entry in timeline[:labelled_at] if entry.event == "committed"]
    return commits[-1] if commits else None
