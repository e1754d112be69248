"""Finds and reads pull requests."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlencode

from sage_action.github.client import Client, GitHubError
from sage_action.github.event import Event

_QUEUE_REF = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")


class Pull(NamedTuple):
    """Describes a pull request as it is now. An event's payload shows it as it was, also on a re-run."""

    number: int
    head_sha: str
    head_ref: str
    head_repository: str | None
    """This is None for a deleted fork."""
    labels: frozenset[str]
    """The labels are in lower case, since GitHub ignores their case."""


def pull_number(event: Event) -> int | None:
    """Return the number of the event's pull request. A merge queue's event names it only in the ref."""
    if event.name == "merge_group":
        found = _QUEUE_REF.search(event.field("merge_group", "head_ref") or event.ref)
        return int(found[1]) if found else None
    return event.pull_request.number if event.pull_request else None


def read_pull(client: Client, repository: str, number: int) -> Pull:
    return _pull(client.get(f"/repos/{repository}/pulls/{number}"))


def pulls_of_run(client: Client, event: Event) -> list[Pull]:
    """Find the open pull requests of a `workflow_run` event, whose own list of them is empty for forks."""
    source = event.field("workflow_run", "head_repository", "full_name")
    branch = event.field("workflow_run", "head_branch")
    query = urlencode({"state": "open", "head": f"{source.partition('/')[0]}:{branch}"})
    pulls = map(_pull, client.pages(f"/repos/{event.repository}/pulls?{query}"))
    return [pull for pull in pulls if (pull.head_repository, pull.head_ref) == (source, branch)]


def _pull(reply: Any) -> Pull:
    match reply:
        case {"number": int(number), "head": {"sha": str(sha), "ref": str(ref)} as head}:
            labels = frozenset(label["name"].lower() for label in reply.get("labels") or ())
            return Pull(number, sha, ref, (head.get("repo") or {}).get("full_name"), labels)
    raise GitHubError("GitHub's reply names no head for the pull request.", "Check GITHUB_API_URL.")
