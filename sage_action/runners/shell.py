"""Runs users' commands, each in a process group of its own so that none of its children outlives it."""

import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple, Self

from sage_action.errors import ResultsError
from sage_action.runners.child import Child, Output
from sage_action.runners.child_echo import LONGEST_LINE, QUIET_SECONDS, TICK_SECONDS, Echo

Log = Callable[[str], None]

_GRACE_SECONDS = 2
_TICK_BYTES = 32 * LONGEST_LINE
_ANSWER_BYTES = 16 * 1024**2
_ERROR_BYTES = 128 * 1024**2
_LOG_BYTES = 16 * 1024**2
_STREAM_BYTES = 256 * 1024**2
_REAPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("child_reaper.py"))]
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


class Launch(NamedTuple):
    """A program to start, with the whole of its environment and its standard input."""

    arguments: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    input: str = ""


class Shell:
    """Runs commands in one tree. Leaving the `with` block ends everything that it started."""

    def __init__(self, tree: Path, env: Mapping[str, str], timeout: float, log: Log) -> None:
        self.tree, self.timeout = tree, timeout
        self._env = {**env, "PWD": str(tree)}
        self._log = log
        self._program = shutil.which("bash", path=env.get("PATH")) or "/bin/sh"
        self._running: set[Child] = set()
        self._servers: list[Child] = []
        self._folders: set[TemporaryDirectory[str]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        self._end(*running)
        for folder in list(self._folders):
            folder.cleanup()

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """Gives an empty folder apart from the tree. It is removed even if the run is stopped meanwhile."""
        folder = TemporaryDirectory(prefix="sage-", ignore_cleanup_errors=True)
        self._folders.add(folder)
        try:
            yield Path(folder.name).resolve()
        finally:
            folder.cleanup()
            self._folders.discard(folder)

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
        """Logs the output as it comes. A flood is skipped, and does not stop a command that has paid for results."""
        child = self._start(command, env, subprocess.DEVNULL, _TICK_BYTES)
        echo = Echo(child.outputs[0], self._log, _LOG_BYTES)
        deadline, code = time.monotonic() + self.timeout, None
        try:
            while code is None and time.monotonic() < deadline:
                code = child.read(TICK_SECONDS)
                echo.tick()
            echo.flush(final=code is not None)
        finally:
            child.stop_reading()
        if code is None or not keep_children:
            self._end(child)
        else:
            self._servers.append(child)
        self._require_open()
        return Finished(code, "\n".join(echo.tail))

    def answer(self, command: str, question: str, env: Mapping[str, str], timeout: float) -> Answered:
        """Runs a command on one input. Several threads may do so at once."""
        with _as_file(question) as source:
            child = self._start(command, env, source, _ANSWER_BYTES, LONGEST_LINE)
        output, errors = child.outputs
        deadline, code, flood = time.monotonic() + timeout, None, None
        try:
            while code is None and not flood and (left := deadline - time.monotonic()) > 0:
                code = child.read(min(left, QUIET_SECONDS))
                flood = _flood(output, errors)
            self._end(child)
            child.read(0)
        finally:
            child.stop_reading()
        self._require_open()
        if flood := _flood(output, errors):
            return Answered(code or 1, "", flood)
        said, complained = (
            each.kept.decode(errors="replace").replace(f"{self.tree}/", "") for each in child.outputs
        )
        return Answered(code, said, complained)

    def follow(self, launch: Launch, timeout: float, take: Callable[[bytes], bool]) -> Answered:
        """Runs a program, and gives `take` each line that it prints. If `take` gives False, the program is stopped.

        The code is then None, as after a timeout. No descendant is left, whatever its process group.
        """
        with _as_file(launch.input) as source:
            arguments = [*_REAPER, *launch.arguments]
            child = self._spawn(arguments, launch.folder, launch.env, source, _STREAM_BYTES, _TICK_BYTES)
        output, errors = child.outputs
        deadline, code, wanted = time.monotonic() + timeout, None, True
        try:
            while code is None and wanted and (left := deadline - time.monotonic()) > 0:
                code = child.read(min(left, QUIET_SECONDS))
                if output.size > _STREAM_BYTES:
                    return Answered(1, "", f"Its output is larger than {_STREAM_BYTES // 1024**2} MiB.")
                wanted = all(map(take, output.take_lines(final=code is not None)))
        finally:
            self._end(child)
            child.stop_reading()
        self._require_open()
        return Answered(code if wanted else None, "", errors.kept.decode(errors="replace"))

    def _start(
        self, command: str, env: Mapping[str, str], stdin: int | IO[bytes], keep: int, keep_errors: int = 0
    ) -> Child:
        arguments = [self._program, "-c", command]
        return self._spawn(arguments, self.tree, {**self._env, **env}, stdin, keep, keep_errors)

    def _spawn(
        self,
        arguments: list[str],
        folder: Path,
        env: Mapping[str, str],
        stdin: int | IO[bytes],
        keep: int,
        keep_errors: int,
    ) -> Child:
        """Keeps that many bytes of each output. Without `keep_errors`, standard error joins standard output."""
        with self._lock:
            self._require_open()
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=folder,
                    env=env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if keep_errors else subprocess.STDOUT,
                    bufsize=0,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise ResultsError(
                    f"A command could not be started: {getattr(error, 'strerror', error)}.",
                    "Check that no command removes its own tree, and that commands and ids are short, plain text.",
                ) from None
            pipes = ((process.stdout, keep), (process.stderr, keep_errors))
            child = Child(process, [Output(pipe, size) for pipe, size in pipes if pipe])
            self._running.add(child)
        return child

    def _require_open(self) -> None:
        """A command that was stopped may still write results and exit 0. Those must not be stored."""
        if self._closed:
            raise ResultsError("The run was stopped.", "Run it again.")

    def _end(self, *children: Child) -> None:
        try:
            for child in children:
                child.signal(signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_SECONDS
            for child in children:
                child.wait(max(deadline - time.monotonic(), 0))
        finally:
            for child in children:
                child.signal(signal.SIGKILL)
                child.wait()
                with self._lock:
                    self._running.discard(child)


@contextmanager
def _as_file(text: str) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        file.write(text.encode(errors="replace"))
        file.seek(0)
        yield file


def _flood(output: Output, errors: Output) -> str | None:
    for name, size, limit in (
        ("output", output.size, _ANSWER_BYTES),
        ("standard error", errors.size, _ERROR_BYTES),
    ):
        if size > limit:
            return f"Its {name} is larger than {limit // 1024**2} MiB, so it was stopped."
    return None
