"""No child outlives the gate."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sage_action.errors import ResultsError
from sage_action.runners.shell import Shell
from tests.support.cases import AGENT_CONFIG, cases
from tests.support.repos import COMMAND, GAIN, PROGRAM, SKILL, environment, project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans over")
ESCAPES = """setsid sh -c 'trap "" TERM; echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 600' "$PID" &
until [ -e "$PID" ]; do sleep 0.01; done
"""
"""Leaves a process that has a session of its own, and ignores SIGTERM."""
BY_COMMAND = f"skills: [skills/a]\ncommand: {COMMAND}\n"
WAITS = "trap '' TERM; sleep 600"
SUITES = {
    "command": (BY_COMMAND, {"evals/run.sh": ESCAPES + WAITS}),
    "setup's server": (BY_COMMAND + "setup: sh start.sh", {"start.sh": ESCAPES, "evals/run.sh": WAITS}),
    "agent": (AGENT_CONFIG, {"evals/agent.sh": ESCAPES + WAITS}),
    "grader": (
        AGENT_CONFIG + "grader: {command: sh g.sh}",
        {"evals/agent.sh": "echo a", "g.sh": ESCAPES + WAITS},
    ),
}


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_gone(pid_file):
    return not Path("/proc", pid_file.read_text().strip()).exists()


def test_whatever_the_gate_started_ends_when_it_is_killed(tmp_path):
    """They run side by side, since each takes the seconds of grace."""
    gates = {}
    for name, (config, files) in SUITES.items():
        (folder := tmp_path / name.split("'")[0]).mkdir()
        repo = project(folder, files | {"sage.yml": config, "evals/cases.jsonl": cases(1)}).write(
            {SKILL: GAIN}
        )
        env = environment(PID=folder / "pid", TMPDIR=folder)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        gates[folder / "pid"] = subprocess.Popen(
            [*PROGRAM, "run", "--no-cache"], cwd=repo.path, env=env, start_new_session=True, **quiet
        )
    for pid_file, gate in gates.items():
        assert soon(pid_file.exists) and not is_gone(pid_file)
        os.killpg(gate.pid, signal.SIGKILL)
        gate.wait()
    assert soon(lambda: all(map(is_gone, gates)))


def test_what_a_command_leaves_behind_ends_with_it(tmp_path):
    with Shell(tmp_path, os.environ, 60, print) as shell:
        assert shell.answer(f"{ESCAPES}echo done", "", {"PID": "pid"}, 60).output == "done\n"
        assert is_gone(tmp_path / "pid")


def test_a_command_gets_only_its_three_streams_and_default_signals(tmp_path):
    with Shell(tmp_path, os.environ, 60, print) as shell:
        done = shell.answer("ls /proc/$$/fd; grep SigIgn /proc/self/status; exit 7", "", {}, 60)
    *files, _, ignored = done.output.split()
    # Whoever starts the tests may ignore others, as nohup and make do.
    changed = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)
    mask = sum(1 << (number - 1) for number in changed)
    assert (done.code, files, int(ignored, 16) & mask) == (7, ["0", "1", "2"], 0)


def test_a_command_that_cannot_start_says_why(tmp_path):
    with (
        Shell(tmp_path / "gone", os.environ, 60, print) as shell,
        pytest.raises(ResultsError, match="No such file"),
    ):
        shell.answer("true", "", {}, 60)
