"""Keeps secrets out of reports. GitHub masks its logs, but not comments or artifacts."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, json, structs

from sage_action.report import Report
from sage_action.results import Trial

MASK = "***"
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|TOKEN(?!S|IZ)|(^|[_-])(KEYS?|PAT|PASS|AUTH|DSN|WEBHOOK)($|[_-])",
    re.IGNORECASE,
)
_NOT_THE_SECRET = re.compile(
    r"[_-](FILE|PATH|DIR|SOCK|ENV|NAME|TYPE|MODE|METHOD)$|COMMENT.KEY$|^GIT_CONFIG_KEY", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_SHORTEST = 8  # Masking a value such as "true" would garble the report and hide nothing.
_FIXED_WORDS = {
    "verdict",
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
}


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NOT_THE_SECRET.search(name)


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

    def trial(self, trial: Trial) -> None:
        for name in ("id", "input", "expected", "output", "reason"):
            if text := getattr(trial, name):
                setattr(trial, name, self.text(text))

    def report(self, report: Report) -> None:
        """Masks every text in place. One search of the JSON usually shows that there is nothing to mask."""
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
