"""What follows from an edit to a skill's front matter, by which agents find and pick it."""

from contextlib import suppress

from msgspec.structs import replace

from sage_action.cases.case import Case
from sage_action.config.policy import Policy
from sage_action.errors import Exit, SageError
from sage_action.phrases import first_few_quoted
from sage_action.plan.ownership import Change
from sage_action.plan.plan import Job
from sage_action.plan.skill import Skill
from sage_action.repo.front_matter import field, front_matter, split
from sage_action.repo.skills import MAIN_FILE
from sage_action.repo.snapshot import Snapshot, differing, join


class Unloadable(SageError):
    """The change leaves a skill that agents cannot load."""

    exit_code = Exit.BLOCKED


def main_text(skill: Skill | None, snapshot: Snapshot) -> str:
    if skill is None:
        return ""
    return snapshot.text(join(skill.path, MAIN_FILE)) or snapshot.text(skill.path)


def _texts(change: Change) -> tuple[str, str]:
    base, head = change.skill.snapshots
    return main_text(change.old, base), main_text(change.new, head)


def require_loadable(change: Change) -> None:
    """Blocks front matter that parsed on base, and no longer does."""
    before, after = _texts(change)
    with suppress(ValueError):
        front_matter(before)
        try:
            front_matter(after)
        except ValueError as error:
            raise Unloadable(
                f"The front matter of '{change.skill.path}' no longer parses, so agents may not load it: {error}.",
                "Correct it. A value that holds ': ' needs quotes.",
            ) from None


def competes_anew(change: Change) -> bool:
    """Says whether the skill may now draw other requests than it did."""
    before, after = _texts(change)
    edited = any(field(before, key) != field(after, key) for key in ("name", "description"))
    return edited and bool(field(after, "description"))


def edits_only_description(job: Job, base: Snapshot, head: Snapshot) -> bool:
    """Says whether the description changed, and nothing outside the front matter did."""
    if len(differing(job.base_skill_as_moved, job.head.skill)) != 1:
        return False
    before, after = main_text(job.skill, base), head.text(job.skill_file)
    return split(before)[1] == split(after)[1] and field(before, "description") != field(after, "description")


def as_neighbour(job: Job, cases: list[Case], rivals: list[str]) -> Job:
    """Narrows an unchanged skill's job to its trigger `cases`. It need not gain, and must not be harmed."""
    policy = job.settings.policy
    names = {name for case in cases for name in (case.id, *case.tags)}
    guarding = Policy(
        policy.lam,
        policy.alpha,
        policy.tau,
        mode="report" if policy.mode == "report" else "no-harm",
        must_pass=tuple(name for name in policy.must_pass if str(name) in names),
    )
    job.settings, job.only_triggers = replace(job.settings, policy=guarding), True
    job.notes.insert(
        0,
        f"This skill is unchanged. Only its trigger cases ran, because the description of "
        f"{first_few_quoted(rivals, 1)} changed and may now draw its requests. They need show no gain, only no harm.",
    )
    return job
