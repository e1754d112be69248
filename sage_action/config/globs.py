"""Matches a glob against paths that are already listed. To search a commit and follow its links, use a Snapshot."""

from collections.abc import Callable
from functools import cache
from itertools import product


@cache
def covers(pattern: str) -> Callable[[str], bool]:
    """Gives a test of whether the glob matches a path, or a folder above it. `**` crosses folders, and `*` does not."""
    from wcmatch import glob

    # Brackets may also be part of a name, as in "app/[id]/*.tsx".
    parts = [{part, part.replace("[", r"\[")} for part in pattern.split("/")]
    spellings = ["/".join(each) for each in product(*parts)]
    inside = [f"{spelling}/**" for spelling in spellings]
    return glob.compile(
        spellings + inside, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX, limit=0
    ).match
