"""Recognises pytest's tests, apart from those that only test a skill's scripts."""

import posixpath
import re

from sage_action.repo.skills import MAIN_FILE, own_suite
from sage_action.repo.snapshot import within
from sage_action.scaffold.harnesses.recipe import Document, Install, Recipe, Site, Suite, variables_in

_TEST = re.compile(r"test_.*\.py|.*_test\.py")
_LINT = re.compile(r"lint|front_?matter|structure|metadata")
_SCRIPT = re.compile(r"(^|/)(scripts|bin)/|\.(py|sh|js|mjs|ts)$")
_ASKS_A_MODEL = re.compile(
    r"SAGE_SKILL|^\s*(import|from) (anthropic|openai|litellm|claude_\w+_sdk|deepeval|pydantic_(ai|evals))\b",
    re.MULTILINE,
)


def _recognises(document: Document) -> bool:
    return bool(_TEST.fullmatch(document.name)) and not _LINT.search(document.name)


def _suite(site: Site, documents: list[Document]) -> Suite | None:
    first = min(documents, key=lambda each: (not _among_evals(each), each.path.count("/")))
    sources = [site.tree.text(path) for path in site.tree.under(first.folder) if path.endswith(".py")]
    # Tests for several skills may lie side by side, and each skill must get only its own.
    others = site.tree.select([f"{first.folder}/test_*.py"]).keys() - {each.path for each in documents}
    is_narrowed = first.folder in (".", site.skill) or any(
        _recognises(Document(p, site.tree)) for p in others
    )
    if is_narrowed:
        sources = [first.text, site.tree.text(posixpath.join(first.folder, "conftest.py"))]
    if not (
        _among_evals(first)
        or any(map(_ASKS_A_MODEL.search, sources))
        or _has_nothing_else_to_test(site, first)
    ):
        return None  # No edit to the instructions could change what such tests say.
    target = first.path if is_narrowed else first.folder
    command = f'pytest {site.word(target)} --junitxml "$SAGE_RESULTS/junit.xml"'
    install = Install(packages=("pytest",))
    return Suite("pytest", target, {"command": command}, None, variables_in(sources), install=install)


def _among_evals(document: Document) -> bool:
    return not {"eval", "evals", "evaluation", "evaluations"}.isdisjoint(document.folder.split("/"))


def _has_nothing_else_to_test(site: Site, test: Document) -> bool:
    """Says whether a test lies in the skill's or the repository's `tests`, and the skill has no script."""
    if not any(within(test.path, folder) for folder in ("test", "tests", f"{site.skill}/tests")):
        return False
    files = site.tree.under("scripts" if site.skill == MAIN_FILE else site.skill)
    tests = site.tree.select(own_suite(site.skill))
    return not any(_SCRIPT.search(path) for path in files if path not in tests)


RECIPE = Recipe((".py",), _recognises, _suite)
