"""Cuts a Markdown document into the smallest pieces that can be taken out, or swapped, and leave it whole."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sage_action.repo.front_matter import split

Kind = Literal["front matter", "code", "heading", "item", "text"]

_FENCE = re.compile(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}(\s|$)")
_ITEM = re.compile(r"\s*([-*+]\s|\d+[.)]\s|\|)")


class Piece(NamedTuple):
    """One line, or a whole code block or front matter."""

    kind: Kind
    line: int
    """The number of its first line, from 1."""
    lines: tuple[str, ...]
    gap: str = ""
    """The blank lines before it."""

    @property
    def text(self) -> str:
        return self.gap + "".join(self.lines)

    @property
    def words(self) -> str:
        """What it says, whatever its line ends."""
        return "\n".join(line.rstrip("\r\n") for line in self.lines)


def lines_of(text: str) -> list[str]:
    """Splits as git does, at line feeds alone, and keeps them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def pieces(text: str, *, markdown: bool = True) -> list[Piece]:
    """Gives pieces whose texts add up to `text`. Blank lines at its end are the gap of an empty last piece."""
    lines = lines_of(text)
    plain: list[tuple[Kind, int, int]] = [("text", n, n + 1) for n in range(len(lines))]
    found, gap = [], ""
    for kind, start, end in _spans(text, lines) if markdown else plain:
        if lines[start].strip():
            found.append(Piece(kind, start + 1, tuple(lines[start:end]), gap))
            gap = ""
        else:
            gap += lines[start]
    return [*found, Piece("text", len(lines) + 1, (), gap)]


def _spans(text: str, lines: list[str]) -> Iterator[tuple[Kind, int, int]]:
    start = len(lines_of(text[: len(text) - len(split(text)[1])]))
    if start:
        yield "front matter", 0, start
    while start < len(lines):
        line, end = lines[start], start + 1
        if fence := _FENCE.match(line):
            closing = re.compile(rf"\s*{fence[1]}{fence[1][0]}*\s*")
            while end < len(lines) and not closing.fullmatch(lines[end]):
                end += 1
            end = min(end + 1, len(lines))
            yield "code", start, end
        elif _HEADING.match(line.removeprefix("\ufeff")):
            yield "heading", start, end
        else:
            yield "item" if _ITEM.match(line) else "text", start, end
        start = end
