"""The plugin that a skill belongs to."""

import json
import posixpath
import re

from sage_action.repo.snapshot import Snapshot, join, parents

MANIFEST = ".claude-plugin/plugin.json"
_NAME = re.compile(r"""^name: *["']?([\w-]+)""", re.MULTILINE)


def plugin_root(snapshot: Snapshot, skill: str) -> str | None:
    """Gives the nearest folder around a skill that has a plugin's manifest. The repository's root is '.'."""
    folders = sorted({skill, *parents(skill)} - {"."}, key=len, reverse=True)
    return next((folder for folder in (*folders, ".") if snapshot.exists(join(folder, MANIFEST))), None)


def agents(snapshot: Snapshot, plugin: str) -> dict[str, str]:
    """Gives the file of each of the plugin's agents, by its file's name and by the name in its front matter."""
    places = [join(plugin, place) for place in ("agents", *_paths(_manifest(snapshot, plugin).get("agents")))]
    files = {path: entry for path, entry in snapshot.select(places).items() if path.endswith(".md")}
    snapshot.preload(files.values())
    found = {}
    for path in files:
        found[posixpath.basename(path).removesuffix(".md")] = path
        if name := _NAME.search(snapshot.text(path)):
            found[name[1]] = path
    return found


def hooks(snapshot: Snapshot, plugin: str) -> list[str]:
    """Lists the files that may set the plugin's hooks. The manifest is one only if it holds hooks itself."""
    listed = _manifest(snapshot, plugin).get("hooks")
    places = ["hooks/hooks.json", *_paths(listed)]
    if any(isinstance(each, dict) for each in _as_list(listed)):
        places.append(MANIFEST)
    return [join(plugin, place) for place in places]


def _manifest(snapshot: Snapshot, plugin: str) -> dict[str, object]:
    try:
        found = json.loads(snapshot.text(join(plugin, MANIFEST)))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _paths(value: object) -> list[str]:
    return [each for each in _as_list(value) if isinstance(each, str)]
