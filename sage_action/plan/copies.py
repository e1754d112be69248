"""Finds the other places where a repository keeps a skill, such as a copy or a link under `.claude/skills`."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property

from sage_action.plan.skill import Skill
from sage_action.repo.skills import MAIN_FILE, SUITE_FOLDERS, is_document
from sage_action.repo.snapshot import Snapshot, digest, join, parents, within


class _Places:
    """Indexes one commit by what its files hold, and by where its links lead."""

    def __init__(self, snapshot: Snapshot, gated: Collection[str]) -> None:
        self._snapshot, self._gated = snapshot, gated

    @cached_property
    def _roots(self) -> set[str | None]:
        return {self._snapshot.real(path) for path in self._gated}

    @cached_property
    def _index(self) -> dict[str | None, list[str]]:
        index: dict[str | None, list[str]] = defaultdict(list)
        for path, entry in self._snapshot.files.items():
            index[entry.oid].append(path)
        for link in self._snapshot.links:
            index[self._snapshot.real(link)].append(link)
        return index

    def of(self, skill: Skill) -> list[str]:
        roles, root = skill.roles(self._snapshot), skill.root(self._snapshot)
        main = roles.content.get(MAIN_FILE) or roles.content.get("")
        if main is None:
            return []
        found = [*self._index[root]]
        for path in (*self._index[main.oid], *self._index[f"{root}/{MAIN_FILE}"]):
            folder, name = posixpath.split(path)
            if name == MAIN_FILE and folder and not within(root, folder):
                found.append(folder)
            elif is_document(path):
                found.append(path)
        return [path for path in found if path not in roles.suite and self.is_free(path)]

    def is_free(self, path: str) -> bool:
        """Says that a place is neither a gated skill's nor a fixture of some suite."""
        return (
            path not in self._gated
            and self._roots.isdisjoint([path, *parents(path)])
            and set(path.split("/")).isdisjoint(SUITE_FOLDERS)
        )


class Copies:
    def __init__(self, base: Snapshot, head: Snapshot, gated: Collection[str]) -> None:
        self._base, self._head = base, head
        self._on_base, self._on_head = _Places(base, gated), _Places(head, gated)

    def of(self, old: Skill | None, new: Skill | None) -> list[Skill]:
        """Gives the copies that base has, and those that head adds in a new place."""
        found = [old.at(path) for path in self._on_base.of(old)] if old else []
        if new:
            found += map(new.at, self._added(old, new))
        return found

    def _added(self, old: Skill | None, new: Skill) -> list[str]:
        """Finds the new copies. One that is renamed along with the skill counts even if it now differs."""
        name = posixpath.basename(new.path)
        renamed = [join(posixpath.dirname(path), name) for path in self._on_base.of(old)] if old else []
        renamed = [path for path in renamed if self._head.under(path) and self._on_head.is_free(path)]
        return [path for path in sorted({*self._on_head.of(new), *renamed}) if not self._base.under(path)]

    def changed(self, old: Skill, new: Skill) -> bool:
        """Says whether a copy that an agent may load is edited or gone. One that only moves along is not."""
        loadable = [path for path in self._on_base.of(old) if _looks_installed(path, old.path)]
        if not loadable:
            return False
        added = self._added(old, new)
        before = Counter(digest(old.at(path).content(self._base)) for path in loadable)
        after = Counter(digest(new.at(path).content(self._head)) for path in (*loadable, *added))
        return not before <= after


def _looks_installed(copy: str, skill: str) -> bool:
    """Tells a copy from another skill that merely starts out with the same text."""
    return copy.startswith(".") or "/" not in copy or posixpath.basename(copy) == posixpath.basename(skill)
