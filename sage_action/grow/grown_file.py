"""Chooses the file that `grow` writes, so that the gate reads it with no change to `sage.yml` where that can be."""

import json
import posixpath
import re
from glob import escape
from itertools import count

from sage_action.plan.case_places import USUAL_PLACE, is_shared, ungrown
from sage_action.plan.selection import gated_skills
from sage_action.plan.skill import Skill
from sage_action.plan.working import WorkingTree
from sage_action.repo.skills import expand, skill_name
from sage_action.repo.snapshot import FILE, Entry, Snapshot, is_glob, join, within

_WILDCARDS = re.compile(r"[*?\[\]]+")


class GrownFile:
    """Beside `evals.json` it is `evals.grown.json`, and then `evals.grown-2.json`."""

    def __init__(self, working: WorkingTree, skill: Skill) -> None:
        self._working, self._skill, tree = working, skill, working.tree
        self._gated = gated_skills(working.config, working.request._replace(flags={}, skills=()), tree)
        patterns = [*skill.entry.case_patterns]
        found = [(each, path) for each in patterns for path in tree.glob(skill.expanded([each])[0])]
        self.model = found[0][1] if found else None
        """The file of cases whose format it takes."""
        wished = next((each for each in patterns if not is_glob(posixpath.dirname(each))), USUAL_PLACE)
        if found:
            pattern, beside = found[0]
        else:
            pattern, beside = wished, _WILDCARDS.sub("evals", skill.expanded([ungrown(wished)])[0])
        stem, ending = posixpath.splitext(ungrown(beside))
        name = f".{skill_name(skill.path)}"
        if is_shared(pattern, skill.path) and not stem.endswith(name):
            stem += name
        self._stem, self._ending = stem, ending or ".json"
        self.pattern = f"{escape(self._stem)}.grown*{self._ending}"
        self.earlier = tree.glob(self.pattern)
        self.path = self._free_path()

    def entry(self, written: list[str]) -> str | None:
        """Gives the lines that `sage.yml` needs for the gate to read the grown files, unless it already does."""
        path = self._skill.path
        if all(path in self.readers(file) for file in (*self.earlier, *written)):
            return None
        folder = posixpath.dirname(self._skill.expanded(["{skill}/file"])[0])
        pattern = self.pattern
        if folder and within(pattern, folder):
            pattern = "{skill}" + pattern.removeprefix(folder)
        patterns = [*self._skill.entry.case_patterns]
        if not all(_matches(self._skill.cases, file) for file in (*self.earlier, *written)):
            patterns = [each for each in patterns if self._working.tree.select(self._skill.expanded([each]))]
            patterns.append(pattern)
        keys: dict[str, object] = {"cases": patterns}
        flags = self._working.request.flags
        keys |= {key: flags[key] for key in ("runner", "agent", "grader", "setup") if key in flags}
        lines = [f"  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
        return "\n".join([f"- path: {json.dumps(path, ensure_ascii=False)}", *lines])

    def readers(self, file: str) -> list[str]:
        """Lists the gated skills whose `cases` match a path."""
        trees = (self._working.tree,)
        return [
            path
            for path, entry in self._gated.items()
            if _matches([expand(pattern, path, trees) for pattern in entry.case_patterns], file)
        ]

    def _free_path(self) -> str:
        """Prefers a name that the skill's patterns match. With no suite, that may be the very file that they name."""
        patterns, folder = self._skill.cases, posixpath.dirname(self._stem) or "."
        for number in count(1):
            mark = "grown" if number == 1 else f"grown-{number}"
            usual = f"{self._stem}.{mark}{self._ending}"
            if self._exists(usual):
                continue
            filled = [join(folder, posixpath.basename(each).replace("*", mark, 1)) for each in patterns]
            fitting = [
                path
                for path in (usual, *filled)
                if _matches(patterns, path)
                and (path == usual or (path.endswith(self._ending) and not is_glob(path)))
                and (mark in posixpath.basename(path) or not self.model)
            ]
            if free := [path for path in fitting if not self._exists(path)]:
                return free[0]
            if not any(mark in posixpath.basename(path) for path in fitting):
                break
        return usual

    def _exists(self, path: str) -> bool:
        place = self._working.repository.root / path
        return place.exists() or place.is_symlink()


def _matches(patterns: list[str], path: str) -> bool:
    alone = Snapshot("", {path: Entry(FILE, "")}, lambda _: b"")
    return any(path in alone.glob(pattern) for pattern in patterns)
