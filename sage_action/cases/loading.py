"""Finds a skill's cases, and the files that they name, in the commits."""

import posixpath
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from sage_action.cases.case import Case
from sage_action.cases.reading import read_cases
from sage_action.cases.triggers import settle_triggers
from sage_action.errors import ConfigError
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import Files, Snapshot, join, relocated


class CaseSet(NamedTuple):
    cases: list[Case]
    files: dict[str, Files]
    """Each case's files, by its id."""
    paths: list[str]
    """The files that hold the cases, and so their answers."""
    places: dict[str, Files]
    """Each case's files again, by the paths that the case gives them. They have those in a workspace."""
    warnings: list[str]
    ignored: list[str] = []  # noqa: RUF012
    """The names of the fields that are neither used nor known to carry no check, in order."""


def load_cases(
    repository: Repository, snapshot: Snapshot, patterns: str | Sequence[str], skill: str
) -> CaseSet:
    """Reads the cases of every file that the patterns name."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    found_paths = (snapshot.real(path) for pattern in patterns for path in snapshot.glob(pattern))
    paths = sorted(set(filter(None, found_paths)))
    cases: dict[str, Case] = {}
    files, places = {}, {}
    for path in paths:
        if path not in snapshot.files:
            raise ConfigError(f"'cases' names the folder '{path}'.", "Name the file that holds the cases.")
        with NamedTemporaryFile(dir=repository.scratch) as copy:  # It is gone before any agent runs.
            Path(copy.name).write_bytes(snapshot.read(snapshot.files[path].oid))
            found = read_cases(Path(copy.name), path, len(cases))
        for case in found:
            if cases.setdefault(case.id, case) is not case:
                raise ConfigError(
                    f"The case '{case.id}' of {path} is also in another file.", "Give each case its own id."
                )
            files[case.id], places[case.id] = _files_of(
                case, snapshot, [skill, posixpath.dirname(path), "."], path
            )
    if not cases:
        raise ConfigError(f"'cases' names '{patterns[0]}', which matches no file.", "Check its path.")
    settled, warnings = settle_triggers(list(cases.values()), skill, snapshot)
    return CaseSet(settled, files, paths, places, warnings)


def _files_of(case: Case, snapshot: Snapshot, roots: list[str], source: str) -> tuple[Files, Files]:
    """Gives the files by their paths in the repository, and by those in a workspace."""
    files: Files = {}
    placed: Files = {}
    for name in case.files:
        places = (snapshot.real(join(root, name.replace("\\", "/"))) for root in roots)
        if (place := next((place for place in places if place and snapshot.under(place)), None)) is None:
            raise ConfigError(
                f"In {source}, the case '{case.id}' names the file '{name}', which git does not track.",
                "Commit it, and give its path from the skill's folder.",
            )
        named = posixpath.normpath(name.replace("\\", "/"))
        for path in snapshot.under(place):
            files[path] = snapshot.files[path]
            placed[path if named.startswith("..") else relocated(path, place, named)] = files[path]
    return files, placed
