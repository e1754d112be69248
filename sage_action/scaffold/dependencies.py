"""Finds what a skill reads outside its own folder, for `depends_on`."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping

from sage_action.repo.skills import MAIN_FILE, is_document, own_suite, root_skill_files
from sage_action.repo.snapshot import Snapshot, join, parents, within
from sage_action.scaffold.harnesses.recipe import Suite

_SHARED = re.compile(r"shared|common|^_")
_CLIMBING_PATH = re.compile(r"(?:\.\./)+[\w.@/-]+")


def dependencies(suites: Mapping[str, Suite], tree: Snapshot) -> dict[str, list[str]]:
    """Gives the shared folders that each skill names. What most skills of one folder name, they all get."""
    found = {skill: _named_by(skill, suites, tree) for skill in suites}
    naming = Counter(folder for named in found.values() for folder in named)
    # One link to another skill is only a pointer to further reading.
    further = {
        f
        for f, times in naming.items()
        if times == 1 and join(f, MAIN_FILE) in tree.files and not _SHARED.search(posixpath.basename(f))
    }
    found = {skill: named - further for skill, named in found.items()}
    for folder in {posixpath.dirname(skill) for skill in suites}:
        neighbours = [named for skill, named in found.items() if posixpath.dirname(skill) == folder]
        for shared in set().union(*neighbours):
            if 2 * sum(shared in named for named in neighbours) > len(neighbours):
                for named in neighbours:
                    named.add(shared)
    if suite := suites.get(MAIN_FILE):
        found[MAIN_FILE] = {path for path in root_skill_files(tree) if not within(suite.path, path)}
    return {skill: sorted(named) for skill, named in found.items() if named}


def _named_by(skill: str, gated: Collection[str], tree: Snapshot) -> set[str]:
    """Finds the folders beside a skill that its documents lead to. A skill with a suite answers for itself."""
    beside, suite = posixpath.dirname(skill), tree.select(own_suite(skill))
    documents = (path for path in tree.under(skill) if is_document(path) and path not in suite)
    targets = {
        join(posixpath.dirname(path), link.rstrip("."))
        for path in documents
        for link in _CLIMBING_PATH.findall(tree.text(path))
    }
    folders = {
        folder
        for target in targets
        for folder in (target, *parents(target))
        if posixpath.dirname(folder) == beside and tree.under(target) and folder not in (".", *tree.links)
    }
    return {
        folder
        for folder in folders
        if tree.relative(folder) and not any(within(other, folder) for other in gated)
    }
