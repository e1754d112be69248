"""The harnesses that `init` knows. A file belongs to the first that recognises it."""

from sage_action.scaffold.harnesses import inspect_ai, promptfoo, pytest, skillgrade, vally
from sage_action.scaffold.harnesses.recipe import Recipe

RECIPES: tuple[Recipe, ...] = (
    vally.RECIPE,
    skillgrade.RECIPE,
    promptfoo.RECIPE,
    inspect_ai.RECIPE,
    pytest.RECIPE,
)
