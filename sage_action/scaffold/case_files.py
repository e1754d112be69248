"""Makes a suite of the files of cases that belong to a skill."""

import re

from sage_action.cases.case import Case
from sage_action.cases.loading import load_cases
from sage_action.cases.recognising import ENDINGS, holds_cases
from sage_action.errors import ConfigError
from sage_action.repo.repository import Repository
from sage_action.scaffold.belonging import EVAL_WORD
from sage_action.scaffold.harnesses.recipe import Document, Site, Suite

CASES = "cases"
"""Stands in for the harness where sage-action asks the cases itself."""
_EMPTY = re.compile(r'\[\]|\{\}|\{("\w+":"[^"]*",)*"evals":\[\]\}')
TRIGGERS = re.compile(r"trigger|eval[-_]set")


def is_case_file(document: Document) -> bool:
    if not (document.name.lower().endswith(ENDINGS) and EVAL_WORD.search(document.path)):
        return False
    if is_placeholder(document):
        return False
    entry = document.tree.files.get(document.tree.real(document.path) or "")
    return entry is not None and holds_cases(document.tree.read(entry.oid), document.name)


def is_placeholder(document: Document) -> bool:
    """Says whether a file only keeps the place for cases that nobody has written yet."""
    return bool(_EMPTY.fullmatch("".join(document.text.split())))


def case_suite(repository: Repository, site: Site, documents: list[Document]) -> Suite:
    """Takes the likeliest file and those beside it. Beside an `evals.json`, only trigger and grown cases join it."""
    first, *others = sorted(documents, key=_likelihood)
    beside = [each for each in others if each.folder == first.folder]
    if first.name == "evals.json":
        beside = [each for each in beside if TRIGGERS.search(each.name) or ".grown" in each.name]
    paths: list[str] = []
    cases: list[Case] = []
    faults = []
    for document in (first, *beside):
        try:
            cases = load_cases(repository, site.tree, [*paths, document.path], site.skill).cases
            paths.append(document.path)
        except ConfigError as error:
            faults.append(error.cause)
            if document.name == "evals.json":
                break
    judged = any(case.statements or (case.reference and case.expected is None) for case in cases)
    problem = None if paths else faults[0]
    if paths and not (judged or any(c.expected or c.checks or c.should_trigger is not None for c in cases)):
        problem = f"No case in {paths[0]} says what a good answer is."
    paths = paths or [first.path]
    keys = {"cases": [site.pattern(path) for path in paths]}
    return Suite(CASES, paths[0], keys, len(cases) or None, problem=problem, needs_judge=judged)


def _likelihood(document: Document) -> tuple[object, ...]:
    among_evals = "eval" in document.folder.rpartition("/")[2]
    is_triggers = bool(TRIGGERS.search(document.name))
    return (
        document.name != "evals.json",
        not among_evals,
        document.path.count("/"),
        is_triggers,
        ".grown" in document.name,
        document.path,
    )
