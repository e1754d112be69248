"""Puts the calling process under a confinement. It guards against accidents and shortcuts, and not against attack."""

import os
from collections.abc import Iterable
from stat import S_ISDIR

from sage_action.sandbox import kernel
from sage_action.sandbox.confinement import Confinement, around, within_any

_RUN_AND_READ = kernel.EXECUTE | kernel.READ_FILE | kernel.READ_FOLDER


def confine(limits: Confinement) -> None:
    abi = kernel.landlock_abi()
    governed = kernel.every_right(abi)
    read = [path for path in (*limits.read, *limits.write) if not limits.hides(path)]
    write = [path for path in limits.write if not limits.hides(path)]
    if limits.is_open:
        governed &= kernel.READ_FILE | kernel.MOVE
        read = write = ["/"]
    if limits.has_mounts:
        _mount(limits, read, write)
    else:
        read = list(around(read, limits.hidden))
    if limits.only_mounts:
        return
    own = [*limits.own, *(folder for folder, _ in limits.private)]
    rules = [(path, governed) for path in own]
    rules += ((path, _RUN_AND_READ) for path in read)
    rules += ((path, governed & ~_RUN_AND_READ) for path in write)
    kernel.restrict(governed, rules, isolated=not limits.is_open)
    kernel.drop_capabilities()
    if abi < kernel.SOCKETS_ABI and not limits.is_open:
        kernel.refuse_unix_sockets()


def _mount(limits: Confinement, read: list[str], write: list[str]) -> None:
    """Swaps each shared folder for the call's own, and covers what is hidden. Landlock then keeps that in place."""
    kernel.unshare_mounts()
    shared = [folder for folder, _ in limits.private]
    stand_ins, own = _opened(each for _, each in limits.private), _opened(sorted(limits.own))
    kept = _opened(sorted({path for path in read if within_any(path, shared)}))
    nothing = os.open(os.devnull, os.O_PATH)
    for folder, stand_in in limits.private:
        kernel.bind(stand_ins[stand_in], folder)
    for path, file in kept.items():
        _show(file, path, read_only=not within_any(path, write))
    for path in sorted(each for each in limits.hidden if within_any(each, read)):
        _hide(path, nothing)
    for path, file in own.items():
        _show(file, path)


def _hide(path: str, nothing: int) -> None:
    """Another run may remove its folder at any moment, and what is gone needs no cover."""
    try:
        if os.path.isdir(path):
            kernel.cover(path)
        elif os.path.exists(path):
            kernel.bind(nothing, path)
    except FileNotFoundError:
        if os.path.exists(path):
            raise


def _opened(paths: Iterable[str]) -> dict[str, int]:
    return {path: os.open(path, os.O_PATH) for path in paths if os.path.exists(path)}


def _show(file: int, path: str, *, read_only: bool = False) -> None:
    """Brings what was open at a path back into view, under whatever now covers it."""
    if S_ISDIR(os.fstat(file).st_mode):
        os.makedirs(path, exist_ok=True)
    elif not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, os.O_CREAT))
    kernel.bind(file, path, read_only=read_only)
