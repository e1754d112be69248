"""Fills the host action's empty environment, and runs sage-action in it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import invalidate_caches
from pathlib import Path

ROOT, VENV = Path(__file__).resolve().parents[1], Path(sys.prefix)
PINS = ROOT / "requirements/runtime.txt"
CAUSE = "Could not install sage-action's dependencies."
REMEDY = "See pip's message above, and check that the runner can reach its package index."


def pip() -> list[str]:
    """Return the command for the outer Python's pip, since bootstrapping one takes longer than the install."""
    outer = [sys._base_executable, "-I"]
    recent = "import pip, sys; sys.exit(int(pip.__version__.partition('.')[0]) < 23)"
    if subprocess.run([*outer, "-c", recent], capture_output=True).returncode == 0:
        return [*outer, "-m", "pip", "--python", sys.executable]
    subprocess.run([sys.executable, "-I", "-m", "ensurepip"], stdout=subprocess.DEVNULL)
    return [sys.executable, "-I", "-m", "pip"]


def install() -> bool:
    """Install every pinned dependency, and return whether that worked."""
    # The job's index and proxy settings apply, but not its choice of versions or of where they go.
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PIP_CONSTRAINT", "PIP_PREFIX", "PIP_TARGET")
    }
    flags = [
        "--quiet",
        "--disable-pip-version-check",
        "--no-compile",
        "--no-deps",
        "--only-binary=:all:",
        "--require-hashes",
    ]
    done = subprocess.run([*pip(), "install", *flags, "-r", PINS], env=env | {"PIP_USER": "0"})
    invalidate_caches()
    return done.returncode == 0


def main() -> None:
    if not (VENV / "ready").exists():
        shutil.copytree(ROOT / "sage_action", Path(sysconfig.get_path("purelib"), "sage_action"))
        if not install():
            print(f"::error title=sage-action::{CAUSE} {REMEDY}")
            sys.exit(2)
        (VENV / "ready").touch()
    from sage_action.cli import main

    main()


if __name__ == "__main__":
    main()
