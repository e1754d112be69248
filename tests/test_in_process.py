"""A command that is called in process must look like one in a process of its own, and leave no trace."""

import gc
import os
import signal
import sys
import tempfile
from pathlib import Path

from tests.support import repos
from tests.support.in_process import SIGNALS
from tests.support.repos import GAIN, SKILL, sage


def state():
    streams = (sys.stdin, sys.stdout, sys.stderr, *(os.fstat(descriptor).st_ino for descriptor in range(3)))
    handlers = list(map(signal.getsignal, SIGNALS))
    return dict(os.environ), Path.cwd(), tempfile.gettempdir(), gc.isenabled(), handlers, streams


def test_the_process_is_left_as_it_was(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "passed": true}')
    before = state()
    assert sage("compare", "a.jsonl", "a.jsonl", cwd=tmp_path, TMPDIR=tmp_path).code == 1
    assert state() == before


def test_both_ways_give_the_same_output(repo, monkeypatch):
    called = repo.write({SKILL: GAIN}).sage("plan")
    monkeypatch.setattr(repos, "IN_PROCESS", False)
    assert (called.code, called) == (0, repo.sage("plan"))
