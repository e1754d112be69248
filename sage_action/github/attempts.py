"""Keeps the versions of each skill that a pull request has tried, in a hidden last line of its comment."""

import re
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

STATE_LIMIT = 8000
_LINE = re.compile(r"<!-- sage-action-state (\{.*\}) -->")


class _Tried(Struct, array_like=True):
    forgotten: Annotated[int, Meta(ge=0, le=100_000)] = 0
    """Counts the versions that no longer fit in the line."""
    versions: list[str] = []


class Attempts(Struct):
    """Lists the versions tried of each skill. It holds only digests, so that no text can end the HTML comment."""

    version: Literal[1] = 1
    skills: dict[str, _Tried] = {}

    @classmethod
    def of(cls, body: str) -> "Attempts":
        with suppress(msgspec.DecodeError):
            if found := _LINE.fullmatch(body.rpartition("\n")[2]):
                return msgspec.json.decode(found[1], type=cls)
        return cls()

    def record(self, skill: str, content: str) -> tuple[int, int]:
        """Add a version, and return its number and how many there have been. One that comes back keeps its number."""
        tried, version = self.skills.setdefault(_digest(skill), _Tried()), _digest(content)
        if version not in tried.versions:
            tried.versions.append(version)
        return tried.forgotten + tried.versions.index(version) + 1, tried.forgotten + len(tried.versions)

    def line(self) -> str:
        while len(text := f"<!-- sage-action-state {msgspec.json.encode(self).decode()} -->") > STATE_LIMIT:
            name, longest = max(self.skills.items(), key=lambda entry: len(entry[1].versions))
            if longest.versions:
                self.skills[name] = _Tried(longest.forgotten + 1, longest.versions[1:])
            else:
                del self.skills[name]
        return text if self.skills else ""


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
