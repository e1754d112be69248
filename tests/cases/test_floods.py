import os

import pytest

from sage_action.errors import ResultsError
from sage_action.runners import shell as shell_module
from sage_action.runners.shell import Shell


@pytest.fixture
def log():
    return []


@pytest.fixture
def shell(tmp_path, log, monkeypatch):
    for limit in ("_ANSWER_BYTES", "_ERROR_BYTES", "_LOG_BYTES"):
        monkeypatch.setattr(shell_module, limit, 100_000)
    with Shell(tmp_path, os.environ, 60, log.append) as shell:
        yield shell


@pytest.mark.parametrize("command", ["yes", "yes >&2", "yes & wait"])
def test_an_endless_answer_is_stopped(shell, command):
    done = shell.answer(command, "", {}, 60)
    assert (done.code, done.output) == (1, "")
    assert "was stopped" in done.fate


def test_a_flooded_log_is_cut_and_the_command_finishes(shell, log):
    done = shell.run("yes 0123456789 | head -n 500000; echo last", {})
    assert (done.code, done.tail.splitlines()[-1]) == (0, "last")
    assert sum(map(len, log)) < 101_000
    assert "not shown" in log[-1]
    assert {line for line in log if "not shown" not in line} == {"  | 0123456789"}


def test_a_server_may_write_on_after_setup(shell):
    shell.set_up("mkfifo go done; { read -r _ < go; head -c 3000000 /dev/zero && echo alive > done; } &")
    assert shell.answer("echo > go; cat done", "", {}, 60).output == "alive\n"


def test_a_child_that_holds_the_output_open_delays_nothing(shell):
    assert shell.answer("sleep 600 & cat", "question", {}, 600) == (0, "question", "")


def test_a_command_that_cannot_start_is_named(shell):
    with pytest.raises(ResultsError, match="could not be started"):
        shell.answer("true", "", {"SAGE_CASE_ID": "x" * 3_000_000}, 60)
