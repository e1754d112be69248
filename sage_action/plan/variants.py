"""Builds the two variants of one skill's comparison, so that only the skill differs."""

import posixpath
from dataclasses import dataclass

from msgspec.structs import replace

from sage_action.config.settings import SkillEntry
from sage_action.errors import ResultsError
from sage_action.plan.plan import Job
from sage_action.plan.skill import Skill
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE, declared_suite, named_paths
from sage_action.repo.snapshot import FILE, LINK, SUBMODULE, Entry, Files, Snapshot, join, within
from sage_action.repo.trees import Variant

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class JobBuilder:
    repository: Repository
    base: Snapshot
    head: Snapshot
    skills: list[Skill]
    """Every gated skill: those not being judged stay as they are on base."""

    def job(self, old: Skill | None, new: Skill, *, adopted: bool) -> Job:
        """Lays out both sides. Without `old`, base is an empty skill. An `adopted` skill is gated only on head."""
        after = new.content(self.head)
        before = old.content(self.base) if old else self._empty(after)
        old_dependencies = old.dependencies(self.base) if old else new.dependencies(self.base)
        home, foundation, notes = self._foundation(old, new, adopted)
        # A moved skill runs at one path on both sides, since its suite may name that path.
        same_shape = ("" in before) == ("" in after)
        left, right = (home, home) if same_shape or old is None else (old, new)
        anchor = self.head if home.entry.suite_from == "head" else self.base
        base_files = left.placed(before, anchor) | old_dependencies
        head_files = right.placed(after, anchor) | new.dependencies(self.head)
        self._require_readable(new, before, after)
        gone = base_files.keys() | head_files.keys()
        gone |= {
            path
            for path, entry in foundation.items()
            if entry.mode == LINK and any(within(p, path) for p in gone)
        }
        common = {path: entry for path, entry in foundation.items() if path not in gone}
        main = join(new.path, MAIN_FILE)
        return Job(
            name=new.path,
            settings=self._settings(home),
            base=Variant("base", left.path, base_files, common),
            head=Variant("head", right.path, head_files, common),
            skill_file=main if MAIN_FILE in after else join(new.path, next(iter(after))),
            skill=home,
            proposed_cases=new.expanded([new.entry.cases])[0] if new.entry.cases else None,
            notes=notes,
            warnings=self._warnings(home, base_files, head_files),
        )

    def _empty(self, like: Files) -> Files:
        """Gives empty documents rather than none, since harnesses open them by name."""
        names = (
            [MAIN_FILE] if MAIN_FILE in like else [n for n in like if n == "" or n.endswith((".md", ".txt"))]
        )
        return dict.fromkeys(names, Entry(FILE, self.repository.store(b"")))

    def _foundation(self, old: Skill | None, new: Skill, adopted: bool) -> tuple[Skill, Files, list[str]]:
        """Chooses where the skill runs, the files around it, and a note if they are not simply base's."""
        base, head = self.base, self.head
        if base is head:
            return new, base.files, []
        if new.entry.suite_from == "head" and new.has_suite(head):
            files = self._around_skills(head, [new])
            for skill in self.skills:
                if skill.path not in (new.path, old and old.path):
                    files |= skill.files(base)
            return new, files, ["The suite on head runs on both sides, as 'suite_from' asks."]
        used = ["Base has no suite for this skill yet, so the one on head runs on both sides."]
        if adopted or self._names_only_new_files(old or new):
            files = self._around_skills(head, [new]) | base.files
            borrowed = {path for path in files.keys() - base.files.keys() if not path.startswith(".github/")}
            return (
                old if old and old.has_suite(base) else new,
                files,
                used if borrowed - {new.config_name} else [],
            )
        if old and old.has_suite(base) and not self._first_suite(old, new):
            return old, base.files, []
        if not old and not new.has_suite(head):
            return new, base.files, []
        added = {path: entry for path, entry in head.select(new.suite).items() if path not in base.files}
        added |= {p: e for n in new.named if not base.exists(n) for p, e in head.select([n]).items()}
        content = new.placed(new.content(head), head)
        added = {path: entry for path, entry in added.items() if path not in content}
        return new, base.files | added, used if added else []

    def _around_skills(self, snapshot: Snapshot, more: list[Skill]) -> Files:
        taken: Files = {}
        for skill in (*self.skills, *more):
            taken |= skill.files(snapshot)
        return {path: entry for path, entry in snapshot.files.items() if path not in taken}

    def _first_suite(self, old: Skill, new: Skill) -> bool:
        """Nothing on base looks like this skill's suite, and something on head does."""
        if declared_suite(old.entry) or self.base.select([*old.suite, *self._outside(old)]):
            return False
        return bool(self.head.select([*new.suite, *self._outside(new)]))

    def _names_only_new_files(self, skill: Skill) -> bool:
        """The command runs a script that is new, and which may need any other new file."""
        scripts = [path for path in self._outside(skill) if "." in path and path in self.head.files]
        return bool(scripts) and self._first_suite(skill, skill)

    def _outside(self, skill: Skill) -> list[str]:
        """Lists what the eval command names, apart from the skill."""
        named = set(named_paths([skill.entry.command or ""], skill.path)) - {skill.entry.results}
        return [path for path in named if skill.path == "." or not within(path, skill.path)]

    def _settings(self, home: Skill) -> SkillEntry:
        entry = home.entry
        results = home.expanded([entry.results])[0] if entry.results else None
        cases = home.expanded([entry.cases])[0] if entry.cases else None
        return replace(entry, results=results, cases=cases, link=tuple(home.expanded(entry.link)))

    def _require_readable(self, skill: Skill, before: Files, after: Files) -> None:
        """An edit that the trees would not really hold cannot be judged."""
        for relative, entry in after.items() - before.items():
            path = join(self.head.real(skill.path) or skill.path, relative)
            if entry.mode == SUBMODULE:
                what = "is a submodule, whose files are not checked out"
            elif entry.mode == LINK and self.head.real(path) is None:
                what = "is a link that leads out of the repository"
            elif self.head.read(entry.oid).startswith(_LFS_POINTER):
                what = "is stored in Git LFS, whose files are not checked out"
            else:
                continue
            raise ResultsError(
                f"The edit cannot be judged: '{path}' {what}.",
                "Keep it as ordinary files.",
            )

    def _warnings(self, skill: Skill, before: Files, after: Files) -> list[str]:
        return [
            f"The command runs or reads '{path}', which is edited as part of the skill. "
            "If it belongs to the suite, list it under 'suite_files'."
            for path in sorted({*skill.named, *(join(skill.path, word) for word in skill.named)})
            if before.get(path) != after.get(path) and posixpath.splitext(path)[1] not in (".md", ".txt")
        ]
