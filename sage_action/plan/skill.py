"""A gated skill: which files of a commit are its own, and which its suite's."""

import posixpath
from dataclasses import dataclass

from sage_action.config.settings import SkillEntry
from sage_action.errors import ConfigError
from sage_action.repo.skills import MAIN_FILE, declared_suite, expand, named_paths, own_suite, skill_content
from sage_action.repo.snapshot import Files, Snapshot, digest, join, within


def _is_script(path: str) -> bool:
    return posixpath.splitext(path)[1] not in ("", ".md", ".txt")


@dataclass(frozen=True)
class Skill:
    """A skill's path and settings, to be looked up in either commit."""

    path: str
    entry: SkillEntry
    snapshots: tuple[Snapshot, Snapshot]
    config_name: str

    def expanded(self, patterns: list[str] | tuple[str, ...]) -> list[str]:
        return [expand(pattern, self.path, self.snapshots) for pattern in patterns]

    @property
    def suite(self) -> list[str]:
        # A grader is never part of the skill, wherever it lies.
        graders = (path for path in named_paths(self.entry.grading_commands, self.path) if _is_script(path))
        return [*own_suite(self.path), *self.expanded(declared_suite(self.entry)), *graders]

    @property
    def named(self) -> list[str]:
        commands = self.entry.running_commands + self.entry.grading_commands
        return [path for path in named_paths(commands, self.path) if path != self.entry.results]

    def content(self, snapshot: Snapshot) -> Files:
        results = self.expanded([self.entry.results] if self.entry.results else [])
        return skill_content(
            snapshot, self.path, [*self.suite, *results, self.config_name, ".github/workflows"]
        )

    def dependencies(self, snapshot: Snapshot) -> Files:
        files = snapshot.select(self.expanded(self.entry.depends_on))
        suite = snapshot.select(self.suite) if files else {}
        return {path: entry for path, entry in files.items() if path not in suite}

    def placed(self, content: Files, snapshot: Snapshot) -> Files:
        """`content` at the place where `snapshot` really keeps this skill."""
        root = snapshot.real(self.path) or self.path
        return {join(root, relative): entry for relative, entry in content.items()}

    def files(self, snapshot: Snapshot) -> Files:
        """Everything that an edit to this skill can change, by its path in the repository."""
        return self.placed(self.content(snapshot), snapshot) | self.dependencies(snapshot)

    def has_suite(self, snapshot: Snapshot) -> bool:
        needed = self._needed
        return bool(self.entry.command or self.entry.cases) and (
            not needed or bool(snapshot.select(self.expanded(needed)))
        )

    @property
    def lack(self) -> str:
        """Why the skill has no suite."""
        if not (self.entry.command or self.entry.cases):
            return "neither 'command' nor 'cases' is set"
        return f"nothing matches '{self.expanded(self._needed)[0]}'"

    @property
    def _needed(self) -> list[str]:
        declared = [self.entry.cases] if self.entry.cases else declared_suite(self.entry)
        return [pattern for pattern in declared if "{skill}" in pattern] or declared

    def check(self) -> None:
        """Catches settings under which an edit would go unseen."""
        entry = self.entry
        if entry.cases and not (entry.agent or entry.model):
            raise ConfigError(f"Nothing answers the cases of '{self.path}'.", "Set 'agent' or 'model'.")
        for pattern in (*entry.suite_files, *entry.depends_on):
            if "{skill}" not in pattern and not any(
                s.select(self.expanded([pattern])) for s in self.snapshots
            ):
                raise ConfigError(
                    f"The settings of '{self.path}' name '{pattern}', which matches nothing on base or head.",
                    "Check its spelling. It starts at the repository's root.",
                )
        for snapshot in self.snapshots:
            whole, left = skill_content(snapshot, self.path, own_suite(self.path)), self.content(snapshot)
            erased = any(
                within(self.path, path) for path in self.expanded([entry.results] if entry.results else [])
            )
            if erased or (whole and not left) or (MAIN_FILE in whole and MAIN_FILE not in left):
                raise ConfigError(
                    f"What 'results' or 'suite_files' names holds the skill '{self.path}' itself.",
                    "Narrow it to the results, or to the files of the suite.",
                )

    def fingerprint(self, snapshot: Snapshot) -> str:
        return digest(self.content(snapshot)) + digest(self.dependencies(snapshot))
