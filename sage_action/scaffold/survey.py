"""Finds each skill's suite among the repository's files. Runs nothing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from sage_action.cases.recognising import ENDINGS
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE, SUITE_FOLDERS, is_per_skill, skill_name
from sage_action.repo.snapshot import Snapshot, join, within
from sage_action.scaffold.belonging import Belonging
from sage_action.scaffold.case_files import CASES, case_suite, is_case_file, is_placeholder
from sage_action.scaffold.harnesses import pytest
from sage_action.scaffold.harnesses.recipe import Document, Recipe, Site, Suite
from sage_action.scaffold.harnesses.table import RECIPES

_EVALS = re.compile(r"(^|/)(evals?|evaluations?)[/.]")
_Kinds = dict[Recipe, list[Document]]


class Finding(NamedTuple):
    suite: Suite | None
    unused: list[str]
    """The skill's files that look like evals, and that the suite does not run."""
    passed_over: str | None = None
    """The fault of a likelier suite, in whose place this one is gated."""
    unit_tests: Suite | None = None
    """What would run the skill's tests, where it has those and no evals."""


class Survey:
    def __init__(self, repository: Repository, tree: Snapshot, skills: list[str]) -> None:
        self._tree, self._files = tree, Belonging(tree, skills)
        self._alone = self._files.has_one_skill
        self._claimed: set[str] = set()
        self._cases = Recipe(ENDINGS, is_case_file, lambda site, found: case_suite(repository, site, found))
        self._harnesses = [recipe for recipe in RECIPES if recipe is not pytest.RECIPE]
        endings = tuple({ending for recipe in (*RECIPES, self._cases) for ending in recipe.endings})
        candidates = chain(self._files.shared, *self._files.own.values(), *self._files.named.values())
        repository.preload(tree.files[path] for path in candidates if path.lower().endswith(endings))
        self._shared = self._recognised(self._files.shared)

    def finding(self, skill: str) -> Finding:
        site = Site(skill, "" if skill == MAIN_FILE else skill_name(skill), self._tree)
        paths = self._files.own[skill], self._files.named[skill]
        own, named = map(self._recognised, paths)
        suites = list(self._suites(site, own, named))
        suite = next((each for each in suites if not each.problem), next(iter(suites), None))
        if suite is None:
            tests = own[pytest.RECIPE] or named[pytest.RECIPE]
            unit_tests = pytest.unit_tests(site, tests) if tests else None
            return Finding(None, self._unread([*paths[0], *paths[1]]), unit_tests=unit_tests)
        passed_over = None if suite is suites[0] else suites[0].problem
        if suite.harness != CASES:
            return Finding(_with_suite_files(site, suite), [], passed_over)
        case_files = (each.path for each in (*own[self._cases], *named[self._cases]))
        unused = [path for path in case_files if site.pattern(path) not in suite.keys["cases"]]
        return Finding(suite, unused, passed_over)

    def unclaimed(self) -> list[str]:
        """Lists the suites outside any skill that none of the findings so far has taken."""
        kinds = (documents for recipe, documents in self._shared.items() if recipe is not pytest.RECIPE)
        return sorted(each.path for each in chain(*kinds) if each.path not in self._claimed)

    def _unread(self, paths: list[str]) -> list[str]:
        """Gives the topmost file that may be a suite in a format that no recipe knows."""
        among_evals = (path for path in paths if path.endswith(ENDINGS) and _EVALS.search(path))
        filled = [path for path in among_evals if not is_placeholder(Document(path, self._tree))]
        return sorted(filled, key=lambda path: path.count("/"))[:1]

    def _suites(self, site: Site, own: _Kinds, named: _Kinds) -> Iterator[Suite]:
        """Gives the likeliest suite, and more while those are broken. A harness's own comes before plain cases."""
        sure = [recipe for recipe in self._harnesses if recipe.concerns]
        unsure = [recipe for recipe in (*self._harnesses, self._cases) if not recipe.concerns]
        searches = (
            (own, [*self._harnesses, self._cases]),
            (named, self._harnesses),
            (self._shared, sure),
            (named, [self._cases]),
            (self._shared, unsure),
            *((kinds, [pytest.RECIPE]) for kinds in (own, named, self._shared)),
        )
        broken = False
        for kinds, recipes in searches:
            for recipe in recipes:
                if broken and recipe is pytest.RECIPE:
                    return  # Tests must not hide that the evals are broken.
                documents = kinds[recipe]
                if kinds is self._shared:
                    documents = [
                        each for each in documents if (recipe.concerns or self._concerns)(site, each)
                    ]
                    self._claimed.update(each.path for each in documents)
                if documents and (suite := recipe.suite(site, documents)):
                    yield suite
                    if not suite.problem:
                        return
                    broken = True

    def _recognised(self, paths: Iterable[str]) -> _Kinds:
        kinds: _Kinds = defaultdict(list)
        for path in paths:
            document = Document(path, self._tree)
            for recipe in (*RECIPES, self._cases):
                if path.lower().endswith(recipe.endings) and recipe.recognises(document):
                    kinds[recipe].append(document)
                    break
        return kinds

    def _concerns(self, site: Site, document: Document) -> bool:
        """Takes a suite that names the skill, or can be told which it is. A lone skill takes any but plain unit tests."""
        is_test = pytest.RECIPE.recognises(document)
        if self._alone and not is_test:
            return True
        text = document.text + (self._tree.text(join(document.folder, "conftest.py")) if is_test else "")
        name = re.escape(posixpath.basename(site.skill))
        if MAIN_FILE in text and (self._alone or re.search(rf"""["'/]{name}["'/]""", text)):
            return True
        declared = "skill_name" in text and re.search(rf"""skill_name["']?: *["']?{name}(?![\w-])""", text)
        return bool(declared) or "SAGE_SKILL" in text or f"{site.skill}/" in text


def _with_suite_files(site: Site, suite: Suite) -> Suite:
    """Declares a command's suite where the gate would not look for it, so that it sees which skills have one."""
    pattern = site.pattern(suite.path)
    is_usual = pattern == "{skill}" or any(within(pattern, f"{{skill}}/{each}") for each in SUITE_FOLDERS)
    if "suite_files" in suite.keys or is_usual or not is_per_skill(pattern):
        return suite
    return suite._replace(keys={**suite.keys, "suite_files": [pattern]})
