"""What a reviewer should know about the cases that an edit wins or breaks."""

import re
from collections.abc import Iterable, Iterator, Mapping

from sage_action.cases.case import Case
from sage_action.phrases import sentence_for_each
from sage_action.plan.plan import Job
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import SUBMODULE, Files
from sage_action.report import Comparison, Item

LONG_RUN = 40
"""Letters and digits in a row, which is about nine words of English."""

_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")


def pasted_warnings(
    found: Comparison, cases: Mapping[str, Case], job: Job, repository: Repository
) -> list[str]:
    return sentence_for_each(
        "The edit adds a long run of the input of the case '{}' to the skill, and wins that case. "
        "The gain may not hold for other inputs.",
        pasted_from(found, cases, job, repository),
    )


def pasted_from(found: Comparison, cases: Mapping[str, Case], job: Job, repository: Repository) -> list[str]:
    """Lists those of `cases` that the edit wins or fixes, and of whose input it adds a long run to the skill."""
    won = [cases[item.id] for item in found.every_item if item.id in cases and _is_won(item)]
    long = [case for case in won if len(case.task) >= LONG_RUN]
    if not long:
        return []
    before = list(_lines(job.base.skill, repository))
    kept, old_text = set(before), _bare(before)
    added = set(_runs(_bare(line for line in _lines(job.head.skill, repository) if line not in kept)))
    return [
        case.id
        for case in long
        if any(run in added and run not in old_text for run in _runs(_bare([case.task])))
    ]


def deleted_notes(found: Comparison) -> list[str]:
    """Names the cases that head deletes, where they regress and no fresh round has cleared that."""
    deleted = [item for item in found.every_item if item.deleted and item.fate != "cleared"]
    regressed = [item.id for item in deleted if item.outcome == "regression" or item.fate]
    return sentence_for_each(
        "The case '{}' regresses, and the pull request deletes it. It counts while base has it. "
        "If it is obsolete, merge its deletion first.",
        regressed,
    )


def _is_won(item: Item) -> bool:
    """Takes in a won assertion, and an added case that only its fresh rounds showed to be fixed."""
    names = [None, *(item.base.assertions or ())]
    states = [(item.base.state_of(name), item.head.state_of(name)) for name in names]
    states += (each for claim in item.claims if claim.fix for each in claim.rounds)
    return item.outcome == "win" or ("fail", "pass") in states


def _lines(files: Files, repository: Repository) -> Iterator[str]:
    for _, entry in sorted(files.items()):
        if entry.mode != SUBMODULE and b"\0" not in (content := repository.read(entry.oid)):
            yield from content.decode(errors="replace").splitlines()


def _bare(lines: Iterable[str]) -> str:
    """Drops spacing, punctuation and letter case, so that wrapping or quoting a text does not hide it."""
    return _NEITHER_LETTER_NOR_DIGIT.sub("", "".join(lines)).casefold()


def _runs(text: str) -> Iterator[str]:
    return (text[start : start + LONG_RUN] for start in range(len(text) - LONG_RUN + 1))
