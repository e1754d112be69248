"""Talks to the Actions runner, and keeps other people's text and code from doing so."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TextIO

from sage_action.errors import SageError

Level = Literal["notice", "warning", "error"]

SUMMARY_LIMIT = 1024 * 1024 - 1024
"""A summary may have this many bytes of UTF-8. The runner drops it whole once it passes 1 MiB."""

_MESSAGE_LIMIT = 4096
_TITLE_LIMIT = 255
_COMMAND_FILES = {"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})

# The runner ends lines at CR or LF and trims Unicode white space. It then matches by culture, which can
# skip control and zero-width characters. So only visible ASCII counts as breaking a command.
_SKIPPED = r"[^ -~\r\n]*"
_COMMAND = re.compile(rf"(?<![^\r\n])[^!-~\r\n]*:(?={_SKIPPED}:)")
_OLD_COMMAND = re.compile(rf"#{_SKIPPED}#(?={_SKIPPED}\[)")


def defuse(text: str) -> str:
    """Make whole lines safe to log: a leading `::` becomes `: :`, and `##[` becomes `## [`."""
    return _OLD_COMMAND.sub(r"\g<0> ", _COMMAND.sub(r"\g<0> ", text))


def suite_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` without the runner's files, inputs and tokens. This prevents accidents; it is no sandbox."""
    return {
        name: value
        for name, value in env.items()
        if name not in _COMMAND_FILES and not name.startswith(("INPUT_", "ACTIONS_"))
    }


class ActionsRunner:
    """Writes outputs and the summary to the files that `env` names, if any, and commands to `stream`."""

    def __init__(self, env: Mapping[str, str], stream: TextIO) -> None:
        self._output_file = env.get("GITHUB_OUTPUT")
        self._summary_file = env.get("GITHUB_STEP_SUMMARY")
        self._stream = stream

    def set_outputs(self, outputs: Mapping[str, str]) -> None:
        text = "".join(_output(name, value) for name, value in outputs.items())
        _append(self._output_file, text)

    def write_summary(self, markdown: str) -> None:
        """Add to the job summary, which the caller has fitted to `SUMMARY_LIMIT`."""
        _append(self._summary_file, f"{markdown}\n")

    def annotate(
        self,
        level: Level,
        message: str,
        *,
        title: str | None = None,
        file: str | None = None,
        lines: tuple[int, int] | None = None,
    ) -> None:
        """Add an annotation. GitHub shows a step's first ten of each level, and the rest only in the log."""
        properties = {"title": title and shorten(title, _TITLE_LIMIT), "file": file}
        if lines:
            properties |= {"line": str(lines[0]), "endLine": str(lines[1])}
        listed = ",".join(
            f"{name}={value.translate(_PROPERTY_ESCAPES)}" for name, value in properties.items() if value
        )
        self._command(f"{level} {listed}" if listed else level, shorten(message, _MESSAGE_LIMIT))

    def mask(self, secret: str) -> None:
        """Hide `secret` in the log and the summary. Text sent to the API is not masked."""
        if secret.strip():
            self._command("add-mask", secret)

    def _command(self, command: str, data: str) -> None:
        line = f"::{command}::{data.translate(_MESSAGE_ESCAPES)}\n"
        self._stream.write(line.encode(errors="replace").decode())
        self._stream.flush()


def _output(name: str, value: str) -> str:
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = secrets.token_hex(16)
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _append(path: str | None, text: str) -> None:
    if not path:
        return
    try:
        with Path(path).open("ab") as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise SageError(
            f"The runner's file {path} cannot be written: {error.strerror}.",
            "Check the runner's disk space and permissions.",
        ) from None
