"""How much input is accepted. Each limit is far above real use."""

from contextlib import suppress

import msgspec

from sage_action.errors import ResultsError

FILE_BYTES = 2 * 1024**3
UNPACKED_BYTES = 16 * 1024**3
"""A whole archive. Each of its members is also held to FILE_BYTES."""
ROWS = 5_000_000
FILES = 200_000
DEPTH = 200
"""Nesting that is always read. XML stops here; JSON stops where its parser does."""


def check(amount: int, limit: int, name: str, unit: str) -> None:
    if amount > limit:
        raise ResultsError(
            f"{name} is past the limit of {limit:,} {unit}.",
            "Check that this is the right path, or split the suite into several.",
        )


class _Unread(msgspec.Struct, gc=False):
    """Stands for a row whose fields are skipped."""


def longest_list(json: str | msgspec.Raw, depth: int = 3) -> int:
    """Counts the rows of the longest list near the top of a document, without building them."""
    with suppress(msgspec.DecodeError):
        found = msgspec.json.decode(json, type=list[_Unread] | dict[str, msgspec.Raw])
        if isinstance(found, list):
            return len(found)
        if depth:
            return max((longest_list(inner, depth - 1) for inner in found.values()), default=0)
    return 0


def too_deep(name: str) -> ResultsError:
    return ResultsError(
        f"{name} is nested more than {DEPTH} levels deep.", "Write the results with less nesting."
    )
