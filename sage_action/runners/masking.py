"""Keeps secrets out of reports. GitHub masks its logs, but not comments or artifacts."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import pbkdf2_hmac
from typing import Any, TypeVar, cast

from msgspec import Struct, json, structs

from sage_action.report import Report
from sage_action.results import Trial

T = TypeVar("T")

MASK = "***"
_TAG = re.compile("\0secret [0-9a-f]{4}\0")
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|TOKEN(?!S|IZ)|(^|[_-])(KEYS?|PAT|PASS|AUTH|DSN|WEBHOOK)($|[_-])",
    re.IGNORECASE,
)
_NOT_THE_SECRET = re.compile(
    r"[_-](FILE|PATH|DIR|SOCK|ENV|NAME|TYPE|MODE|METHOD)$|COMMENT.KEY$|^GIT_CONFIG_KEY", re.IGNORECASE
)
_SURELY_SECRET = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|TOKEN|(API|ACCESS|PRIVATE)_?KEY|_(PASS|AUTH|DSN)$", re.IGNORECASE
)
_RANDOM_RUN = re.compile(r"[A-Za-z0-9+/]{16}")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST = 8  # Masking a value such as "true" would garble the report and hide nothing.
_FIXED_WORDS = {
    "verdict",
    "why",
    "outcome",
    "state",
    "kind",
    "change",
    "status",
    "usage",
    "policy",
    "decision",
    "check",
    "rounds",
    "fate",
    "unasked",
    "purpose",
    "first_pass",
    "doubts",
}


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NOT_THE_SECRET.search(name)


def is_credential(name: str, value: str) -> bool:
    """Tells a key from a setting whose name only looks like one, such as MODEL_KEY=small."""
    return looks_secret(name) and bool(_SURELY_SECRET.search(name) or _RANDOM_RUN.search(value))


@cache
def _tag(secret: str) -> str:
    """Is slow to make and two bytes long: enough to notice a new secret, and of little use in guessing it."""
    return f"\0secret {pbkdf2_hmac('sha256', os.fsencode(secret), b'sage-action', 100_000, 2).hex()}\0"


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(_with_texts(inner, change) for inner in value)
    if isinstance(value, dict):
        return {change(key): _with_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, Struct):
        return type(value)(*(_with_texts(inner, change) for inner in structs.astuple(value)))
    return value


class Masker:
    def __init__(self, env: Mapping[str, str], known: Iterable[str] = ()) -> None:
        values = [value for name, value in env.items() if looks_secret(name)]
        values += (password for value in env.values() for password in _URL_PASSWORD.findall(value))
        lines = {line.strip() for value in values for line in value.splitlines()}
        secrets = {line for line in lines if len(line) >= _SHORTEST} | {value for value in known if value}
        self._secrets = sorted(secrets, key=len, reverse=True)

    def add(self, secret: str) -> None:
        if len(secret) >= _SHORTEST and secret not in self._secrets:
            self._secrets = [secret, *self._secrets]

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        # Git allows file names that are not UTF-8, and JSON does not.
        return text if text.isascii() else text.encode(errors="replace").decode()

    def copy(self, value: T) -> T:
        """Gives a masked copy, and leaves the value as it is."""
        return cast(T, _with_texts(value, self.text))

    def sealed(self, value: T) -> T:
        """Gives a copy for the store, in which a short tag stands for each secret."""

        def seal(text: str) -> str:
            for secret in self._secrets:
                if secret in text:
                    text = text.replace(secret, _tag(secret))
            return text

        return cast(T, _with_texts(value, seal))

    def unsealed(self, value: T) -> T | None:
        """Puts the secrets back, so that a stored reply is graded as it came. None if one of them has changed."""

        def secret_of(tag: re.Match[str]) -> str:
            (secret,) = {secret for secret in self._secrets if _tag(secret) == tag[0]}
            return secret

        try:
            return cast(T, _with_texts(value, lambda text: _TAG.sub(secret_of, text)))
        except ValueError:
            return None

    def trial(self, trial: Trial) -> None:
        for name in ("id", "input", "expected", "output", "reason"):
            if text := getattr(trial, name):
                setattr(trial, name, self.text(text))
        if trial.assertions:
            trial.rename_assertions(self.text)

    def report(self, report: Report) -> None:
        """Masks every text in place. One search of the JSON usually shows that there is nothing to mask."""
        if not self._secrets:
            return
        with suppress(UnicodeEncodeError):
            whole = report.to_json()
            if not any(json.encode(secret)[1:-1] in whole for secret in self._secrets):
                return
        self.masked(report)

    def masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return type(value)(map(self.masked, value))
        if isinstance(value, dict):
            return {self.text(key): self.masked(inner) for key, inner in value.items()}
        if isinstance(value, Struct):
            for name in value.__struct_fields__:
                if name not in _FIXED_WORDS and (inner := getattr(value, name)):
                    structs.force_setattr(value, name, self.masked(inner))
        return value
