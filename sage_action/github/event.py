"""Reads the action's inputs, and the event that started this workflow run."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sage_action.errors import ConfigError

_REQUIRED = ("GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_REPOSITORY", "GITHUB_SHA", "GITHUB_WORKSPACE")
_PREFIX = "INPUT_"
_REMEDY = "Run this as a step of a GitHub Actions workflow; anywhere else, use `sage-action run`."


@dataclass(frozen=True)
class PullRequest:
    number: int
    head_sha: str
    base_sha: str
    """This comes from the payload, and can lag behind the merge commit's first parent."""
    base_ref: str
    fork: bool
    closed: bool = False
    merged: bool = False
    retargeted: bool = False
    """This event changed the base branch."""
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Event:
    name: str
    sha: str
    ref: str
    repository: str
    api_url: str
    server_url: str
    run_url: str | None
    workspace: Path
    pull_request: PullRequest | None
    payload: dict[str, Any] = dataclasses.field(repr=False)

    def field(self, *path: str) -> str:
        """Return the text at `path` in the payload, or "" where there is none."""
        value: Any = self.payload
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""


def read_inputs(env: Mapping[str, str]) -> dict[str, str]:
    """Return the inputs that are set, by the names that action.yml gives them.

    The runner keeps hyphens in these variables and some shells drop such names, so `_` counts as `-`.
    """
    return {
        name.removeprefix(_PREFIX).lower().replace("_", "-"): value.strip()
        for name, value in env.items()
        if name.startswith(_PREFIX) and value.strip()
    }


def read_event(env: Mapping[str, str]) -> Event:
    """Read the event from the runner's variables and its payload file.

    URLs have no defaults, so that a token never goes to a server that the runner did not name.
    """
    if missing := [name for name in _REQUIRED if not env.get(name)]:
        raise ConfigError(f"The environment lacks {', '.join(missing)}.", _REMEDY)
    payload = _read_payload(Path(env["GITHUB_EVENT_PATH"]))
    name, repository = env["GITHUB_EVENT_NAME"], env["GITHUB_REPOSITORY"]
    server_url = env.get("GITHUB_SERVER_URL", "").rstrip("/")
    run_id = env.get("GITHUB_RUN_ID")
    return Event(
        name=name,
        sha=env["GITHUB_SHA"],
        ref=env.get("GITHUB_REF", ""),
        repository=repository,
        api_url=env.get("GITHUB_API_URL", "").rstrip("/"),
        server_url=server_url,
        run_url=f"{server_url}/{repository}/actions/runs/{run_id}" if server_url and run_id else None,
        workspace=Path(env["GITHUB_WORKSPACE"]),
        pull_request=_pull_request(payload, repository) if name.startswith("pull_request") else None,
        payload=payload,
    )


def _read_payload(path: Path) -> dict[str, Any]:
    try:
        payload = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"The event payload {path} cannot be read: {error}.", _REMEDY) from None
    if not isinstance(payload, dict):
        raise ConfigError(f"The event payload {path} is not a JSON object.", _REMEDY)
    return payload


def _pull_request(payload: dict[str, Any], repository: str) -> PullRequest:
    pull = payload.get("pull_request", {})
    match pull:
        case {
            "number": int(number),
            "head": {"sha": str(head_sha)} as head,
            "base": {"sha": str(base_sha), "ref": str(base_ref)},
        }:
            changes, labels = payload.get("changes"), pull.get("labels")
            labels = labels if isinstance(labels, list) else []
            return PullRequest(
                number,
                head_sha,
                base_sha,
                base_ref,
                _is_fork(head, repository),
                closed=pull.get("state") == "closed",
                merged=bool(pull.get("merged") or pull.get("merged_at")),
                retargeted=isinstance(changes, dict) and "base" in changes,
                labels=tuple(sorted(str(label.get("name")) for label in labels if isinstance(label, dict))),
            )
    raise ConfigError("The event payload lacks the pull request's number, head or base.", _REMEDY)


def _is_fork(head: Mapping[str, Any], repository: str) -> bool:
    # The repository's own `fork` flag is no guide: it is also true for a branch inside a fork.
    match head.get("repo"):
        case {"full_name": str(name)}:
            return name.lower() != repository.lower()
    return True  # A deleted fork is null.
