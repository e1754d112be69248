"""A skill's plugin, as its users have it installed."""

import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from sage_action.repo.plugins import MANIFEST, plugin_root
from sage_action.repo.skills import MAIN_FILE, SUITE_FOLDERS
from sage_action.repo.snapshot import Files, Snapshot, join, parents, within
from sage_action.runners.world.servers import servers_in

_SERVERS = ".mcp.json"


class Plugin(NamedTuple):
    name: str
    root: str
    files: Files
    """By their paths in the repository, less the suites."""
    skills: tuple[str, ...]
    """The folder of each of its skills."""
    servers: tuple[str, ...]
    """The names of the MCP servers that it would start."""


def plugin_of(tree: Snapshot, skill: str, answers: Callable[[], Iterable[str]]) -> Plugin | None:
    """Gives the plugin that offers the skill in a folder. One that merely lies around it is none."""
    if (root := plugin_root(tree, skill)) is None:
        return None
    manifest: dict[str, Any] = {}
    with suppress(msgspec.DecodeError):  # The program says what is wrong with it.
        manifest = msgspec.json.decode(
            tree.text(join(root, MANIFEST)).removeprefix("\ufeff"), type=dict[str, Any]
        )
    places = [join(root, place) for place in ("skills", *_texts(manifest.get("skills")))]

    def is_offered(folder: str) -> bool:
        return folder in places or (posixpath.dirname(folder) or ".") in places

    if not is_offered(skill):
        return None
    inside = tree.below([root])
    files = without_suites(
        inside | tree.behind(inside), [*answers(), join(root, "tests"), join(root, _SERVERS)]
    )
    folders = (posixpath.dirname(path) for path in files if path.endswith(f"/{MAIN_FILE}"))
    name = str(manifest.get("name") or posixpath.basename(root))
    return Plugin(name, root, files, tuple(filter(is_offered, folders)), _servers(tree, root, manifest))


def without_suites(files: Files, more: Iterable[str]) -> Files:
    """Leaves out every `evals` folder, each skill's tests, and `more` paths. A project's own tests stay."""
    gone = set(more)
    for folder in (posixpath.dirname(path) for path in files if path.endswith(f"/{MAIN_FILE}")):
        gone |= {join(folder, name) for name in SUITE_FOLDERS}
    return {
        path: entry
        for path, entry in files.items()
        if "evals" not in path.split("/")[:-1] and gone.isdisjoint([path, *parents(path)])
    }


def _servers(tree: Snapshot, root: str, manifest: dict[str, Any]) -> tuple[str, ...]:
    declared = manifest.get("mcpServers")
    names = list(declared) if isinstance(declared, dict) else []
    for file in (_SERVERS, *_texts(declared)):
        if within(path := join(root, file), root) and (text := tree.text(path)):
            with suppress(ValueError):
                names += servers_in(text)
    return tuple(dict.fromkeys(names))


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
