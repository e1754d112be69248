"""The cases that judge a skill: base's, and any that head adds."""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from sage_action.cases.case import Case
from sage_action.cases.loading import CaseSet, added_cases, load_cases
from sage_action.cases.rubric import Rubric, rubrics
from sage_action.errors import ConfigError, ResultsError
from sage_action.plan.plan import Job
from sage_action.plan.skill import Skill
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import Files, Snapshot, differing
from sage_action.runners.model import documents


class JobCases(NamedTuple):
    counted: list[Case]
    added: list[Case]
    """The cases that head adds, unless they count."""
    files: dict[str, Files]
    rubrics: dict[str, Rubric]
    answer_files: list[str]


def cases_of(job: Job, repository: Repository) -> JobCases:
    """Loads the job's cases, and adds to it what a reviewer should know about them."""
    settings = job.settings
    assert settings.cases
    if settings.model:
        _note_plain_model(job)
    tree = Snapshot("", job.base.common | job.base.skill, repository.read)
    known = load_cases(repository, tree, settings.cases, job.base.path)
    checks = rubrics(known.cases, settings)
    try:
        new = _new_cases(job, repository, known)
        checks |= rubrics(new.cases, settings, beside=known.cases)
    except ConfigError as error:
        job.warnings.append(
            f"The cases on head are broken, and would stop the gate once merged. {error.cause}"
        )
        new = CaseSet([], {}, [])
    if settings.count_new_cases:
        return JobCases(known.cases + new.cases, [], known.files | new.files, checks, known.paths)
    return JobCases(known.cases, new.cases, known.files | new.files, checks, known.paths)


def check_cases(repository: Repository, snapshot: Snapshot, skill: Skill) -> CaseSet:
    """Raises ConfigError unless every case can be read and graded."""
    assert skill.entry.cases
    (pattern,) = skill.expanded([skill.entry.cases])
    found = load_cases(repository, snapshot, pattern, skill.path)
    rubrics(found.cases, replace(skill.entry, cases=pattern))
    return found


def repaired_cases(repository: Repository, skill: Skill) -> Files:
    """Where base's cases are unreadable and head's are not, gives head's, with the files that base lacks."""
    base, head = skill.snapshots
    with suppress(ConfigError):
        check_cases(repository, base, skill)
        return {}
    try:
        found = check_cases(repository, head, skill)
    except ConfigError:
        return {}
    named = {path for files in found.files.values() for path in files}
    return head.below([*found.paths, *(named - base.files.keys())])


def _new_cases(job: Job, repository: Repository, known: CaseSet) -> CaseSet:
    head = job.skill.snapshots[1]
    if not job.proposed_cases or head.select([job.proposed_cases]).items() <= job.base.common.items():
        return CaseSet([], {}, [])
    return added_cases(known, load_cases(repository, head, job.proposed_cases, job.name))


def _note_plain_model(job: Job) -> None:
    """Says which edits a plain model cannot see, and refuses an edit to nothing else."""
    edited = differing(job.base_skill_as_moved, job.head.skill)
    shown = {*map(job.on_head, documents(job.base)), *documents(job.head)}
    unseen = sorted(edited - shown)
    if unseen and len(unseen) == len(edited):
        raise ResultsError(
            f"The edit to '{unseen[0]}' cannot be judged: a plain model cannot run or see that file.",
            "Evaluate this skill with an 'agent' command.",
        )
    for path in unseen[:3]:
        job.warnings.append(f"The edit to '{path}' is not judged: a plain model cannot run or see that file.")
    job.notes.append("A plain model answered. It sees the skill's text, but cannot run its scripts.")
