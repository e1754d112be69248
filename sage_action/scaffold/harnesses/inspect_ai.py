"""Recognises Inspect AI's tasks."""

from sage_action.scaffold.harnesses.recipe import Document, Install, Recipe, Site, Suite, variables_in


def _recognises(document: Document) -> bool:
    return "@task" in document.text and "inspect_ai" in document.text


def _suite(site: Site, documents: list[Document]) -> Suite:
    task = documents[0]
    command = f'inspect eval {site.word(task.path)} --log-dir "$SAGE_RESULTS" --no-fail-on-error'
    install = Install(packages=("inspect-ai",))
    return Suite(
        "Inspect AI", task.path, {"command": command}, None, variables_in([task.text]), install=install
    )


RECIPE = Recipe((".py",), _recognises, _suite)
