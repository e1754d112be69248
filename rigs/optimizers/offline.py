"""Runs an optimizer and its mock model in a network namespace that has only loopback.

Optimizers may contact their makers' servers by themselves. So this module starts itself again under `unshare`.
"""

import json
import os
import re
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from rigs.harnesses.python_example import ROOT, install
from rigs.optimizers.mock import EXAMPLE, Script
from tests.support.fake_model import FakeModel


class Ran(NamedTuple):
    code: int
    text: str
    calls: int

    @property
    def verdicts(self):
        return re.findall(r"^SAGE: (\w+)\.", self.text, re.MULTILINE)


@cache
def _python():
    """The Python that has the optimizers, and beside them this package, as in a user's environment."""
    python = install("optimizers") / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", "--editable", ROOT], check=True)
    return python


def run(folder, arguments, **script):
    """Runs Python with `arguments` in `folder`, on a model that follows `script`."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    inner = [
        sys.executable,
        "-m",
        "rigs.optimizers.offline",
        folder,
        json.dumps(script),
        _python(),
        *arguments,
    ]
    command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *inner]
    return Ran(*json.loads(subprocess.check_output(command, cwd=ROOT)))


def _run_inside(folder, script, *command):
    with FakeModel(Script(**json.loads(script))) as model:
        env = {
            "HOME": folder,
            "PYTHONPATH": str(EXAMPLE),
            "PYTHONUTF8": "1",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_MODEL": "mock",
            "OPENAI_API_KEY": "not-a-real-key",
        }
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    return Ran(done.returncode, done.stdout + done.stderr, len(model.requests))


if __name__ == "__main__":
    print(json.dumps(_run_inside(*sys.argv[1:])))
