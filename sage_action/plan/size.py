"""The size of a skill, for the report."""

from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import LINK, SUBMODULE
from sage_action.repo.trees import Variant
from sage_action.report import Size


def skill_size(variant: Variant, repository: Repository) -> Size:
    """Measures the skill's text files."""
    files = [entry for entry in variant.skill.values() if entry.mode not in (LINK, SUBMODULE)]
    repository.preload(files)
    contents = (repository.read(entry.oid) for entry in files)
    texts = [content for content in contents if b"\0" not in content]
    return Size(lines=sum(len(text.splitlines()) for text in texts), bytes=sum(map(len, texts)))
