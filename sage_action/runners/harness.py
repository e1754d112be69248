"""Runs the repository's own harness, and reads its results."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from sage_action.config.settings import Settings
from sage_action.errors import ConfigError, ResultsError
from sage_action.readers import ReadOptions, read
from sage_action.results import Run
from sage_action.runners.shell import Finished, Shell

_VARIABLE_LIMIT = 100_000
"""Linux refuses to start a program with a variable past 128 KiB."""


def run_command(
    shell: Shell,
    settings: Settings,
    options: ReadOptions,
    repeat: int,
    keep: Path | None,
    suspects: Sequence[str] = (),
) -> Run:
    """Runs one repeat. Whatever the command wrote is copied to `keep`, usable or not."""
    assert settings.command
    folder = Path(mkdtemp(dir=shell.tree.parent))
    results = _cleared(shell.tree, settings.results) if settings.results else folder
    # promptfoo would answer later repeats, and perhaps the other side, from its own cache.
    env = {"SAGE_RESULTS": str(folder), "SAGE_REPEAT": str(repeat), "PROMPTFOO_CACHE_ENABLED": "false"}
    listed = "\n".join(suspects)
    env["SAGE_SUSPECTS"] = listed if len(listed.encode()) < _VARIABLE_LIMIT and "\0" not in listed else ""
    try:
        done = shell.run(settings.command, env)
    finally:
        if keep:
            _copy(results, keep)
    _require_whole(done, results, settings, shell.timeout)
    try:
        run = read(results, options)
    except ResultsError as error:
        cause = error.cause.replace(str(folder), "$SAGE_RESULTS").replace(f"{shell.tree}/", "")
        raise ResultsError(cause, error.remedy, done.tail) from None
    return _without_tree(run, shell.tree)


def _require_whole(done: Finished, results: Path, settings: Settings, timeout: float) -> None:
    """The exit code is no verdict, but a command that was cut short has not run the whole suite."""
    if done.code is None:
        raise ResultsError(
            f"The eval command timed out after {timeout:g} s.",
            "Raise 'timeout' in sage.yml, or find what hangs.",
            done.tail,
        )
    if done.killed:
        raise ResultsError(
            f"The eval command crashed or was killed (exit code {done.code}).",
            "Check its output and the machine's memory, then run again.",
            done.tail,
        )
    if not results.exists() or (results.is_dir() and not any(results.iterdir())):
        place = f"'{settings.results}'" if settings.results else "$SAGE_RESULTS"
        remedy = "Make it write into the folder $SAGE_RESULTS, or set 'results' to the path that it writes."
        if done.code == 127:
            remedy = (
                "A program was not found. Install it with 'setup', bring it in with 'link', or use the host "
                "action if an earlier step installed it."
            )
        elif done.code:
            remedy = f"Fix the error in its output. If there is none: {remedy[0].lower()}{remedy[1:]}"
        raise ResultsError(
            f"The eval command exited with {done.code} and wrote no results to {place}.", remedy, done.tail
        )


def _cleared(tree: Path, results: str) -> Path:
    """A stale file, committed or left by the last repeat, must not pass for this run's."""
    path = tree / results
    if not path.parent.resolve().is_relative_to(tree):
        raise ConfigError(
            f"'results' names '{results}', which a link leads out of the temporary tree.",
            "Write the results somewhere else, such as $SAGE_RESULTS.",
        )
    _remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _copy(results: Path, keep: Path) -> None:
    _remove(keep)
    if results.is_dir() and any(results.iterdir()):
        shutil.copytree(results, keep, symlinks=True)
    elif results.is_file():
        keep.mkdir(parents=True)
        shutil.copy(results, keep)


def _without_tree(run: Run, tree: Path) -> Run:
    """The tree's random path would make equal ids, inputs and outputs differ between the sides."""
    prefix = f"{tree}/"
    for trial in run.trials:
        for name in ("id", "provider", "input", "expected", "output", "reason"):
            if (text := getattr(trial, name)) and prefix in text:
                setattr(trial, name, text.replace(prefix, ""))
    return run
