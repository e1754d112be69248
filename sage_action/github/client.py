"""Calls GitHub's API, follows its rate-limit rules and gives up in bounded time."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import urljoin

import msgspec
import requests
from urllib3.util import parse_url

from sage_action.errors import SageError
from sage_action.github import trust

T = TypeVar("T")

BUDGET = 200.0
"""One client may spend this many seconds on requests and pauses together."""

_CONNECT_TIMEOUT = 3.0
_TRIES = 4
_TRIES_TO_CONNECT = 2
_REDIRECTS = 5
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "sage-action",
    "X-GitHub-Api-Version": "2022-11-28",
}
_LATER = "Re-run the job later."
_CHECK_URL = "Check GITHUB_API_URL and the runner's network."
_PERMISSIONS = (
    "Give the job `pull-requests: write` under `permissions:` (and `statuses: write` for a commit status). "
    "A pull request from a fork always gets a read-only token."
)


class GitHubError(SageError):
    """A request to GitHub failed."""


class Forbidden(GitHubError):
    """The token lacks a permission."""


class NotFound(GitHubError):
    """The resource is gone, or hidden from this token."""


class _Transient(GitHubError):
    """Another try may work, but this one may have taken effect."""


class _Unreachable(_Transient):
    """The connection failed."""


class _RateLimited(_Transient):
    """The request was turned away and had no effect."""

    def __init__(self, cause: str, wait: float | None) -> None:
        super().__init__(cause, _LATER)
        self.wait = wait


class Client:
    """Sends requests to GitHub and returns their replies as JSON. Paths start with a slash, after `api_url`."""

    def __init__(
        self, api_url: str, token: str, sleep: Callable[[float], None] = time.sleep, timeout: float = 15.0
    ) -> None:
        self._api_url = api_url.rstrip("/")
        self._token = token
        self._sleep = sleep
        self._timeout = (min(_CONNECT_TIMEOUT, timeout), timeout)
        self._spent = 0.0
        self._given_up: GitHubError | None = None

    def get(self, path: str) -> Any:
        return self.retrying(lambda: self.once("GET", path))

    def delete(self, path: str) -> None:
        self.retrying(lambda: self.once("DELETE", path))

    def query(self, graphql: str) -> Any:
        """Send a read-only GraphQL query and return the whole reply."""
        url = self._api_url.removesuffix("/v3") + "/graphql"
        return self.retrying(lambda: _json(self._send("POST", url, {"query": graphql})))

    def pages(self, path: str) -> Iterator[Any]:
        """Yield every item of a list, from all of its pages."""
        url: str | None = f"{self._api_url}{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            response = self.retrying(partial(self._send, "GET", url, None))
            items = _json(response)
            if not isinstance(items, list):
                raise GitHubError("GitHub's API sent something other than the list asked for.", _CHECK_URL)
            link = response.links.get("next")
            url = self._follow(response, link["url"]) if link else None
            yield from items

    def once(self, method: str, path: str, body: object = None) -> Any:
        """Send a request once. Call this inside `retrying`, with whatever makes repeating it safe."""
        return _json(self._send(method, self._api_url + path, body))

    def retrying(self, operation: Callable[[], T]) -> T:
        """Run `operation` again from its start whenever a call to `once` in it meets a passing fault."""
        try:
            return operation()
        except _Transient as fault:
            self._sleep(self._pause(fault, tries=1))
        import tenacity  # Only after a fault, because even a run with no change makes requests.

        def wait(state: tenacity.RetryCallState) -> float:
            assert state.outcome
            return self._pause(cast(_Transient, state.outcome.exception()), tries=state.attempt_number + 1)

        transient = tenacity.retry_if_exception_type(_Transient)
        return tenacity.Retrying(retry=transient, wait=wait, sleep=self._sleep)(operation)

    def _pause(self, fault: _Transient, tries: int) -> float:
        """Return the seconds to wait before the next try, or raise if there is to be none."""
        wait = 2.0 ** (tries - 1)
        if isinstance(fault, _RateLimited):
            wait = 60 * wait if fault.wait is None else max(fault.wait, wait)
        limit = _TRIES_TO_CONNECT if isinstance(fault, _Unreachable) else _TRIES
        if tries >= limit or self._spent + wait > BUDGET:
            error = GitHubError(fault.cause, fault.remedy)
            if isinstance(fault, _RateLimited | _Unreachable):
                # These hold for every path, and GitHub bans clients that ignore a rate limit.
                self._given_up = error
            raise error from None
        self._spent += wait
        return wait

    def _send(self, method: str, url: str, body: object) -> requests.Response:
        for _ in range(_REDIRECTS):
            response = self._exchange(method, url, body)
            if not response.is_redirect or response.status_code == 303:
                if response.status_code >= 300:
                    raise self._refusal(method, response)
                return response
            url = self._follow(response, response.headers["Location"])
        raise GitHubError("GitHub's API keeps redirecting.", _CHECK_URL)

    def _follow(self, response: requests.Response, target: str) -> str:
        try:
            url = urljoin(response.url, target)
            if _origin(url) == _origin(self._api_url):
                return url
        except ValueError:
            pass
        raise GitHubError("GitHub's API pointed to another server, which may not have the token.", _CHECK_URL)

    def _exchange(self, method: str, url: str, body: object) -> requests.Response:
        self._check_usable()
        started = time.monotonic()
        try:
            with trust.session() as session:
                return session.request(
                    method,
                    url,
                    json=body,
                    headers=_HEADERS,
                    auth=self._authorize,  # Given as a plain header, the token would lose to ~/.netrc.
                    timeout=self._timeout,
                    allow_redirects=False,
                )
        except requests.exceptions.SSLError:
            cause = f"No trusted connection to GitHub's API at {self._api_url} could be made."
            raise _Unreachable(cause, trust.REMEDY) from None
        except requests.ConnectionError as error:
            cause = f"The connection to GitHub's API at {self._api_url} failed ({type(error).__name__})."
            raise _Unreachable(cause, _CHECK_URL) from None
        except (requests.Timeout, requests.exceptions.ChunkedEncodingError):
            raise _Transient(f"GitHub's API sent no complete reply to a {method}.", _LATER) from None
        except (OSError, ValueError) as error:
            cause = self._redact(f"The request to GitHub's API failed: {error}.")
            raise GitHubError(cause, _CHECK_URL) from None
        finally:
            self._spent += time.monotonic() - started

    def _check_usable(self) -> None:
        if not self._api_url:
            raise GitHubError("GITHUB_API_URL is not set.", "Set it to the address of GitHub's API.")
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise GitHubError("The GitHub token is empty or malformed.", "Check the `github-token` input.")
        if self._given_up:
            raise self._given_up
        if self._spent > BUDGET:
            raise GitHubError(f"GitHub's API took more than {BUDGET:.0f} seconds in all.", _LATER)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _refusal(self, method: str, response: requests.Response) -> GitHubError:
        status, message = response.status_code, self._redact(_message(response))[:200].rstrip(".")
        cause = self._redact(f"GitHub answered {method} {parse_url(response.url).path} with {status}")
        cause += f": {message}." if message else "."
        if status in (403, 429):
            wait = _stated_wait(response)
            if status == 429 or wait is not None or "rate limit" in message.lower():
                return _RateLimited(cause, wait)
            return Forbidden(cause, _PERMISSIONS)
        if status >= 500:
            return _Transient(cause, _LATER)
        if status == 404:
            return NotFound(cause, "Check that the token may read this repository and its pull requests.")
        if status == 401:
            return GitHubError(cause, "Check the `github-token` input; the token may have expired.")
        return GitHubError(cause, "Re-run the job, and report this to sage-action if it happens again.")

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***")


def _origin(url: str) -> tuple[str | None, str | None, int]:
    # The parser that makes the connection, so that the two cannot disagree about the host.
    parts = parse_url(url)
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def _json(response: requests.Response) -> Any:
    try:
        return None if response.status_code == 204 else msgspec.json.decode(response.content)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise GitHubError("GitHub's API sent a reply that is not JSON.", _CHECK_URL) from None


def _message(response: requests.Response) -> str:
    try:
        return " ".join(str(_json(response)["message"]).split())
    except (GitHubError, KeyError, TypeError, RecursionError):
        return ""


def _stated_wait(response: requests.Response) -> float | None:
    """Return the pause that a rate limit's headers ask for. A secondary limit may name none."""
    headers, waits = response.headers, []
    if (after := headers.get("retry-after", "")).isdecimal():
        waits.append(float(after))
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        waits.append(float(reset) - time.time() + 1)
    return max(waits, default=None)
