"""Follows a skill from one commit to the other."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from sage_action.plan.skill import Skill
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE, follow_move, telling
from sage_action.repo.snapshot import Snapshot


@dataclass
class Moves:
    repository: Repository
    base: Snapshot
    head: Snapshot
    after: Collection[str]
    """The paths that will be gated once head is merged."""

    @cached_property
    def _renames(self) -> list[tuple[str, str]]:
        return telling(self.repository.renames(self.base, self.head), self.base, self.head)

    def present(self, skill: Skill, snapshot: Snapshot) -> bool:
        """A folder that loses or gains its SKILL.md stops or starts being a skill."""
        content = skill.content(snapshot)
        has_main = any(MAIN_FILE in skill.content(each) for each in skill.snapshots)
        return MAIN_FILE in content if has_main else bool(content)

    def moved(self, skill: Skill, here: Snapshot, there: Snapshot) -> Skill | None:
        """The same skill under another path in the other commit, with the same settings."""
        renames = self._renames if here is self.base else [(new, old) for old, new in self._renames]
        for path in follow_move(skill.path, renames):
            folder, name = posixpath.split(path)
            if name == MAIN_FILE and path not in self.after and folder in self.after:
                path = folder
            other = replace(skill, path=path, entry=structs.replace(skill.entry, path=path))
            if self.present(other, there) and not self.present(other, here):
                return other
        return None
