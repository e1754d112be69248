"""What runs at the same time. Barriers show that calls overlap, and logs of starts and ends that they do not."""

import os
import select
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress
from itertools import groupby

import pytest

from tests.support.cases import by_number
from tests.support.fake_model import FakeModel, Reply, text_of
from tests.support.repos import COMMAND, PROGRAM, environment
from tests.support.skills import BY_AGENT, CASES, by_model, edited_skills, pairs, version_in

VERSION = 'v=$(tail -n 1 "$SAGE_SKILL/SKILL.md")\n'
JUDGEMENT = '{"results": [{"passed": true}]}'
TURNS = ["a-base", "a-head", "b-base", "b-head"]


class Waves:
    """Holds a model's calls until `size` of them are in flight."""

    def __init__(self, size, answer=by_number):
        self.seen, self._waiting, self._answer = [], [], answer
        self._barrier = threading.Barrier(size, self._release, timeout=20)

    def __call__(self, messages):
        self._waiting.append((version_in(messages), text_of(messages, "user")))
        self._barrier.wait()
        return self._answer(messages)

    def _release(self):
        self.seen.append(sorted(self._waiting))
        self._waiting.clear()


def logged(command, who="$v"):
    """The pause gives a command that must not start now the chance to."""
    return f'{VERSION}echo "start {who}" >> "$LOG"\nsleep 0.02\n{command}\necho "end {who}" >> "$LOG"'


def meeting(count):
    """Shell code that waits until `count` commands have come to it."""
    return f'echo >> "$LOG"\nwhile [ "$(wc -l < "$LOG")" -lt {count} ]; do sleep 0.01; done\n'


def turns(log):
    """Who ran, in order. A name comes twice if another's line fell among its own."""
    return [who for who, _ in groupby(line.split()[1] for line in log.read_text().splitlines())]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def test_a_model_answers_all_skills_and_sides_at_once(tmp_path):
    with FakeModel(waves := Waves(8)) as model:
        result = edited_skills(tmp_path, "ab", by_model(model) | {"concurrency": 8}).run()
    assert pairs(result) == [2, 2]
    assert waves.seen == [[(version, case) for version in TURNS for case in "12"]]


def test_the_two_sides_of_a_case_run_together(tmp_path):
    with FakeModel(waves := Waves(2)) as model:
        edited_skills(tmp_path, "a", by_model(model) | {"concurrency": 2}, 3).run()
    assert waves.seen == [[("a-base", case), ("a-head", case)] for case in "123"]


def test_concurrency_at_the_top_bounds_all_skills_and_their_judges(tmp_path):
    def answer(messages):
        return JUDGEMENT if "statements" in text_of(messages, "user") else "Yes"

    with FakeModel(Waves(2, answer)) as model:
        config = by_model(model) | {"concurrency": 2, "skills": [{"path": "skills/*", "concurrency": 8}]}
        result = edited_skills(tmp_path, "ab", config, expectations=["It agrees."]).run()
    assert pairs(result) == [2, 2]
    assert (len(model.requests), model.most_in_flight) == (16, 2)


def test_concurrency_under_a_skill_bounds_that_skill(tmp_path):
    skills = [{"path": "skills/a", "concurrency": 1}, {"path": "skills/b", "concurrency": 1}]
    with FakeModel(waves := Waves(2)) as model:
        edited_skills(tmp_path, "ab", by_model(model) | {"concurrency": 8, "skills": skills}).run()
    assert [[version[0] for version, _ in wave] for wave in waves.seen] == [["a", "b"]] * 4


@pytest.mark.parametrize(
    "suite", [CASES | {"agent": logged("echo Yes")}, {"command": logged(COMMAND)}], ids=["agent", "command"]
)
def test_own_commands_and_their_setup_take_turns(tmp_path, log, suite):
    config = suite | {"concurrency": 16, "repeats": 2, "setup": VERSION + 'echo "setup $v" >> "$LOG"'}
    edited_skills(tmp_path, "ab", config | {"policy": {"alpha": 1e-9}}).run(
        LOG=log
    )  # No commit is rechecked.
    assert turns(log) == TURNS
    lines = log.read_text().splitlines()
    for version in TURNS:
        own = [line.split()[0] for line in lines if line.endswith(version)]
        assert (own[0], own.count("setup")) == ("setup", 1), own


def test_a_skill_that_is_not_parallel_runs_apart_from_one_that_is(tmp_path, log):
    skills = [{"path": "skills/a", "parallel": True}, "skills/b", {"path": "skills/c", "parallel": True}]
    config = CASES | {"agent": logged("echo Yes", "$SAGE_SKILL"), "concurrency": 16, "skills": skills}
    edited_skills(tmp_path, "abc", config).run(LOG=log)
    lines = log.read_text().splitlines()
    own = [place for place, line in enumerate(lines) if line.endswith("skills/b")]
    assert own == list(range(own[0], own[0] + 8)), lines
    before = Counter(line.split()[0] for line in lines[: own[0]])
    assert before["start"] == before["end"], lines


@pytest.mark.parametrize("key", ["grader", "judge"])
def test_grading_commands_of_two_skills_take_turns(tmp_path, log, key):
    command = logged(f"echo '{JUDGEMENT if key == 'judge' else 1}'", "$SAGE_SKILL")
    with FakeModel(by_number) as model:
        config = by_model(model) | {
            "concurrency": 16,
            key: command if key == "judge" else {"command": command},
        }
        fields = {"expectations": ["It agrees."]} if key == "judge" else {}
        result = edited_skills(tmp_path, "ab", config, **fields).run(LOG=log)
    assert pairs(result) == [2, 2]
    assert turns(log) == ["skills/a", "skills/b"]


def test_the_graders_setup_runs_before_either_side(tmp_path):
    config = BY_AGENT | {"setup": 'echo setup >> "$CALLS"', "grader": {"command": "true"}}
    repo = edited_skills(tmp_path, "a", config)
    repo.run()
    steps = ["setup" if line == "setup" else "ask" for line in repo.calls]
    assert steps == ["setup", "setup", "ask", "ask", "setup", "ask", "ask"]


@pytest.mark.parametrize(
    ("suite", "known"),
    [(CASES | {"agent": meeting(8) + "echo Yes"}, 2), ({"command": meeting(4) + COMMAND}, 20)],
    ids=["agent", "command"],
)
def test_parallel_overlaps_skills_and_sides_with_one_setup_for_each_tree(tmp_path, log, suite, known):
    setup = VERSION + 'echo "$v" >> "$SETUPS"'
    config = suite | {"parallel": True, "concurrency": 8, "timeout": 20, "setup": setup}
    result = edited_skills(tmp_path, "ab", config).run(LOG=log, SETUPS=tmp_path / "setups")
    assert pairs(result) == [known, known]
    assert sorted((tmp_path / "setups").read_text().split()) == TURNS


@pytest.mark.parametrize("side", ["base", "head"])
def test_an_outage_on_one_side_spares_the_other_skill(tmp_path, side):
    def answer(messages):
        down = version_in(messages) == f"a-{side}"
        return Reply(400, {"error": {"message": "Refused."}}) if down else by_number(messages)

    with FakeModel(answer) as model:
        result = edited_skills(tmp_path, "ab", by_model(model) | {"concurrency": 1}, 8).run()
    (problem,) = result.report["problems"]
    assert (problem["exit_code"], problem["skill"], pairs(result)) == (3, "skills/a", [8])
    assert problem["cause"].startswith(f"On {side}:")
    assert sum(version_in(request["messages"]) == f"a-{side}" for request in model.requests) == 6


@pytest.mark.parametrize(("key", "number"), [("setup", signal.SIGINT), ("agent", signal.SIGTERM)])
def test_a_signal_ends_the_commands_and_trees_of_every_skill(tmp_path, key, number):
    """Each command holds the pipe open, so it ends only when all of them have."""
    pipe, trees = tmp_path / "pipe", tmp_path / "trees"
    os.mkfifo(pipe)
    trees.mkdir()
    hang = 'exec 3> "$PIPE"; echo started >&3; sleep 600 & wait'
    repo = edited_skills(tmp_path, "ab", BY_AGENT | {key: hang, "parallel": True}, 1)
    env = environment(PIPE=pipe, TMPDIR=trees)
    with subprocess.Popen([*PROGRAM, "run", "--no-cache"], cwd=repo.path, env=env) as process:
        try:
            started = read_lines(reader := os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), 4)
        finally:
            stop(process, number)
    assert (started, process.returncode) == (4, 128 + number)
    assert select.select([reader], [], [], 20)[0], "a command is still running"
    assert (os.read(reader, 1), list(trees.iterdir())) == (b"", [])
    os.close(reader)


def stop(process, number):
    """Repeats the signal, as a user would, so that a missed one cannot hang the tests."""
    for _ in range(20):
        process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
            return
    process.kill()


def read_lines(descriptor, count):
    """Gives the number of lines that came, once there are `count` or the writers are silent or gone."""
    lines = 0
    while (
        lines < count and select.select([descriptor], [], [], 20)[0] and (data := os.read(descriptor, 4096))
    ):
        lines += data.count(b"\n")
    return lines
