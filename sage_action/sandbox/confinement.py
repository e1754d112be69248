"""What one confined process may reach. Every path is absolute and real."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Confinement(NamedTuple):
    own: Sequence[str]
    """The call's folders. It reads and writes them, even within what is hidden."""
    hidden: Sequence[str]
    """What it cannot read, whatever else it is given."""
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    is_open: bool = False
    """It may do all that the user may, but read what is hidden. Otherwise it has only what is listed."""
    private: Sequence[tuple[str, str]] = ()
    """Shared folders such as /tmp, each with the folder that stands in for it. These need a mount namespace."""
    has_mounts: bool = False
    """The kernel gives it a mount namespace of its own."""
    only_mounts: bool = False
    """The program sees to the rest with a sandbox of its own, which could not start under Landlock."""

    def hides(self, path: str) -> bool:
        return within_any(path, self.hidden) and not within_any(path, self.own)

    def may_read(self, path: str) -> bool:
        return not self.hides(path) and (
            self.is_open or within_any(path, (*self.own, *self.read, *self.write))
        )

    def may_write(self, path: str) -> bool:
        shared = [folder for folder, _ in self.private if not within_any(path, self.read)]
        return self.is_open or (not self.hides(path) and within_any(path, (*self.own, *self.write, *shared)))


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def around(paths: Iterable[str], hidden: Sequence[str]) -> Iterator[str]:
    """Gives what is left of the paths without the hidden ones, since a rule of Landlock can only allow.

    A folder that holds something hidden is replaced by its entries. So a file that is made there later is not covered.
    """
    for path in paths:
        inside = [each for each in hidden if within(each, path)]
        if within_any(path, hidden):
            continue
        if not inside:
            yield path
            continue
        try:
            entries = [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
        except OSError:  # It may be a folder that can be entered but not listed.
            entries = []
        yield from around(entries, inside)


def within_any(path: str, folders: Iterable[str]) -> bool:
    return any(within(path, folder) for folder in folders)
