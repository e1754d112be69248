"""The benchmark that replays optimizer runs, on made-up ones."""

import json

import numpy as np
import pytest

from benchmarks import replay


def run(name, *scores):
    return {"name": name, "source": "made up", "nodes": [{"scores": each} for each in scores]}


def test_a_kept_edit_is_measured_on_the_half_that_the_gate_did_not_see():
    seen = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0]], dtype=bool)
    unseen = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1], [1, 0, 1, 1]], dtype=bool)
    kept = replay.walk(replay.GATES["Naive"], seen)
    assert (kept, replay.walk(replay.GATES["SAGE"], seen)) == ([0, 1, 3], [0])
    assert replay.measure(kept, seen, unseen) == (2, 1, 50, 50, 25)


def test_each_run_is_replayed_or_named_as_left_out(tmp_path, monkeypatch, capsys):
    poor, good = [1] + [0] * 19, [1] * 20
    runs = [
        run("whole", poor, good, good, good),
        run("short", poor, good),
        run("cut", None, good, good, good),
    ]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    monkeypatch.setattr(replay, "SPLITS", 2)
    replay.main([str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("Left out short", "Left out cut", "| SAGE | 1.00 | 0.00 | 0.0% |")
    )


@pytest.mark.parametrize("content", [None, "[]", "{}", json.dumps([run("percent", [95])])])
def test_absent_or_unreadable_runs_are_said_plainly(tmp_path, content):
    if content:
        (tmp_path / "runs.json").write_text(content)
    with pytest.raises(SystemExit, match="Nothing was replayed"):
        replay.main([str(tmp_path)])
