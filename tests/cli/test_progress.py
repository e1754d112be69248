"""One display for all skills: a bar on a terminal, and plain lines anywhere else."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.support.cases import by_number
from tests.support.fake_model import FakeModel
from tests.support.repos import PROGRAM, environment
from tests.support.skills import by_model, edited_skills


@pytest.fixture
def repo(tmp_path):
    with FakeModel(by_number) as model:
        yield edited_skills(tmp_path, "ab", by_model(model))


def on_a_terminal(repo, *args):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([*PROGRAM, *args], cwd=repo.path, env=environment(), stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_one_bar_that_is_erased_at_the_end(repo):
    shown = on_a_terminal(repo, "run", "--no-cache")
    bars = re.findall(r"\x1b\[K(█*)░+ base: (\d) of 4 asked; head: (\d) of 4 asked\r(?=\x1b\[K)", shown)
    assert [int(base) + int(head) for _, base, head in bars] == list(range(8)), shown
    filled = [len(bar) for bar, _, _ in bars]
    assert filled == sorted(set(filled))
    left = [line.rpartition("\x1b[K")[2] for line in shown.split("\r\n")]
    assert not any("░" in line for line in left), left


def test_a_log_gets_plain_lines(repo):
    result = repo.run()
    assert result.stderr.splitlines()[-1] == "base: 4 of 4 asked; head: 4 of 4 asked"
    assert not set(result.stderr) & set("\x1b█░")
