"""The agents' programs contact their makers by themselves, so they only ever run with nothing but loopback."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from sage_action.sandbox import process

_CLONE_NEWNET = 0x40000000


@contextmanager
def only_loopback():
    """Move this thread to a new network namespace. The threads and processes that it starts are in there too."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(_CLONE_NEWNET) != 0:
            raise SystemExit(f"A network namespace needs root: {os.strerror(ctypes.get_errno())}.")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            # The process that starts the gate's commands stays in the namespace where it began.
            with patch.object(process, "_keeper", process._Keeper()):
                yield
        finally:
            libc.setns(outside.fileno(), _CLONE_NEWNET)
