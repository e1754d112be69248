"""Reads how long a server asks its client to wait, from a response's headers or its body."""

import re
from collections.abc import Mapping
from contextlib import suppress

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from sage_action.readers import values

_BODY_BYTES = 20_000
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(\d{1,12}(?:\.\d+)?)"
_AMOUNT = re.compile(
    rf"{_NUMBER} ?(?=(?:ms|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|[smhd])(?![a-z]))"
    r"(ms|milli|[smhd])[a-z]*"
)
_DURATION = re.compile(
    r"(?:(?:again|retry|retrying|resets?|available) (?:in|after)|wait(?: for)?|retry[_-]?(?:delay|after)\W{1,6})"
    rf" ?(?:about |at least |~)?((?:{_AMOUNT.pattern}(?:,? (?:and )?)?)+)"
)
"""`try again in 1m3s`, `retry after 20 seconds`, or Google's `"retryDelay": "8s"`."""
_FIELD = re.compile(
    rf"retry[_-]?(?:delay|after)(?:[_-]?(ms)|[_-]?seconds)?[\\\"' :{{\s]{{1,30}}(?:seconds[\\\"' :]{{1,6}})?"
    rf"{_NUMBER}(?![\d.]| ?[a-z])"
)
"""`"retry_after": 20`, `"retry_after_ms": 450`, or `retry_delay { seconds: 8 }`."""


def wait_asked(headers: Mapping[str, str], content: bytes) -> float | None:
    """Gives the longest wait in seconds that a response names, since some round it down in one place."""
    waits = _in_body(content[:_BODY_BYTES].decode(errors="replace").lower())
    if (wait := _in_headers(headers)) is not None:
        waits.append(wait)
    return max(waits, default=None)


def _in_headers(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (amount := values.cost(headers.get(header))) is not None:
            return amount / unit
    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(headers.get("retry-after", ""))
    return None


def _in_body(body: str) -> list[float]:
    waits = [float(number) * _SECONDS[unit or "s"] for unit, number in _FIELD.findall(body)]
    for duration in _DURATION.finditer(body):
        waits.append(sum(float(number) * _SECONDS[unit] for number, unit in _AMOUNT.findall(duration[1])))
    return waits
