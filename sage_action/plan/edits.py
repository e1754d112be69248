"""Changes that are not judged, and that a reviewer should know of."""

import posixpath
import re
from typing import NamedTuple

from sage_action.config.settings import inside
from sage_action.phrases import sentence_for_each
from sage_action.plan.skill import WORKFLOWS, Skill
from sage_action.repo.mentions import root_skill_files
from sage_action.repo.skills import MAIN_FILE, skill_folder
from sage_action.repo.snapshot import Snapshot
from sage_action.report import Edit

_MENTIONS_GATE = re.compile(r"\bsage\b", re.IGNORECASE)
_KEYS_ONLY_FOR = {
    "command": ("results", "format", "metric", "base_select", "head_select", "id_field", "outcome_field"),
    "cases": ("runner", "agent", "model", "grader", "judge", "count_new_cases"),
}


def suite_edits(skills: list[Skill], base: Snapshot, head: Snapshot, unjudged: set[str]) -> list[Edit]:
    """Lists the suites' files among the edits that are no skill's."""
    if not unjudged:
        return []
    patterns = {pattern for skill in skills for pattern in (*skill.suite, *skill.named)}
    suite = (base.select(patterns) | head.select(patterns)).keys()
    return [
        Edit(path, "suite", Edit.change_of(base.files.get(path), head.files.get(path)))
        for path in sorted(suite & unjudged)
    ]


def gate_workflows(snapshot: Snapshot) -> list[str]:
    return [path for path in snapshot.select([WORKFLOWS]) if _MENTIONS_GATE.search(snapshot.text(path))]


def workflow_edits(base: Snapshot, head: Snapshot) -> list[Edit]:
    """GitHub runs a pull request's own workflow, so all that the gate can do is point at it."""
    return [
        Edit(
            path, "policy", Edit.change_of(entry, head.files.get(path)), ["A workflow edit applies at once."]
        )
        for path, entry in base.select([WORKFLOWS]).items()
        if entry != head.files.get(path) and _MENTIONS_GATE.search(base.text(path))
    ]


class NearMisses(NamedTuple):
    notes: list[str]
    skills: list[str]
    """The changed skills that no entry matches."""


def near_misses(
    skills: list[Skill], patterns: tuple[str, ...], base: Snapshot, head: Snapshot, unjudged: set[str]
) -> NearMisses:
    """Names the edits that one might believe to be gated: to another skill, or just outside a gated one."""
    if not unjudged:
        return NearMisses([], [])
    nearby = [inside(pattern) for pattern in patterns]
    for skill in skills:
        folder, name = posixpath.split(skill.path)
        if name == MAIN_FILE:
            nearby += [folder] if folder else [*root_skill_files(base), *root_skill_files(head)]
    known = {pattern for skill in skills for pattern in (*skill.suite, *skill.named, skill.path)}
    unjudged = unjudged - base.select(known).keys() - head.select(known).keys()
    near = unjudged & (base.select(nearby) | head.select(nearby)).keys()
    others = {skill_folder(path, base) or skill_folder(path, head) for path in unjudged - near}
    ungated = sorted(filter(None, others))
    notes = [
        *sentence_for_each(
            "The edit to '{}' is not judged, because it is not part of a gated skill. "
            "Name its folder as the skill's 'path', or list it under 'depends_on'.",
            sorted(path for path in near if posixpath.basename(path) != "README.md"),
        ),
        *sentence_for_each(
            "The skill '{}' changed and was not evaluated, because no entry matches it. "
            "To gate it, list it under 'skills'.",
            ungated,
        ),
    ]
    return NearMisses(notes, ungated)


def idle_keys(skill: Skill, skills: list[Skill]) -> list[str]:
    """Warns of keys that this kind of suite ignores, unless a skill of the other kind shares and uses them."""
    has_cases = bool(skill.entry.cases)
    others = [each.entry for each in skills if (each.entry.command if has_cases else each.entry.cases)]
    kind = "command" if has_cases else "cases"
    return [
        f"'{key}' has no effect on this skill: it applies only to a suite with '{kind}'."
        for key in _KEYS_ONLY_FOR[kind]
        if (value := getattr(skill.entry, key)) and all(getattr(other, key) != value for other in others)
    ]
