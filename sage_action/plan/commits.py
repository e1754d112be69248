"""Which two commits a run compares."""

from typing import NamedTuple

from sage_action.repo.repository import Repository

EMPTY = "none"
"""As a base: compare every skill with an empty one."""


class Commits(NamedTuple):
    base: str
    head: str | None
    """None for the working tree."""
    notes: tuple[str, ...] = ()


def local_commits(repository: Repository, base: str | None, head: str | None) -> Commits:
    tip = repository.commit(head or "HEAD")
    if base == EMPTY:
        return Commits(tip, tip if head else None)
    if base is None:
        return Commits(repository.merge_base(repository.default_branch(), tip), tip if head else None)
    start = repository.commit(base)
    notes: tuple[str, ...] = ()
    if start != tip and not repository.is_ancestor(start, tip):
        notes = (f"Head does not descend from '{base}', so changes made only there count as undone by head.",)
    return Commits(start, tip if head else None, notes)
