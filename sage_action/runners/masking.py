"""Keeps secrets out of all that leaves the gate. GitHub masks its logs, but not comments, caches or artifacts.

Results are judged as they came. The store seals them, and whatever is shown or saved is masked last.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from hashlib import pbkdf2_hmac
from itertools import count
from threading import Lock
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct, json, structs

from sage_action.runners.secrets import SHORTEST, in_variables, spellings

T = TypeVar("T")

MASK = "***"
_TAG = re.compile(r"\0secret ([0-9a-f]{4})(?: (\d+) (\d+) (\d+))?\0")
_CUT = re.compile(r"(\n\[… [^…]{1,60} …\]\n|…)")
_SHORTEST_PIECE = 4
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
"""The fields that hold the gate's own words, which a report needs in order to open."""


class _Piece(NamedTuple):
    """One spelling of a secret, or what a cut has left of it."""

    secret: str
    spelling: int
    start: int
    end: int

    @property
    def tag(self) -> str:
        if self == (self.secret, 0, 0, len(self.secret)):
            return f"\0secret {_digest(self.secret)}\0"
        return f"\0secret {_digest(self.secret)} {self.spelling} {self.start} {self.end}\0"


@cache
def _digest(secret: str) -> str:
    """Is slow to make and two bytes long: enough to notice a new secret, and of little use in guessing it."""
    return pbkdf2_hmac("sha256", os.fsencode(secret), b"sage-action", 100_000, 2).hex()


class Masker:
    def __init__(self, env: Mapping[str, str], known: Iterable[str] = ()) -> None:
        self._secrets = {value for value in known if value}
        self._adding = Lock()
        self.spellings: dict[str, _Piece] = {}
        """All that is masked, the longest first."""
        self.add(*in_variables(env))

    def add(self, *values: str) -> None:
        lines = {line.strip() for value in values for line in value.splitlines()}
        with self._adding:
            self._secrets = self._secrets | {line for line in lines if len(line) >= SHORTEST}
            found = {
                text: _Piece(secret, number, 0, len(text))
                for secret in sorted(self._secrets)
                for number, text in enumerate(spellings(secret))
            }
            self.spellings = {text: found[text] for text in sorted(found, key=len, reverse=True)}

    def text(self, text: str, mask: str = MASK) -> str:
        text = self._replaced(text, lambda _: mask)
        # Git allows file names that are not UTF-8, and JSON does not.
        return text if text.isascii() else text.encode(errors="replace").decode()

    def masked(self, value: T) -> T:
        """Masks every text in a value, and leaves the original as it is.

        Texts that differed still do, as `***` and `***(2)`, so that no two ids or providers become one.
        """
        if self._is_clean(value):
            return value
        texts: dict[str, str] = {}
        _with_texts(value, lambda text: texts.setdefault(text, self.text(text)), _FIXED_WORDS)
        taken = {text for text, shown in texts.items() if text == shown}
        for text in [text for text in texts if text not in taken]:
            numbers = count(2)
            while texts[text] in taken and MASK in texts[text]:
                texts[text] = self.text(text, f"{MASK}({next(numbers)})")
            taken.add(texts[text])
        return cast(T, _with_texts(value, texts.__getitem__, _FIXED_WORDS))

    def sealed(self, value: T) -> T:
        """Gives the value for the store, with a short tag in place of each secret."""
        if self._is_clean(value):
            return value
        return cast(T, _with_texts(value, lambda text: self._replaced(text, lambda piece: piece.tag)))

    def unsealed(self, stored: bytes) -> bytes:
        """Puts the secrets back into JSON. Raises ValueError if one of them has changed."""

        def original(tag: re.Match[str]) -> str:
            (secret,) = (secret for secret in self._secrets if _digest(secret) == tag[1])
            if tag[2] is None:
                return secret
            return spellings(secret)[int(tag[2])][int(tag[3]) : int(tag[4])]

        if b"\\u0000secret " not in stored:
            return stored
        return json.encode(_with_texts(json.decode(stored), lambda text: _TAG.sub(original, text)))

    def _is_clean(self, value: object) -> bool:
        """One search of the JSON usually shows that there is nothing to mask."""
        try:
            whole = json.encode(value)
            written = [json.encode(text)[1:-1] for text in self.spellings]
        except (UnicodeEncodeError, TypeError):
            return False
        if "…".encode() in whole:
            written = [end for text in written for end in (text[:_SHORTEST_PIECE], text[-_SHORTEST_PIECE:])]
        return not any(text in whole for text in written)

    def _replaced(self, text: str, stand_in: Callable[[_Piece], str]) -> str:
        for spelling, piece in self.spellings.items():
            if spelling in text:
                text = text.replace(spelling, stand_in(piece))
        if "…" not in text:
            return text
        parts = _CUT.split(text)
        for cut in range(1, len(parts), 2):
            if start := max(self._starts(parts[cut - 1]), key=_length, default=None):
                parts[cut - 1] = parts[cut - 1][: -_length(start)] + stand_in(start)
            if end := max(self._ends(parts[cut + 1]), key=_length, default=None):
                parts[cut + 1] = stand_in(end) + parts[cut + 1][_length(end) :]
        return "".join(parts)

    def _starts(self, before_cut: str) -> Iterator[_Piece]:
        """Finds the starts of secrets with which a text ends."""
        for spelling, piece in self.spellings.items():
            if spelling[:_SHORTEST_PIECE] in before_cut[-len(spelling) :]:
                ends = range(_SHORTEST_PIECE, len(spelling))
                yield from (piece._replace(end=end) for end in ends if before_cut.endswith(spelling[:end]))

    def _ends(self, after_cut: str) -> Iterator[_Piece]:
        """Finds the ends of secrets with which a text starts."""
        for spelling, piece in self.spellings.items():
            if spelling[-_SHORTEST_PIECE:] in after_cut[: len(spelling)]:
                starts = range(1, len(spelling) - _SHORTEST_PIECE + 1)
                yield from (piece._replace(start=at) for at in starts if after_cut.startswith(spelling[at:]))


def _length(piece: _Piece) -> int:
    return piece.end - piece.start


def _with_texts(value: Any, change: Callable[[str], str], kept: Collection[str] = ()) -> Any:
    """Copies a value with every text changed, but for the fields named in `kept`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(_with_texts(inner, change, kept) for inner in value)
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(inner, change, kept) for key, inner in value.items()}
    if isinstance(value, Struct):
        value = copy(value)
        for name in value.__struct_fields__:
            if name not in kept and (inner := getattr(value, name)):
                structs.force_setattr(value, name, _with_texts(inner, change, kept))
    return value
