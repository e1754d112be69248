"""Cuts two texts short together, so that what tells them apart is kept.

Both are cut at the same words, so the cut adds no difference of its own, and excerpts can be cut again.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from sage_action.results import TEXT_LIMIT, cut_mark

Spans = list[tuple[int, int]]
_MARKS = 120
"""The room for three marks."""
_LONGEST_WORD = 200
_SHARES = (2, 3, 4, 6, 9, 14, 24)
"""What is kept beside each place, as a divisor of the room. Two ends and two differences have six sides."""


def excerpts(
    base: str, head: str, most: int = TEXT_LIMIT - _MARKS, mark: Callable[[str], str] = cut_mark
) -> tuple[str, str]:
    """Keeps `most` characters of each: its ends, and what lies around the first and the last difference."""
    if max(len(base), len(head)) <= most + _MARKS:
        return base, head
    old, new = next(pair for pair in _choices(base, head, most) if max(map(_size, pair)) <= most)
    return _joined(base, old, mark), _joined(head, new, mark)


def line_excerpts(base: list[str], head: list[str], most: int, mark: str) -> tuple[list[str], list[str]]:
    """Does the same with lines."""
    if max(len(base), len(head)) <= most:
        return base, head
    texts = "\n".join(base), "\n".join(head)

    def kept(text: str, places: list[int]) -> list[str]:
        lines = text.split("\n")
        first, last = places[1], max(places[1], places[2] - 1)
        numbers = [text.count("\n", 0, offset) for offset in map(_Offsets(text), (first, last))]
        choices = (_around([0, *numbers, len(lines)], most // share) for share in _SHARES)
        spans = next(spans for spans in choices if _size(spans) <= most)
        return [line for start, end in spans for line in (mark, *lines[start:end])][1:]

    old, new = map(kept, texts, _places(*map(squeezed, texts)))
    return old, new


def squeezed(text: str) -> str:
    """Gives the text without its white space."""
    return "".join(text.split())


def _choices(base: str, head: str, most: int) -> Iterator[list[Spans]]:
    """Offers ever shorter spans of both texts. White space is a difference only as a last resort."""
    if (old := squeezed(base)) != (new := squeezed(head)):
        both = list(zip(map(_Offsets, (base, head)), _places(old, new), strict=True))
        for share in _SHARES:
            yield [offsets.of(_around(places, most // share)) for offsets, places in both]
    exact = _places(base, head)
    for share in _SHARES:
        yield [_around(places, most // share) for places in exact]


def _places(base: str, head: str) -> list[list[int]]:
    """Gives for each text its start, where its difference starts and ends, and its end."""
    before = _shared(base, head)
    after = _shared(base[before:][::-1], head[before:][::-1])
    return [[0, before, len(text) - after, len(text)] for text in (base, head)]


def _shared(base: str, head: str) -> int:
    """Counts the characters with which both start."""
    return bisect_right(range(len(base)), False, key=lambda last: not head.startswith(base[: last + 1]))


def _around(places: list[int], reach: int) -> Spans:
    spans: Spans = []
    for place in places:
        start, end = max(0, place - reach), min(places[-1], place + reach)
        if spans and start <= spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


class _Offsets:
    """Finds the places of a squeezed text in the text itself."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._ends = list(accumulate(map(len, text.split()), initial=0))

    def __call__(self, place: int) -> int:
        words = bisect_right(self._ends, place) - 1
        rest = "".join(self._text.split(maxsplit=words)[words:])
        return len(self._text) - len(rest) + place - self._ends[words]

    def of(self, spans: Spans) -> Spans:
        """Widens the spans to whole words, since half of a secret could no longer be masked."""
        found: Spans = []
        for start, end in spans:
            first, last = self(self._word(start)[0]) if start else 0, self(self._word(end)[1])
            if found and first <= found[-1][1]:
                first = found.pop()[0]
            found.append((first, last))
        return found

    def _word(self, place: int) -> tuple[int, int]:
        """Gives the bounds of the word that a cut here would split, unless that is too long to keep."""
        words = bisect_right(self._ends, place) - 1
        start = self._ends[words]
        if start == place or self._ends[words + 1] - start > _LONGEST_WORD:
            return place, place
        return start, self._ends[words + 1]


def _size(spans: Spans) -> int:
    return sum(end - start for start, end in spans)


def _joined(text: str, spans: Spans, mark: Callable[[str], str]) -> str:
    parts: list[str] = []
    reached = 0
    for start, end in spans:
        parts += (mark(text[reached:start]) if start else "", text[start:end])
        reached = end
    return "".join(parts)
