"""Fits sections into a size limit by leaving out whole blocks, the least important first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from heapq import heappop, heappush

_FEW = 10


class Rank(IntEnum):
    """Says who gets room first. Sections of one rank take turns."""

    LEAD = auto()
    OVERVIEW = auto()
    WORST = auto()
    FACTS = auto()
    REGRESSIONS = auto()
    REST = auto()


@dataclass(eq=False)
class Section:
    """`opening` and `closing` appear together, and only around something."""

    rank: Rank
    blocks: Iterable[str] = ()
    """Read only as far as there is room. Each is complete in itself."""
    opening: str = ""
    closing: str = ""
    children: Sequence["Section"] = ()
    overflow: Rank | None = None
    """The rank after the first few blocks, so that a long list cannot crowd out the regressions."""


def fit(sections: Sequence[Section], limit: int, notice: str) -> str:
    """Gives at most `limit` bytes, ending with `notice` if anything was left out."""
    room = limit - _size(notice)
    if room < 0:
        return ""
    paths = list(_paths(sections, ()))
    unread = [iter(path[-1].blocks) for path in paths]
    turns = sorted((path[-1].rank, 0, index) for index, path in enumerate(paths))
    kept: dict[Section, list[str]] = {}
    cut = False
    while turns:
        rank, taken, index = heappop(turns)
        if (block := next(unread[index], None)) is None:
            continue
        unopened = [section for section in paths[index] if section not in kept]
        cost = _size(block) + sum(_size(section.opening + section.closing) for section in unopened)
        if cost > room:
            cut = True
            continue
        room -= cost
        kept.update((section, []) for section in unopened)
        section = paths[index][-1]
        kept[section].append(block)
        heappush(turns, ((section.overflow or rank) if taken + 1 >= _FEW else rank, taken + 1, index))
    return _joined(sections, kept) + (notice if cut else "")


def _paths(sections: Sequence[Section], parents: tuple[Section, ...]) -> Iterator[tuple[Section, ...]]:
    for section in sections:
        yield (*parents, section)
        yield from _paths(section.children, (*parents, section))


def _joined(sections: Sequence[Section], kept: dict[Section, list[str]]) -> str:
    return "".join(
        section.opening + "".join(kept[section]) + _joined(section.children, kept) + section.closing
        for section in sections
        if section in kept
    )


def _size(text: str) -> int:
    return len(text.encode())
