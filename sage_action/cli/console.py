"""A command's edge: its log, its one error boundary, and the report that it leaves behind."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn, TypeVar

import click
import msgspec

from sage_action.cli.progress import ProgressLines
from sage_action.errors import ConfigError, explained
from sage_action.github.runner import defuse
from sage_action.render.files import FILES
from sage_action.render.plain import shard_text
from sage_action.render.terminal import terminal
from sage_action.report import Problem, Report
from sage_action.runners.masking import Masker

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


T = TypeVar("T")


def _stop(number: int, _: FrameType | None) -> NoReturn:
    """Unwinds the stack, which ends the children and removes the trees. A second signal must not cut that short."""
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    os.write(sys.stderr.fileno(), b"\nStopped before a verdict.\n")
    sys.exit(128 + number)


def report_text(report: Report) -> str:
    return defuse(shard_text(report) if report.shard else terminal(report))


class Console:
    def __init__(self, out: Path | None = None, secrets: Iterable[str] = ()) -> None:
        self.out = out
        self.masker = Masker(os.environ, secrets)
        signal.signal(signal.SIGINT, _stop)
        signal.signal(signal.SIGTERM, _stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
            signal.signal(signal.SIGHUP, _stop)

    def log(self, line: str) -> None:
        """Progress, which may quote the suite's output."""
        with suppress(BrokenPipeError):
            ProgressLines.clear()
            click.echo(defuse(self.masker.text(_CONTROL.sub("", line))), err=True)

    def report(self, work: Callable[[], Report]) -> Report:
        """Whatever goes wrong in `work` becomes a report too."""
        try:
            self._prepare_out()
            report = work()
        except Exception as error:
            report = Report(problems=[Problem.of(explained(error))]).concluded()
        self.masker.report(report)
        return report

    def save(self, report: Report, *, page: bool = True) -> None:
        if self.out is None:
            return
        try:
            for name, content in FILES.items():
                if page or name != "report.html":
                    (self.out / name).write_bytes(content(report))
        except OSError as error:
            self.log(f"The report could not be saved in '{self.out}': {error.strerror}.")

    def show(self, report: Report, *, as_json: bool = False) -> None:
        with suppress(BrokenPipeError):
            ProgressLines.clear()
            if as_json:
                click.echo(report.to_json(), nl=False)
                for problem in report.problems:
                    self.log(f"{problem.cause} {problem.remedy}")
            else:
                click.echo(
                    report_text(report),
                    err=bool(report.problems and not report.comparisons),
                )

    def print(self, found: T, text: Callable[[T], str], *, as_json: bool) -> None:
        """For results other than a report."""
        found = self.masker.masked(found)
        ProgressLines.clear()
        with suppress(BrokenPipeError):
            click.echo(
                msgspec.json.Encoder(decimal_format="number").encode(found)
                if as_json
                else defuse(text(found))
            )

    def finish(self, work: Callable[[], Report], *, as_json: bool) -> NoReturn:
        report = self.report(work)
        self.save(report)
        self.show(report, as_json=as_json)
        sys.exit(report.exit_code)

    def _prepare_out(self) -> None:
        """Before anything is paid for. An earlier run's report must not pass for this one's."""
        if (out := self.out) is None:
            return
        try:
            if not out.is_dir():
                out.mkdir(parents=True)
                (out / ".gitignore").write_text("*\n")
            (out / "report.json").write_bytes(b"")
            for name in FILES:
                (out / name).unlink(missing_ok=True)
        except OSError as error:
            self.out = None
            raise ConfigError(
                f"The output folder '{out}' cannot be written: {error.strerror}.", "Name another one."
            ) from None
