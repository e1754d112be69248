"""One running command, whose output is read as it comes so that none of it reaches the disk."""

import os
import selectors
import subprocess
import threading
from contextlib import suppress
from typing import IO

_PIPE_BYTES = 1024**2
"""One read of this size empties a pipe."""


class Output:
    """The end of what a command wrote to one pipe, and how much it wrote in all."""

    def __init__(self, pipe: IO[bytes], keep: int) -> None:
        self.pipe, self._keep = pipe, keep
        self.kept = bytearray()
        self.size = 0

    def read(self) -> bool:
        """Takes what the pipe holds. It gives False once no process can write to it."""
        chunk = os.read(self.pipe.fileno(), _PIPE_BYTES)
        self.size += len(chunk)
        self.kept += chunk
        del self.kept[: -self._keep]
        return bool(chunk)

    def take_lines(self, *, final: bool) -> list[bytes]:
        """Removes the whole lines that are kept, and gives them. A last line needs no line break."""
        end = len(self.kept) if final else self.kept.rfind(b"\n") + 1
        lines = bytes(self.kept[:end]).splitlines()
        del self.kept[:end]
        return lines


class Child:
    """A process group's leader. Its pipes stay open while any of its children lives, so its exit is watched apart."""

    def __init__(self, process: subprocess.Popen[bytes], outputs: list[Output]) -> None:
        self._process, self.outputs = process, outputs
        self._selector = selectors.PollSelector()
        for output in outputs:
            self._selector.register(output.pipe, selectors.EVENT_READ, output)
        self._exit_seen, self._exit_sent = os.pipe()
        self._selector.register(self._exit_seen, selectors.EVENT_READ)
        self._exited = threading.Event()
        threading.Thread(target=self._await_exit, daemon=True).start()

    def _await_exit(self) -> None:
        self._process.wait()
        self._exited.set()
        os.close(self._exit_sent)

    def read(self, seconds: float) -> int | None:
        """Waits that long at most for output or the exit. It gives the exit code once all before it is read."""
        code = self._process.returncode
        for ready, _ in self._selector.select(seconds):
            if ready.data and not ready.data.read():
                self._selector.unregister(ready.fileobj)
                ready.data.pipe.close()
        return code

    def stop_reading(self) -> None:
        """Discards whatever comes later. A server that `setup` started would die if its pipe closed."""
        self._selector.close()
        os.close(self._exit_seen)
        for output in self.outputs:
            if not output.pipe.closed:
                threading.Thread(target=_discard, args=[output.pipe], daemon=True).start()

    def wait(self, seconds: float | None = None) -> None:
        self._exited.wait(seconds)

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)


def _discard(pipe: IO[bytes]) -> None:
    with pipe:
        while os.read(pipe.fileno(), _PIPE_BYTES):
            pass
