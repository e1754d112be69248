"""The graders that need no call. Each validates its expected value once, and returns the test for a reply."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from sage_action.config.cases import GraderName

Test = Callable[[str], str | None]
"""Gives what is wrong with a reply, or None."""

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")


class Options(NamedTuple):
    labels: tuple[str, ...] = ()
    tolerance: float = 0


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip().casefold()


def _equals(expected: str, _: Options) -> Test:
    return lambda reply: (
        None if _folded(reply) == _folded(expected) else "The reply is not the expected text."
    )


def _contains(expected: str, _: Options) -> Test:
    return lambda reply: None if _folded(expected) in _folded(reply) else f"The reply lacks '{expected}'."


def _regex(expected: str, _: Options) -> Test:
    try:
        pattern = re.compile(expected)
    except (re.error, OverflowError) as error:
        raise ValueError(f"'{expected}' is not a regular expression: {error}") from None
    return lambda reply: None if pattern.search(reply.strip()) else f"The reply does not match '{expected}'."


def _label(expected: str, options: Options) -> Test:
    labels = {_folded(label): label.strip() for label in options.labels}
    if _folded(expected) not in labels:
        raise ValueError(f"'{expected}' is not one of the labels")
    if len(labels) < 2:
        raise ValueError(f"'{expected}' is the only label; list them all, as in 'grader: {{label: [a, b]}}'")
    # Longest first, so that "not spam" does not also count as "spam".
    choices = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")

    def test(reply: str) -> str | None:
        found = dict.fromkeys(pattern.findall(_folded(reply)))
        if list(found) == [_folded(expected)]:
            return None
        return f"The reply names {' and '.join(labels[label] for label in found) or 'no label'}."

    return test


def _number(expected: str, options: Options) -> Test:
    def numbers(text: str) -> list[str]:
        return _NUMBER.findall(unicodedata.normalize("NFKC", text).replace("−", "-"))

    if len(found := numbers(expected)) != 1:
        raise ValueError(f"'{expected}' is not one number, written with a decimal point")
    target = Decimal(found[0].replace(",", ""))

    def test(reply: str) -> str | None:
        if not (given := numbers(reply)):
            return "The reply holds no number."
        close = abs(Decimal(given[-1].replace(",", "")) - target) <= Decimal(str(options.tolerance))
        return None if close else f"The reply's last number is {given[-1]}."

    return test


def _json(expected: str, _: Options) -> Test:
    try:
        target = json.loads(expected)
    except ValueError:
        raise ValueError(f"'{expected}' is not JSON") from None

    def test(reply: str) -> str | None:
        try:
            return None if _same(json_in(reply), target) else "The reply's JSON is not the expected value."
        except ValueError:
            return "The reply is not JSON."

    return test


def json_in(reply: str) -> Any:
    """The reply as JSON, or else its last fenced block. Raises ValueError."""
    for text in (reply, *re.findall(r"```\w*\s(.*?)```", reply, re.DOTALL)[-1:]):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    raise ValueError(reply)


def _same(one: Any, other: Any) -> bool:
    """In Python, true equals 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


CHECKS: dict[GraderName, Callable[[str, Options], Test]] = {
    "equals": _equals,
    "contains": _contains,
    "regex": _regex,
    "label": _label,
    "number": _number,
    "json": _json,
}
"""A grader raises ValueError for an expected value that it cannot use."""
