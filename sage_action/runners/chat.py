"""Calls an OpenAI-compatible chat endpoint."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import msgspec
import requests
import tenacity
from urllib3.exceptions import HTTPError, InvalidHeader, ReadTimeoutError
from urllib3.util import Retry

from sage_action.config.cases import Model
from sage_action.errors import ConfigError
from sage_action.readers import values
from sage_action.runners.calls import CallFailed, Charge, Transcript

_TRIES = 4
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120
_CONNECT_SECONDS = 10
_REPLY_BYTES = 16 * 1024**2
_encode = msgspec.json.Encoder(decimal_format="number").encode


class _TryAgain(CallFailed):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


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
        self._model, self._timeout = model, timeout
        self._url = endpoint(model, env)
        self._key = env.get(model.key_env or "", "").strip()
        self._session = requests.Session()
        self._session.mount(self._url, requests.adapters.HTTPAdapter(pool_maxsize=connections))

    def ask(self, system: str, user: str, charge: Charge) -> Transcript:
        messages = [{"role": "system", "content": system}] if system.strip() else []
        messages.append({"role": "user", "content": user})
        body = _encode({**self._model.params, "model": self._model.name, "messages": messages})
        passing = tenacity.retry_if_exception_type(_TryAgain)
        return tenacity.Retrying(retry=passing, wait=_pause)(self._once, body, charge)

    def _once(self, body: bytes, charge: Charge) -> Transcript:
        charge()
        response, content = self._exchange(body)
        try:
            data = msgspec.json.decode(content)
        except (ValueError, msgspec.DecodeError, RecursionError):
            data = None
        if response.status_code == 200:
            return self._reply(data)
        error = data.get("error", data) if isinstance(data, dict) else content.decode(errors="replace")
        detail = error.get("message", error) if isinstance(error, dict) else error
        message = f"The model's API answered {response.status_code}: {' '.join(str(detail).split())[:500]}"
        # A 429 for an empty account will not clear by waiting.
        passing = response.status_code in (408, 409, 429) or response.status_code >= 500
        if passing and b"insufficient_quota" not in content:
            raise _TryAgain(message, _retry_after(response))
        raise CallFailed(message)

    def _exchange(self, body: bytes) -> tuple[requests.Response, bytes]:
        late = CallFailed(f"The model did not answer within {self._timeout:g} s.")
        deadline, content = time.monotonic() + self._timeout, b""
        try:
            with self._session.post(
                self._url,
                data=body,
                headers={"Content-Type": "application/json"},
                auth=self._authorize,
                timeout=(min(_CONNECT_SECONDS, self._timeout), self._timeout),
                allow_redirects=False,
                stream=True,
            ) as response:
                # Some gateways send blank lines to keep a hung request alive, which a read timeout never sees.
                while chunk := response.raw.read1(65536, decode_content=True):
                    content += chunk
                    if time.monotonic() > deadline:
                        raise late
                    if len(content) > _REPLY_BYTES:
                        raise CallFailed("The model's reply is larger than 16 MiB.")
                return response, content
        except (requests.ReadTimeout, ReadTimeoutError):
            raise late from None
        except (requests.ConnectionError, HTTPError) as error:
            raise _TryAgain(
                f"The connection to {self._url.partition('?')[0]} failed ({type(error).__name__})."
            ) from None
        except (requests.RequestException, ValueError) as error:
            raise CallFailed(
                f"The request could not be sent ({type(error).__name__}). Check the URL and the key."
            ) from None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _reply(self, data: Any) -> Transcript:
        match data:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                spent = self._spent(data.get("usage"))
            case _:
                raise CallFailed(f"The model's API sent no chat completion: {values.show(data)}")
        reason = choice.get("finish_reason")
        if reason == "length":
            raise CallFailed(
                "The reply was cut off at the token limit. Raise it under the model's 'params'.", spent
            )
        text = message.get("content")
        if isinstance(text, list):
            text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
        text = message.get("refusal") or text
        if reason in ("content_filter", "error") or not isinstance(text, str):
            raise CallFailed(f"The model gave no whole answer (finish reason: {reason}).", spent)
        return Transcript(text, spent.tokens, spent.cost)

    def _spent(self, usage: Any) -> Transcript:
        if not isinstance(usage, dict):
            return Transcript("")
        read, written = (values.tokens(usage.get(f"{part}_tokens")) or 0 for part in ("prompt", "completion"))
        price = self._model.price
        cost = (
            (read * price.input + written * price.output) / 1e6 if price else values.cost(usage.get("cost"))
        )
        return Transcript("", values.tokens(usage.get("total_tokens")) or read + written, cost)


def _pause(state: tenacity.RetryCallState) -> float:
    """Return the seconds to wait before the next try, or raise if there is to be none."""
    fault = cast(_TryAgain, state.outcome and state.outcome.exception())
    backoff = _FIRST_PAUSE * 2.0 ** (state.attempt_number - 1) * random.uniform(0.75, 1)
    wait = backoff if fault.wait is None else fault.wait
    if state.attempt_number >= _TRIES or wait > _LONGEST_PAUSE:
        raise fault
    return wait


def _retry_after(response: requests.Response) -> float | None:
    for header, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (amount := values.cost(response.headers.get(header))) is not None:
            return amount / unit
    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(response.headers.get("retry-after", ""))
    return None
