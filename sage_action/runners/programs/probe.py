"""Shows whether a program's own sandbox works on this machine, by having it run a command. No model is asked."""

import shlex
from collections.abc import Callable
from pathlib import Path

_MARKER = "marker"


def confines(run: Callable[[Path], object], workspace: Path, hidden: Path) -> bool:
    """`run` has the program run a script, which must work in the workspace and get nothing from the `hidden` folder.

    The program's exit code says nothing: in a container, Claude Code exits 0 while every command fails.
    """
    marker, seen, script = hidden / "marker", workspace / "seen", workspace / "probe.sh"
    marker.write_text(_MARKER)
    path = shlex.quote(str(marker))
    script.write_text(f"(cat {path}; echo changed > {path}; echo ran) > seen 2> errors\nexit 1\n", "utf-8")
    run(script)
    return seen.is_file() and seen.read_bytes() == b"ran\n" and marker.read_text() == _MARKER
