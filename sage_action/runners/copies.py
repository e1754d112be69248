"""Copies of a tree, so that what one call writes never reaches another."""

import os
import shutil
import stat
from pathlib import Path

_INSTALLED = "node_modules"
_ENVIRONMENT = "pyvenv.cfg"


def mirror(source: Path, copy: Path, roots: tuple[Path, Path] | None = None) -> None:
    """Makes the folder `copy` like `source`. Only what differs is written.

    Installed packages, sockets and pipes are linked instead, being large or impossible to copy. An absolute link
    into the tree leads into the copy.
    """
    roots = roots or (source, copy)
    wanted = {entry.name: entry for entry in os.scandir(source)}
    for entry in list(os.scandir(copy)):
        original = wanted.get(entry.name)
        if original and _is_same(original, entry, roots):
            del wanted[entry.name]
            if entry.is_dir(follow_symlinks=False):
                mirror(Path(original.path), Path(entry.path), roots)
        else:
            remove(Path(entry.path))
    for name, original in wanted.items():
        if target := _link_target(original, roots):
            (copy / name).symlink_to(target)
        elif original.is_dir():
            (copy / name).mkdir()
            mirror(Path(original.path), copy / name, roots)
        else:
            shutil.copy2(original.path, copy / name)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _link_target(original: os.DirEntry[str], roots: tuple[Path, Path]) -> str | None:
    if original.is_symlink():
        target = Path(original.path).readlink()
        return str(roots[1] / target.relative_to(roots[0]) if target.is_relative_to(roots[0]) else target)
    if original.is_dir():
        is_installed = original.name == _INSTALLED or Path(original.path, _ENVIRONMENT).exists()
        return original.path if is_installed else None
    return None if original.is_file() else original.path


def _is_same(original: os.DirEntry[str], entry: os.DirEntry[str], roots: tuple[Path, Path]) -> bool:
    if target := _link_target(original, roots):
        return entry.is_symlink() and str(Path(entry.path).readlink()) == target
    old, new = original.stat(), entry.stat(follow_symlinks=False)
    if stat.S_ISDIR(old.st_mode):
        return stat.S_ISDIR(new.st_mode)
    return (old.st_mode, old.st_size, old.st_mtime_ns) == (new.st_mode, new.st_size, new.st_mtime_ns)
