"""Finds who put a label on a pull request, and on which commit. GitHub records only the first."""

from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from sage_action.github.client import Client, Forbidden, NotFound
from sage_action.github.event import Event
from sage_action.github.pulls import Pull


class Labelling(NamedTuple):
    actor: str
    commit: str | None
    """This was the pull request's head when the label was added. It is None if that cannot be shown."""


def find_labelling(client: Client, event: Event, pull: Pull, label: str) -> Labelling | None:
    """Find the latest time that `label` was added, if the pull request still has it."""
    if label.lower() not in pull.labels:
        return None
    timeline = list(client.pages(f"/repos/{event.repository}/issues/{pull.number}/timeline"))
    added = [n for n, entry in enumerate(timeline) if _adds(entry, label)]
    if not added:
        return None
    entry = timeline[added[-1]]
    actor, time = (entry.get("actor") or {}).get("login", "ghost"), entry["created_at"]
    if (
        event.pull_request
        and event.field("action") == "labeled"
        and event.field("label", "name").lower() == label.lower()
    ):
        return Labelling(actor, event.pull_request.head_sha)
    commit = _head_of_last_run(client, event.repository, pull, time)
    if commit is None:
        commit = _head_in_timeline(timeline, added[-1])
        pushed_later = (
            event.field("action") == "synchronize" and event.field("pull_request", "updated_at") > time
        )
        if pushed_later and event.pull_request and commit == event.pull_request.head_sha:
            commit = None
    return Labelling(actor, commit)


def _adds(entry: dict[str, Any], label: str) -> bool:
    return entry.get("event") == "labeled" and entry["label"]["name"].lower() == label.lower()


def _head_of_last_run(client: Client, repository: str, pull: Pull, time: str) -> str | None:
    """Return the head of the last workflow run up to `time`. Every push starts one, dated by GitHub's clock."""
    query = urlencode(
        {"event": "pull_request", "branch": pull.head_ref, "created": f"<={time}", "per_page": 100}
    )
    with suppress(Forbidden, NotFound):
        runs = [
            (run["created_at"], run["id"], str(run["head_sha"]))
            for run in client.get(f"/repos/{repository}/actions/runs?{query}")["workflow_runs"]
            if run["created_at"] <= time
            and (run["head_repository"] or {}).get("full_name") == pull.head_repository
        ]
        return max(runs)[2] if runs else None
    return None


def _head_in_timeline(timeline: list[dict[str, Any]], labelled_at: int) -> str | None:
    """Return the last commit before the label in the timeline, unless a force push followed.

    This is weaker evidence than a run: a commit is placed by its own date, which can be earlier than its push.
    """
    if any(entry.get("event") == "head_ref_force_pushed" for entry in timeline[labelled_at:]):
        return None
    commits = [str(entry["sha"]) for entry in timeline[:labelled_at] if entry.get("event") == "committed"]
    return commits[-1] if commits else None
