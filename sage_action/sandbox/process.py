"""The gate's end of a command that the keeper runs."""

import marshal
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sage_action.sandbox.confinement import Confinement

_PACKAGES = str(Path(__file__).resolve().parents[2])
_SERVE = "import sys; sys.path.append(sys.argv[1]); from sage_action.sandbox.keeper import serve; serve()"


class _Keeper:
    """Starts the keeper when it is first needed. It ends with the gate, since its socket then closes."""

    def __init__(self) -> None:
        self._line: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def hand_over(self, files: Sequence[int]) -> None:
        with self._lock:
            if self._line is None or self._process is None or self._process.poll() is not None:
                self._line, theirs = socket.socketpair()
                with theirs:
                    self._process = subprocess.Popen(
                        [sys.executable, "-I", "-S", "-c", _SERVE, _PACKAGES],
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        cwd="/",
                        start_new_session=True,
                    )
            socket.send_fds(self._line, [b"."], files)


_keeper = _Keeper()


class Process:
    """A running command, in a session of its own. Nothing that it starts outlives it, or the gate."""

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        streams: Sequence[int],
        confinement: Confinement | None = None,
        *,
        leaves_servers: bool = False,
    ) -> None:
        """Raises OSError if it cannot start. With `leaves_servers`, what it leaves running stays up until `stop`."""
        self.line, theirs = socket.socketpair()
        """It becomes readable once the command has exited."""
        self._replies = self.line.makefile("rb", buffering=0)
        with theirs:
            _keeper.hand_over([theirs.fileno(), *streams])
        limits: Any = tuple(confinement) if confinement else None
        self.line.sendall(marshal.dumps((list(arguments), str(folder), dict(env), limits, leaves_servers)))
        self._code: int | None = None
        self._lock = threading.Lock()
        if failure := self._reply("the process that starts commands has died"):
            raise OSError(0, failure)

    def wait(self) -> int:
        """Gives the exit code, or minus the number of the signal that ended it."""
        with self._lock:
            if self._code is None:
                self._code = int(self._reply(-signal.SIGKILL))
            return self._code

    def stop(self) -> None:
        """Has the command asked to end, and soon killed."""
        with suppress(OSError):
            self.line.shutdown(socket.SHUT_WR)

    def join(self) -> None:
        """Waits until the command and all that it started are gone."""
        self.wait()
        with self._lock, suppress(OSError, ValueError):
            self._replies.read()

    def __del__(self) -> None:
        """Any thread may still be waiting on the socket, so it closes only once none can."""
        self._replies.close()
        self.line.close()

    def _reply(self, if_gone: str | int) -> str | int:
        try:
            reply: str | int = marshal.load(self._replies)
        except (EOFError, OSError, ValueError):
            return if_gone
        return reply
