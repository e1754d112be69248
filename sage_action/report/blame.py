"""What blame found in a blocked edit, and how the rest of that edit fares."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Line = Annotated[int, Meta(ge=1)]
Why = Literal[
    "no_single_hunk", "out_of_budget", "flaky", "no_answer", "held_out", "too_many", "not_this_skill"
]


class Culprit(Struct):
    """A hunk without which head is confirmed to pass some cases."""

    path: str
    lines: tuple[Line, Line]
    """The first and the last, on head. A deletion takes the line after it."""
    items: list[str]


class Quote(Struct):
    """A culprit's lines. Both are empty for a file that is no text."""

    removed: list[str]
    added: list[str]
    in_pull_request: tuple[Line, Line] | None = None
    """Their place on the pull request's own head, where that is not their place on the test merge."""


class Unexplained(Struct, frozen=True):
    why: Why
    reason: str | None = None
    """The error, where a run gave no answer."""


class Salvage(Struct, kw_only=True):
    """The gate's own result on the edit without its culprits."""

    outcome: Literal["passes", "blocked", "undecided", "nothing_left"]
    wins: int = 0
    regressions: int = 0
    reason: str = ""
    attempt: int | None = None
    """Under `spend_alpha`, the attempt that it was judged as."""
    patch: str | None = None
    """Turns head into an edit that passes. One patch covers all skills, and each of them holds it."""
    calls: int = 0


class Search(Struct, kw_only=True):
    hunks: int
    calls: int = 0
    quotes: list[Quote] = []
    """One for each culprit, in their order."""
    unexplained: dict[str, Unexplained] = {}
    """The regressions that have no culprit, by their ids."""
    salvage: Salvage | None = None
