"""A script that runs the command in its arguments, and then ends every process that the command left.

Agents start each tool in a session of its own, which no signal to their process group reaches. Linux hands such
orphans to this process. It starts with every call, so it imports as little as it can.
"""

# ruff: noqa: PTH123, PTH208

import ctypes
import os
import sys
from signal import SIGALRM, SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ, alarm, signal

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_GRACE_SECONDS = 1


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = file.read().rpartition(b")")[2].split()[1]
        except (OSError, IndexError):
            continue
        if int(parent) == os.getpid():
            found.append(int(name))
    return found


def _end_orphans() -> None:
    """Ends one generation after another, since the children of each are handed over as it dies."""
    while True:
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        for child in _children():
            os.kill(child, SIGKILL)
            os.waitpid(child, 0)


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(_PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0)
    signal(SIGTERM, lambda *_: alarm(_GRACE_SECONDS))
    program = os.posix_spawn(command[0], command, os.environ, setsigdef=[SIGPIPE, SIGXFSZ])
    signal(SIGALRM, lambda *_: os.kill(program, SIGKILL))
    while (ended := os.wait())[0] != program:
        pass
    signal(SIGALRM, lambda *_: None)
    _end_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
