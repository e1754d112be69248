"""Changes that are not judged, and that a reviewer should know of."""

import posixpath
import re

from sage_action.config.settings import inside
from sage_action.plan.skill import Skill
from sage_action.repo.skills import MAIN_FILE, ROOT_SKILL_FOLDERS
from sage_action.repo.snapshot import Snapshot
from sage_action.report import Edit

_MENTIONS_GATE = re.compile(rb"\bsage\b", re.IGNORECASE)


def suite_edits(skills: list[Skill], base: Snapshot, head: Snapshot) -> list[Edit]:
    patterns = {pattern for skill in skills for pattern in (*skill.suite, *skill.named)}
    suite = (base.select(patterns) | head.select(patterns)).keys()
    judged = _judged(skills)
    return [
        Edit(path, "suite", Edit.change_of(base.files.get(path), head.files.get(path)))
        for path in sorted(suite - judged)
        if base.files.get(path) != head.files.get(path)
    ]


def workflow_edits(base: Snapshot, head: Snapshot) -> list[Edit]:
    """GitHub runs a pull request's own workflow, so all that the gate can do is point at it."""
    return [
        Edit(
            path, "policy", Edit.change_of(entry, head.files.get(path)), ["A workflow edit applies at once."]
        )
        for path, entry in base.select([".github/workflows"]).items()
        if entry != head.files.get(path) and _MENTIONS_GATE.search(base.read(entry.oid))
    ]


def near_misses(skills: list[Skill], patterns: tuple[str, ...], base: Snapshot, head: Snapshot) -> list[str]:
    """Edits that one might believe to be gated: beside a gated SKILL.md, or where a glob finds no skill."""
    nearby = [inside(pattern) for pattern in patterns]
    for skill in skills:
        folder, name = posixpath.split(skill.path)
        if name == MAIN_FILE:
            nearby += [folder] if folder else ROOT_SKILL_FOLDERS
    changed = {path for path, _ in base.select(nearby).items() ^ head.select(nearby).items()}
    suite = {pattern for skill in skills for pattern in (*skill.suite, *skill.named)}
    for snapshot in (base, head) if changed else ():
        changed -= snapshot.select([*suite, *(skill.path for skill in skills)]).keys() | _judged(skills)
    return [
        f"The edit to '{path}' is not judged, because it is not part of a gated skill. "
        "Name its folder as the skill's 'path', or list it under 'depends_on'."
        for path in sorted(path for path in changed if posixpath.basename(path) != "README.md")[:3]
    ]


def _judged(skills: list[Skill]) -> set[str]:
    return {path for skill in skills for snapshot in skill.snapshots for path in skill.files(snapshot)}
