"""Changes that are not judged, and that a reviewer should know of."""

import posixpath
import re

from sage_action.phrases import sentence_for_each
from sage_action.plan.file_roles import REASONS, FileRoles
from sage_action.plan.skill import WORKFLOWS, Skill
from sage_action.repo.snapshot import Snapshot
from sage_action.report import Edit

_MENTIONS_GATE = re.compile(r"\bsage\b", re.IGNORECASE)
_KEYS_ONLY_FOR = {
    "command": ("results", "format", "metric", "base_select", "head_select", "id_field", "outcome_field"),
    "cases": ("runner", "agent", "model", "grader", "judge", "count_new_cases"),
}


def suite_edits(roles: FileRoles, base: Snapshot, head: Snapshot) -> list[Edit]:
    return [
        Edit(path, "suite", Edit.change_of(base.files.get(path), head.files.get(path)))
        for path in roles.having("suite")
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


def ungated_skills(roles: FileRoles) -> list[str]:
    """Lists the changed skills that no entry matches."""
    return sorted(set(filter(None, map(roles.skill_of, roles.having("ungated_skill")))))


def near_misses(roles: FileRoles) -> list[str]:
    """Names the edits that one might believe to be gated: to another skill, or just outside a gated one."""
    beside, ungated = REASONS["beside_skill"], REASONS["ungated_skill"]
    near = [path for path in roles.having("beside_skill") if posixpath.basename(path) != "README.md"]
    return [
        *sentence_for_each(f"The edit to '{{}}' is not judged, because {beside.why}. {beside.remedy}", near),
        *sentence_for_each(
            f"The skill '{{}}' changed and was not evaluated, because {ungated.why}. {ungated.remedy}",
            ungated_skills(roles),
        ),
    ]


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
