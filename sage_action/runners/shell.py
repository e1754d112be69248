"""Runs users' commands, each in a process group of its own so that none of its children outlives it."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, BinaryIO, NamedTuple, Self

from sage_action.errors import ResultsError

Log = Callable[[str], None]

_GRACE_SECONDS = 2
_QUIET_SECONDS = 30
_LONGEST_LINE = 8192
_ANSWER_BYTES = 16 * 1024**2
_KILLED = {signal.SIGINT, signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM, signal.SIGBUS}


class Finished(NamedTuple):
    code: int | None
    """None after a timeout."""
    tail: str

    @property
    def killed(self) -> bool:
        """A shell reports its child's death by signal n as 128 + n."""
        return self.code is not None and (self.code < 0 or self.code - 128 in _KILLED)


class Answered(NamedTuple):
    code: int | None
    """None after a timeout."""
    output: str
    errors: str
    """The end of standard error."""

    @property
    def fate(self) -> str:
        """How it failed, to follow a subject."""
        how = "timed out" if self.code is None else f"exited with {self.code}"
        said = (self.errors.strip() or self.output.strip())[-1000:]
        return f"{how}: {said}" if said else f"{how}."


class Shell:
    """Runs commands in one tree. Leaving the `with` block ends everything that it started."""

    def __init__(self, tree: Path, env: Mapping[str, str], timeout: float, log: Log) -> None:
        self.tree, self.timeout = tree, timeout
        self._env = {**env, "PWD": str(tree)}
        self._log = log
        self._program = shutil.which("bash", path=env.get("PATH")) or "/bin/sh"
        self._running: set[subprocess.Popen[bytes]] = set()
        self._servers: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        self._end(*running)

    def set_up(self, command: str) -> None:
        """Runs `setup` up to its first failing line. Servers that it starts stay up for the evals."""
        done = self.run(f"set -e\n{command}", {"SAGE_REPEAT": "0"}, keep_children=True)
        if done.code != 0:
            fate = f"timed out after {self.timeout:g} s" if done.code is None else f"exited with {done.code}"
            raise ResultsError(
                f"The setup command {fate}.", "Fix 'setup'; its last output is below.", done.tail
            )

    def end_servers(self) -> None:
        """Ends whatever `setup` left running."""
        while self._servers:
            self._end(self._servers.pop())

    def run(self, command: str, env: Mapping[str, str], *, keep_children: bool = False) -> Finished:
        """Logs the output as it comes. It goes through a file, as a pipe stays open while any child lives."""
        tail: deque[str] = deque(maxlen=20)
        with NamedTemporaryFile("ab", dir=self.tree.parent) as sink, Path(sink.name).open("rb") as source:
            process = self._start(command, env, subprocess.DEVNULL, sink, sink)
            started = spoke = time.monotonic()
            code = None
            while code is None and time.monotonic() - started < self.timeout:
                with suppress(subprocess.TimeoutExpired):
                    code = process.wait(0.2)
                lines = _new_lines(source, final=code is not None)
                tail.extend(lines)
                for line in lines:
                    self._log(f"  | {line}")
                if lines:
                    spoke = time.monotonic()
                elif time.monotonic() - spoke > _QUIET_SECONDS:
                    spoke = time.monotonic()
                    self._log(f"  still running after {spoke - started:.0f} s")
            if code is None or not keep_children:
                self._end(process)
            else:
                self._servers.append(process)
        self._require_open()
        return Finished(code, "\n".join(tail))

    def answer(self, command: str, question: str, env: Mapping[str, str], timeout: float) -> Answered:
        """Runs a command on one input. Several threads may do so at once."""
        with TemporaryFile() as source, TemporaryFile() as output, TemporaryFile() as errors:
            source.write(question.encode())
            source.seek(0)
            process = self._start(command, env, source, output, errors)
            code = None
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(timeout)
            self._end(process)
            self._require_open()
            if output.seek(0, os.SEEK_END) > _ANSWER_BYTES:
                return Answered(code or 1, "", "Its output is larger than 16 MiB.")
            output.seek(0)
            errors.seek(max(errors.seek(0, os.SEEK_END) - _LONGEST_LINE, 0))
            said, complained = (
                file.read().decode(errors="replace").replace(f"{self.tree}/", "") for file in (output, errors)
            )
        return Answered(code, said, complained)

    def _start(
        self,
        command: str,
        env: Mapping[str, str],
        stdin: int | IO[bytes],
        stdout: IO[bytes],
        stderr: IO[bytes],
    ) -> subprocess.Popen[bytes]:
        with self._lock:
            self._require_open()
            process = subprocess.Popen(
                [self._program, "-c", command],
                cwd=self.tree,
                env={**self._env, **env},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            self._running.add(process)
        return process

    def _require_open(self) -> None:
        """A command that was stopped may still write results and exit 0. Those must not be stored."""
        if self._closed:
            raise ResultsError("The run was stopped.", "Run it again.")

    def _end(self, *processes: subprocess.Popen[bytes]) -> None:
        try:
            for process in processes:
                _signal_group(process, signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_SECONDS
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))
        finally:
            for process in processes:
                _signal_group(process, signal.SIGKILL)
                process.wait()
                with self._lock:
                    self._running.discard(process)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _new_lines(source: BinaryIO, *, final: bool) -> list[str]:
    """Whole lines only, so that a secret is not cut in two before it is masked. A flood is skipped."""
    end = os.fstat(source.fileno()).st_size
    source.seek(max(source.tell(), end - 32 * _LONGEST_LINE))
    *lines, rest = source.read(end - source.tell()).split(b"\n")
    if not final:
        source.seek(-len(rest), os.SEEK_CUR)
    elif rest:
        lines.append(rest)
    shown = (line.rstrip(b"\r").rpartition(b"\r")[2][:_LONGEST_LINE] for line in lines)
    return [line.decode(errors="replace") for line in shown]
