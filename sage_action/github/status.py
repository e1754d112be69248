"""Sets commit statuses."""

from typing import Literal

from sage_action.github.client import Client
from sage_action.github.runner import shorten

State = Literal["success", "failure", "error"]

_DESCRIPTION_LIMIT = 140
_CONTEXT_LIMIT = 255


def set_status(
    client: Client, repository: str, sha: str, key: str, state: State, text: str, url: str | None
) -> None:
    """Set the status `sage-action`, or `sage-action/<key>`. The latest of a name counts, so retrying is safe."""
    body = {
        "state": state,
        "context": _fitted(f"sage-action/{key}" if key else "sage-action", _CONTEXT_LIMIT),
        "description": _fitted(text, _DESCRIPTION_LIMIT),
        **({"target_url": url} if url else {}),
    }
    client.retrying(lambda: client.once("POST", f"/repos/{repository}/statuses/{sha}", body))


def _fitted(text: str, limit: int) -> str:
    """Cut `text` to `limit`, and drop what GitHub refuses: characters of four bytes, such as most emoji."""
    return shorten("".join(char for char in text if ord(char) <= 0xFFFF and char.isprintable()), limit)
