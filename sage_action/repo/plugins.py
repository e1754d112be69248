"""The plugin that a skill belongs to."""

from sage_action.repo.snapshot import Snapshot, join, parents

MANIFEST = ".claude-plugin/plugin.json"


def plugin_root(snapshot: Snapshot, skill: str) -> str | None:
    """Gives the nearest folder around a skill that has a plugin's manifest. The repository's root is '.'."""
    folders = sorted({skill, *parents(skill)} - {"."}, key=len, reverse=True)
    return next((folder for folder in (*folders, ".") if snapshot.exists(join(folder, MANIFEST))), None)
