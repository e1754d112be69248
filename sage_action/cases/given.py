"""Finds the files that a case is given."""

import posixpath

from sage_action.cases.case import Case
from sage_action.errors import ConfigError
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import FILE, Entry, Files, Snapshot, join, parents, relocated


class Given:
    """Serves one file of cases, at `source`."""

    def __init__(self, repository: Repository, snapshot: Snapshot, skill: str, source: str) -> None:
        self._repository, self._snapshot = repository, snapshot
        self._source = source
        self._folder = posixpath.dirname(source) or "."
        plugins = (each for each in parents(skill) if snapshot.exists(join(each, ".claude-plugin")))
        self._roots = [skill, self._folder, ".", *parents(self._folder), *plugins]

    def files(self, case: Case) -> tuple[Files, Files]:
        """Gives the files by the paths that a plain model is shown and the store is keyed by, and by those in a workspace.

        The first are the repository's, unless the case says where a file goes.
        """
        tracked = self._snapshot.files
        files: Files = {}
        placed: Files = {}
        for name in case.files:
            place, named = self._find(name, case), posixpath.normpath(name.replace("\\", "/"))
            for path in self._snapshot.under(place):
                files[path] = tracked[path]
                placed[path if named.startswith("..") else relocated(path, place, named)] = files[path]
        laid_out: Files = {}
        for file in case.placed:
            if file.content is not None:
                laid_out[file.path] = Entry(FILE, self._repository.store(file.content.encode()))
                continue
            place = self._find(file.source, case) if file.source else self._folder
            for path in self._snapshot.under(place):
                laid_out[relocated(path, place, file.path)] = tracked[path]
        return files | laid_out, placed | laid_out

    def _find(self, name: str, case: Case) -> str:
        for root in self._roots:
            place = self._snapshot.real(join(root, name.replace("\\", "/")))
            if place and self._snapshot.under(place):
                return place
        raise ConfigError(
            f"In {self._source}, the case '{case.id}' names the file '{name}', which git does not track.",
            "Commit it, and give its path from the skill's folder.",
        )
