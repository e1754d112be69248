"""Finds a skill's cases, and the files that they name, in the commits."""

import posixpath
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from msgspec.structs import replace

from sage_action.cases.case import Case
from sage_action.cases.reading import read_cases
from sage_action.errors import ConfigError
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import Files, Snapshot, join


class CaseSet(NamedTuple):
    cases: list[Case]
    files: dict[str, Files]
    """Each case's files, by its id."""
    paths: list[str]
    """The files that hold the cases, and so their answers."""


def load_cases(repository: Repository, snapshot: Snapshot, pattern: str, skill: str) -> CaseSet:
    """Reads the cases of every file that `pattern` names."""
    paths = sorted(filter(None, map(snapshot.real, snapshot.glob(pattern))))
    cases: dict[str, Case] = {}
    files = {}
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
            files[case.id] = _files_of(case, snapshot, [skill, posixpath.dirname(path), "."], path)
    if not cases:
        raise ConfigError(f"'cases' names '{pattern}', which matches no file.", "Check its path.")
    return CaseSet(list(cases.values()), files, paths)


def _files_of(case: Case, snapshot: Snapshot, roots: list[str], source: str) -> Files:
    files: Files = {}
    for name in case.files:
        places = (snapshot.real(join(root, name.replace("\\", "/"))) for root in roots)
        if (place := next((place for place in places if place and snapshot.under(place)), None)) is None:
            raise ConfigError(
                f"In {source}, the case '{case.id}' names the file '{name}', which git does not track.",
                "Commit it, and give its path from the skill's folder.",
            )
        files |= {path: snapshot.files[path] for path in snapshot.under(place)}
    return files


def added_cases(known: CaseSet, proposed: CaseSet) -> CaseSet:
    """Finds the cases that head adds. One that is only renumbered or edited is not new."""
    inputs = {case.id: case.input for case in known.cases}
    asked, kept = set(inputs.values()), {case.input for case in proposed.cases}
    added = CaseSet([], {}, proposed.paths)
    for case in proposed.cases:
        # A case that takes over a renumbered one's id is new all the same.
        if case.input not in asked and (case.id not in inputs or inputs[case.id] in kept):
            id = f"{case.id} (new)" if case.id in inputs else case.id
            added.cases.append(replace(case, id=id))
            added.files[id] = proposed.files[case.id]
    return added
