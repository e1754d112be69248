"""Recognises promptfoo's configurations."""

import shutil
from fnmatch import fnmatchcase
from typing import Any

from sage_action.scaffold.harnesses.recipe import (
    Document,
    Install,
    Recipe,
    Site,
    Suite,
    node_project,
    variables_in,
)


def _recognises(document: Document) -> bool:
    return any(fnmatchcase(document.name, each) for each in ("promptfooconfig.*", "promptfoo.y*ml"))


def _suite(site: Site, documents: list[Document]) -> Suite:
    config = documents[0]
    keys: dict[str, Any] = {}
    if step := node_project(site.tree, "promptfoo"):
        program, install = "npx promptfoo", Install((step,))
        keys["link"] = ["node_modules"]
    elif shutil.which("promptfoo"):
        program, install = "promptfoo", Install(("npm install --global promptfoo",))
    else:
        program, install = "npx --yes promptfoo", Install(host=True)
    keys["command"] = f'{program} eval -c {site.word(config.path)} --no-table -o "$SAGE_RESULTS/results.json"'
    size = None
    match config.data:
        case {"tests": list(tests)} if all(isinstance(test, dict) for test in tests):
            size = len(tests)
    return Suite("promptfoo", config.path, keys, size, variables_in([config.text]), install=install)


RECIPE = Recipe((".yaml", ".yml", ".json", ".js", ".cjs", ".mjs", ".ts"), _recognises, _suite)
