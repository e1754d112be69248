"""Reads the untracked file of held-out cases."""

from contextlib import suppress
from hashlib import scrypt, sha1, sha256
from typing import NamedTuple

from msgspec.structs import replace

from sage_action.cases.loading import CaseSet, load_cases
from sage_action.cases.rubric import Rubric, rubrics
from sage_action.errors import ConfigError
from sage_action.plan.plan import Job
from sage_action.plan.untracked import require_untracked, tracked_error
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import FILE, Entry, Snapshot, within

_UNSTORED = "held-out"
"""Stands for the file's object id, since git is never given its content."""


class HeldOut(NamedTuple):
    found: CaseSet
    """The cases, under ids that say only where each stands in the file."""
    rubrics: dict[str, Rubric]
    secret: str
    """Goes into every key of the store. To work it out takes the whole file, and is slow."""
    answers: set[str]
    """The object ids of the file, and of any copy that git has."""


def held_out_cases(job: Job, repository: Repository) -> HeldOut:
    """Reads the cases, or raises a ConfigError that quotes nothing of them."""
    path, content = _read(job, repository)
    files = job.base.common | job.base.skill | {path: Entry(FILE, _UNSTORED)}
    tree = Snapshot("", files, lambda oid: content if oid == _UNSTORED else repository.read(oid))
    fault = "cannot be read as cases, or names a file that base does not track"
    with suppress(ConfigError):
        found = _numbered(load_cases(repository, tree, [path], job.base.path))
        fault = "has a case that cannot be graded with these settings"
        secret = scrypt(content, salt=b"sage-action holdout", n=2**14, r=8, p=1).hex()
        blob = b"blob %d\0%s" % (len(content), content)
        answers = {_UNSTORED, sha1(blob).hexdigest(), sha256(blob).hexdigest()}
        return HeldOut(found, rubrics(found.cases, job.settings), secret, answers)
    raise ConfigError(
        f"The holdout file '{path}' {fault}. The details are withheld, since they would quote it.",
        "To see them, give the file as 'cases' in a private clone.",
    )


def _read(job: Job, repository: Repository) -> tuple[str, bytes]:
    """Looks at both of a moved skill's places."""
    path = job.skill.holdout
    assert path
    places = [job.on_head(path), path]
    for place in places:
        for snapshot in job.skill.snapshots:
            require_untracked(place, snapshot)
        if repository.tracks(repository.root / place):
            raise tracked_error(place)
    if linked := [link for link in job.settings.link if within(path, link)]:
        raise ConfigError(
            f"'link' names '{linked[0]}', which would put the holdout file in the agent's tree.",
            "Keep the file outside what is linked.",
        )
    place = next((each for each in places if (repository.root / each).exists()), path)
    try:
        return path, (repository.root / place).read_bytes()
    except OSError as error:
        raise ConfigError(
            f"The holdout file '{place}' cannot be read: {error.strerror}.",
            "Fetch it in an earlier step of each job that runs the gate, or remove 'holdout'.",
        ) from None


def _numbered(found: CaseSet) -> CaseSet:
    """A hash of an id or an input would let anyone confirm a guess. A number does not."""
    ids = {case.id: f"held-out-{number}" for number, case in enumerate(found.cases, 1)}
    unsettled = (
        "A held-out case has a field or a check that is not used, or an 'expected_skill' that is no skill here. "
        "To see which, name the file under 'cases' on your own machine, and run 'sage-action list'."
    )
    return CaseSet(
        [replace(case, id=ids[case.id]) for case in found.cases],
        {ids[id]: files for id, files in found.files.items()},
        [],
        {ids[id]: files for id, files in found.places.items()},
        [unsettled] if found.warnings else [],
    )
