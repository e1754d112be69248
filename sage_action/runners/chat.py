"""Calls an OpenAI-compatible chat endpoint."""

import random
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import cast

import msgspec
import requests
import tenacity
from urllib3.exceptions import HTTPError, ReadTimeoutError

from sage_action.config.cases import Model
from sage_action.errors import ConfigError
from sage_action.runners import transport
from sage_action.runners.calls import CallFailed, Charge, Transcript
from sage_action.runners.completion import TryAgain, read_completion
from sage_action.runners.waiting import wait_asked

_TRIES = 4
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120
_CONNECT_SECONDS = 10
_LONGEST_CALL = 7 * 24 * 3600  # A socket refuses a timeout that is too large for the clock.
_REPLY_BYTES = 16 * 1024**2
_encode = msgspec.json.Encoder(decimal_format="number").encode


def endpoint(model: Model, env: Mapping[str, str]) -> str:
    url = model.url or env.get("OPENAI_BASE_URL", "")
    if not url.startswith(("http://", "https://")):
        raise ConfigError(
            f"The model '{model.name}' has no address that starts with http:// or https://.",
            "Set its 'url', or the variable OPENAI_BASE_URL.",
        )
    path, mark, query = url.partition("?")
    return f"{path.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"


class Chat:
    """Transport faults and rate limits are retried. A timeout is not, since the model may have been paid."""

    def __init__(self, model: Model, env: Mapping[str, str], timeout: float, connections: int) -> None:
        self._model, self._timeout = model, min(timeout, _LONGEST_CALL)
        self._url = endpoint(model, env)
        self._key = env.get(model.key_env or "", "").strip()
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, transport.Adapter(pool_maxsize=connections))

    def ask(
        self, system: str, user: str, charge: Charge, earlier: Iterable[tuple[str, str]] = ()
    ) -> Transcript:
        """Gives the model's answer within the timeout, which covers every try and the pauses between.

        `earlier` holds the conversation so far, as pairs of a message and its reply.
        """
        messages = [{"role": "system", "content": system}] if system.strip() else []
        for message, reply in earlier:
            messages += [{"role": "user", "content": message}, {"role": "assistant", "content": reply}]
        messages.append({"role": "user", "content": user})
        try:
            body = _encode({**self._model.params, "model": self._model.name, "messages": messages})
        except (TypeError, ValueError):
            raise CallFailed(
                "The request is not JSON. Check the model's 'params' and the files' names."
            ) from None
        deadline = time.monotonic() + self._timeout
        spent = Transcript("")
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TryAgain), wait=partial(_pause, deadline)
        )
        try:
            text = retrying(self._once, body, charge, deadline, spent)
        except CallFailed as failure:
            raise CallFailed(str(failure), spent) from None
        return Transcript(text, spent.tokens, spent.cost)

    def _once(self, body: bytes, charge: Charge, deadline: float, spent: Transcript) -> str:
        """Makes one try, and adds what it cost to `spent`."""
        charge()
        response, content = self._exchange(body, deadline)
        try:
            reply = read_completion(response.status_code, content, self._model.price)
        except CallFailed as failure:
            _add(spent, failure.spent)
            if isinstance(failure, TryAgain):
                failure.wait = wait_asked(response.headers, content)
            raise
        _add(spent, reply)
        return reply.text

    def _exchange(self, body: bytes, deadline: float) -> tuple[requests.Response, bytes]:
        late = CallFailed(f"The model did not answer within {self._timeout:g} s.")
        if (left := deadline - time.monotonic()) <= 0:
            raise late
        content, address = bytearray(), self._url.partition("?")[0]
        try:
            with (
                transport.until(deadline),
                self._session.post(
                    self._url,
                    data=body,
                    headers={"Content-Type": "application/json"},
                    auth=self._authorize,
                    timeout=(min(_CONNECT_SECONDS, left), left),
                    allow_redirects=False,
                    stream=True,
                ) as response,
            ):
                while chunk := response.raw.read1(65536, decode_content=True):
                    content += chunk
                    if len(content) > _REPLY_BYTES:
                        raise CallFailed("The model's reply is larger than 16 MiB.")
                return response, bytes(content)
        except (requests.ReadTimeout, ReadTimeoutError):
            raise late from None
        except (requests.ConnectionError, HTTPError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise CallFailed(
                    f"The certificate of {address} is not trusted. If a private authority signed it, "
                    "set SSL_CERT_FILE or REQUESTS_CA_BUNDLE to that authority's PEM file."
                ) from None
            raise TryAgain(f"The connection to {address} failed ({type(error).__name__}).") from None
        except (OSError, ValueError) as error:
            raise CallFailed(
                f"The request could not be sent ({type(error).__name__}). "
                "Check the URL, the key and any REQUESTS_CA_BUNDLE."
            ) from None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request


def _add(total: Transcript, more: Transcript | None) -> None:
    if more and more.tokens is not None:
        total.tokens = (total.tokens or 0) + more.tokens
    if more and more.cost is not None:
        total.cost = (total.cost or 0) + more.cost


def _pause(deadline: float, state: tenacity.RetryCallState) -> float:
    """Gives the seconds to wait before the next try, or raises if there is to be none."""
    fault = cast(TryAgain, state.outcome and state.outcome.exception())
    backoff = _FIRST_PAUSE * 2.0 ** (state.attempt_number - 1) * random.uniform(0.75, 1)
    wait = backoff if fault.wait is None else fault.wait
    if state.attempt_number >= _TRIES or wait > min(_LONGEST_PAUSE, deadline - time.monotonic()):
        raise fault
    return wait
