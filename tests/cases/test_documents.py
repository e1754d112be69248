from sage_action.repo.snapshot import FILE, Entry
from sage_action.repo.trees import Variant
from sage_action.runners.model import documents


def shown(path, *names):
    return documents(Variant("head", path, dict.fromkeys(names, Entry(FILE, "0" * 40)), {}))


def test_only_the_licence_itself_is_kept_from_a_model():
    kept = ["a/SKILL.md", "a/license-rules.md", "a/references/license.md"]
    assert shown("a", *kept, "a/license.txt", "a/fonts/LICENSE.txt") == kept


def test_a_skill_that_is_one_file_is_always_shown():
    assert shown("license.md", "license.md", "rules.md") == ["license.md", "rules.md"]
