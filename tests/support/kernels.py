"""Runs a command as if on another kernel: a real seccomp filter makes some system calls fail."""

import ctypes
import errno
import os
import struct
import subprocess
import sys

import pytest

from sage_action.sandbox.support import support
from tests.support.repos import PROGRAM, Result, environment

_UNSHARE = {"x86_64": 272, "aarch64": 97}.get(os.uname().machine)
REFUSED = {
    "this": {},
    "container": {_UNSHARE: errno.EPERM},
    "no-landlock": {444: errno.ENOSYS, _UNSHARE: errno.EPERM},
}

needs_landlock = pytest.mark.skipif(not support().landlock, reason="this kernel has no Landlock")
needs_seccomp = pytest.mark.skipif(sys.platform != "linux" or not _UNSHARE, reason="the filter is for Linux")


def sage_on(kernel, *args, cwd, **env):
    how = {"cwd": cwd, "env": environment(**env), "preexec_fn": lambda: refuse(REFUSED[kernel])}
    done = subprocess.run([*PROGRAM, *map(str, args)], capture_output=True, text=True, timeout=120, **how)
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def refuse(calls):
    steps = [(0x20, 0, 0, 0)]
    for number, error in calls.items():
        steps += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | error)]
    steps.append((6, 0, 0, 0x7FFF0000))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert (
        prctl(38, 1, 0, 0, 0)
        == prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0)
        == 0
    )
