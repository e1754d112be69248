"""Tells which values are secrets, and how a program may spell them."""

import html
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, quote_plus, unquote

SHORTEST = 8  # Masking a value such as "true" would garble the report and hide nothing.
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
_URL_QUERY = re.compile(r"://[^\s?]*\?([^\s#]+)")
_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.*\.env")
_SETTING_NAME = re.compile(r"MODEL|DEPLOYMENT|VERSION|COMMIT|(^|_)(SHA|REV|REVISION)$", re.IGNORECASE)
_PASSWORD_NAME = re.compile(r"_PWD?$", re.IGNORECASE)
_LOOSE_ASSIGNMENT = re.compile(r"(\w+)\s*[=:]\s*['\"]?([^\s'\"]+)")
_FILE_FIELD = re.compile(r"""([\w-]+)"?[ \t]*[=:][ \t]*("(?:[^"\\]|\\.)*"|[^\s"{\[]+)""")
_ADDRESS_NAME = re.compile(r"_(ur[il]|source|process)$|^subject_token_field")
_PRIVATE_KEY = re.compile(r"BEGIN [A-Z ]*PRIVATE KEY-----(.*?)-----END", re.DOTALL)
_WORD = re.compile(r"[\w+=-]+", re.ASCII)
_RANDOM = re.compile(
    r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}|[a-z\d]{24}|[a-f\d]{8}(-[a-f\d]{4}){3}", re.IGNORECASE
)


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NOT_THE_SECRET.search(name)


def is_credential(name: str, value: str) -> bool:
    """Tells a key from a setting whose name only looks like one, such as MODEL_KEY=small."""
    return looks_secret(name) and bool(_SURELY_SECRET.search(name) or _RANDOM_RUN.search(value))


def in_variables(env: Mapping[str, str]) -> Iterator[str]:
    for name, value in env.items():
        if looks_secret(name):
            yield value
        yield from _in_urls(value)


def _in_urls(text: str) -> Iterator[str]:
    for password in _URL_PASSWORD.findall(text):
        yield from (password, unquote(password))
    for query in _URL_QUERY.findall(text):
        yield from (value for name, value in parse_qsl(query.replace("+", "%2B")) if looks_secret(name))


class Headers(NamedTuple):
    plain: list[str]
    """Whole lines."""
    secret: list[str]
    """Values, also without a scheme such as `Bearer`."""


def split_headers(text: str) -> Headers:
    headers = Headers([], [])
    for line in re.split(r"\n|\\n", text):
        name, _, value = (part.strip() for part in line.partition(":"))
        if value and (_holds_secret(name) or _RANDOM.search(value)):
            headers.secret.extend([value, value.split()[-1]])
        elif name:
            headers.plain.append(line.strip())
    return headers


def in_credentials_file(file: Path) -> Iterator[str]:
    """Reads JSON, INI, a private key, or a lone token."""
    try:
        text = file.read_text("utf-8", errors="replace")
    except OSError:
        return
    if len(text.split()) == 1 and not text.lstrip().startswith("{"):
        yield text
    for name, value in _FILE_FIELD.findall(text):
        if _holds_secret(name) and not _ADDRESS_NAME.search(name) and "PRIVATE KEY" not in value:
            yield from value.strip('"').split()[-1:]
    yield from _PRIVATE_KEY.findall(text.replace("\\n", "\n"))


def _holds_secret(field: str) -> bool:
    return looks_secret(field) or field.lower().endswith(("authorization", "cookie"))


def in_linked(paths: Iterable[Path]) -> Iterator[str]:
    """Reads each `.env` file that is linked, or lies at the top of a linked folder."""
    for path in paths:
        for file in (path, *path.glob("*env*")):
            with suppress(OSError):  # What the gate cannot read, its commands cannot either.
                if _ENV_FILE.fullmatch(file.name) and file.is_file():
                    yield from _in_env_file(file.read_bytes())


def _in_env_file(content: bytes) -> Iterator[str]:
    """Such a file is there for keys, so a random word is a secret under a plain name too."""
    for name, value in _assignments(content.decode(json.detect_encoding(content), "replace")):
        yield from _in_urls(value)
        if _SETTING_NAME.search(name) and not is_credential(name, value):
            continue
        if looks_secret(name) or _PASSWORD_NAME.search(name):
            yield value
        else:
            yield from (word.strip("=") for word in _WORD.findall(value) if _RANDOM.search(word))


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Includes comments, and lines in another dialect, such as `NAME: value`."""
    from dotenv.parser import parse_stream

    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value:
            yield line.key, line.value.strip("`")
        else:
            yield from _LOOSE_ASSIGNMENT.findall(line.original.string)


def _json(text: str, *, only_ascii: bool = True) -> str:
    return json.dumps(text, ensure_ascii=only_ascii)[1:-1]


_quoted = partial(quote, errors="replace")
_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    _json,
    partial(_json, only_ascii=False),
    lambda text: _json(text).replace("/", "\\/"),
    lambda text: re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", _json(text, only_ascii=False)),
    _quoted,
    partial(_quoted, safe=""),
    partial(quote_plus, errors="replace"),
    lambda text: re.sub("%..", lambda found: found[0].lower(), _quoted(text, safe="")),
    html.escape,
    partial(html.escape, quote=False),
)


@cache
def spellings(secret: str) -> tuple[str, ...]:
    """Gives the secret itself, and then as JSON, a URL or XML holds it, also one within another.

    The store names a spelling by its place here, so a new one must come last.
    """
    return tuple(dict.fromkeys(outer(inner(secret)) for outer in _ESCAPES for inner in _ESCAPES))
