"""Runs this checkout's command line as a user would, in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.support.repos import environment

ROOT = Path(__file__).resolve().parents[1]


def start(repo: Path, store: Path, *flags: str) -> subprocess.Popen[str]:
    """Start `sage-action run`. Its temporary files go beside the repository, since a killed run leaves them."""
    command = [sys.executable, "-m", "sage_action", "run", "--cache-dir", str(store), *flags]
    env = environment(PYTHONPATH=ROOT, TMPDIR=repo.parent)
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=repo, env=env, stdout=pipe, stderr=pipe, text=True)


def finish(process: subprocess.Popen[str]) -> str:
    """Wait for a run and return its output. Any end but a pass or a block ends the benchmark."""
    output, log = process.communicate()
    if process.returncode not in (0, 1) or "Traceback" in log:
        sys.exit(f"The run ended with exit code {process.returncode}:\n{output[-2000:]}\n{log[-2000:]}")
    return output


def judge(repo: Path, store: Path, *flags: str) -> list[dict[str, Any]]:
    """Run to the end, and return the report's comparisons."""
    report = json.loads(finish(start(repo, store, "--json", *flags)))
    return report["comparisons"]
