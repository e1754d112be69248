"""Recognises pytest's tests."""

import re

from sage_action.scaffold.harnesses.recipe import Document, Install, Recipe, Site, Suite, variables_in

_TEST = re.compile(r"test_.*\.py|.*_test\.py")
_LINT = re.compile(r"lint|front_?matter|structure|metadata")


def _recognises(document: Document) -> bool:
    return bool(_TEST.fullmatch(document.name)) and not _LINT.search(document.name)


def _suite(site: Site, documents: list[Document]) -> Suite:
    first = documents[0]
    # Tests for several skills may lie side by side, and each skill must get only its own.
    others = site.tree.select([f"{first.folder}/test_*.py"]).keys() - {each.path for each in documents}
    target = first.path if others else first.folder
    command = f'pytest {site.word(target)} --junitxml "$SAGE_RESULTS/junit.xml"'
    sources = (site.tree.text(path) for path in site.tree.under(first.folder) if path.endswith(".py"))
    install = Install(packages=("pytest",))
    return Suite("pytest", target, {"command": command}, None, variables_in(sources), install=install)


RECIPE = Recipe((".py",), _recognises, _suite)
