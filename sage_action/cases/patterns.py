r"""Searches with users' regular expressions, for a bounded time.

`re` cannot be interrupted, so the `regex` library searches. Users write for `re`, and the few forms that `regex`
reads differently are respelled first. Some rare characters still differ: the Turkish i's and U+0345 under (?i),
U+001C to U+001F for `\s` under (?a), and those that are newer than Python's Unicode tables.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sage_action.readers import values
from sage_action.runners.calls import CallFailed

if TYPE_CHECKING:
    import regex

SECONDS = 1.0
_MOST_REPEATS = 100_000
"""`regex` writes out each required repeat in memory."""

# To `regex`, an accent or the second half of an emoji is part of a word, and "²" is not.
_WORD = r"[\p{L}\p{N}_]"
_CLASSES = {r"\w": _WORD, r"\W": r"[^\p{L}\p{N}_]", r"\s": r"[\s\x1c-\x1f]", r"\S": r"[^\s\x1c-\x1f]"}
_RESPELLED = _CLASSES | {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    "{": r"\{",  # To `regex`, "{id}" asks for a fuzzy match.
}

_ESCAPE = r"\\N\{[^}]*\}|\\[\s\S]"
_TOKEN = (
    rf"{_ESCAPE}|\{{(?=[0-9,])(?P<repeats>[0-9]*),?[0-9]*\}}|\{{"
    r"|(?P<opening>\[\^?+)(?P<members>\]?(?:\\[\s\S]|[^\]\\])*)\]"
    r"|\(\?#(?:\\[\s\S]|[^)\\])*\)"
)
_MEMBER = rf"({_ESCAPE}|[^\\])(?:-({_ESCAPE}|[^\\]))?"


def require_pattern(pattern: str) -> None:
    """Raises ValueError for a pattern that cannot be searched with."""
    import regex

    try:
        _compiled(pattern)
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"{values.show(pattern)} is not a regular expression: {problem}") from None


def matches(pattern: str, text: str) -> bool:
    """Says whether the pattern is found in the text, or raises CallFailed."""
    found = _search(pattern, text)
    if found is None:
        raise CallFailed(
            f"The regular expression {values.show(pattern)} did not finish within {SECONDS:g} s. "
            "Simplify it: a repeat inside a repeat, such as (a+)+, is the usual cause."
        )
    return found


@lru_cache(maxsize=64)  # A reply that comes again does not use up the time again.
def _search(pattern: str, text: str) -> bool | None:
    try:
        # The limit counts the whole process's processor time, so other threads must wait during a search.
        return bool(_compiled(pattern).search(text, timeout=SECONDS, concurrent=False))
    except TimeoutError:
        return None


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    tokens = _TOKEN
    if re.compile(pattern).flags & re.VERBOSE:
        tokens += "|#.*"
    # Version 1 allows a set within a set. Without "f", "ß" does not match "ss".
    return regex.compile("(?V1-f)" + re.sub(tokens, _respell, pattern))


def _respell(token: re.Match[str]) -> str:
    if token["opening"]:
        return token["opening"] + re.sub(_MEMBER, _respell_member, token["members"]) + "]"
    if token["repeats"] and int(token["repeats"]) > _MOST_REPEATS:
        raise OverflowError(f"it requires more than {_MOST_REPEATS:,} repeats")
    return _RESPELLED.get(token[0], token[0])


def _respell_member(member: re.Match[str]) -> str:
    """Takes a set's character, class or range. Unescaped, "[:alpha:]", "--" and "&&" are special to `regex`."""
    ends = []
    for end in filter(None, member.groups()):
        ends.append(_CLASSES.get(end, end) if end.startswith("\\") else re.escape(end))
    return "-".join(ends)
