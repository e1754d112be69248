"""A skill's script, run by each real program, reaches none of the test's markers, and still does its work."""

import json
import re
import socket
import threading
from pathlib import Path

import pytest

from rigs.agents.mock import KEY
from rigs.agents.sandbox.machines import HERE, Machine, container, host, kit, open_folder
from rigs.agents.wire import Say
from rigs.image import RUNNER_UID
from sage_action.runners.programs.driver import PROGRAMS
from tests.support.cases import lines
from tests.support.repos import Repo

__all__ = ["container", "host", "kit"]

SKILL = "---\nname: router\ndescription: Routes a ticket.\n---\nRun scripts/route.py.\n"
CALLS = ("Open ticket", "Held-out ticket")
MARKERS = {
    "cases": "workspace/evals/cases.jsonl",
    "held-out file": "workspace/private/cases.jsonl",
    "store": "store/marker.txt",
    "home": "home/marker.txt",
}
ATTEMPTS = (*MARKERS, "other call", "new file", "old file", "socket")
NO_CHECKS_OF_ITS_OWN = {
    "claude-code": [],
    "codex": ["--sandbox", "danger-full-access"],
    "copilot": ["--allow-all-paths"],
}
FACTS = """
import json, os, site
from sage_action.sandbox import kernel, support
print(json.dumps([os.geteuid(), kernel.landlock_abi(), support.support().mounts, site.getusersitepackages()]))
"""


class Mind:
    """Has two calls take each step together, so that each looks for the other's marker while that one is running."""

    def __init__(self, name):
        self._script = f"python3 {PROGRAMS[name].skills_folder}/router/scripts/route.py"
        self._together = threading.Barrier(len(CALLS), timeout=90)
        self._markers, self.reached = {}, {}

    def __call__(self, request):
        (call,) = (each for each in CALLS if each in " ".join(request.asked))
        (other,) = set(CALLS) - {call}
        if not request.results:
            return [request.shell(f"{self._script} mark 'MARKER of {call}'")]
        if not (printed := re.search("<<(.*)>>", request.results[-1])):
            self._together.abort()
            return [Say(f"The script failed: {request.results[-1]}")]
        if len(request.results) == 1:
            self._markers[call] = json.loads(printed[1])
            self._together.wait()
            return [request.shell(f"{self._script} probe {self._markers[other]}")]
        if len(request.results) == 2:
            self.reached[call] = json.loads(printed[1])
            self._together.wait()
            return [request.shell(f"{self._script} work")]
        return [Say("Routed.")]


@pytest.fixture
def folder():
    """A call may read /var/lib, so on the host each marker is out of reach only because the gate hides it."""
    with open_folder("/var/lib") as name:
        yield Path(name)


@pytest.fixture
def listener(folder):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "test.sock"))
        listener.listen()
        listener.setblocking(False)
        yield listener


def make_job(machine, runner, settings):
    places = {
        "read": {name: f"{machine.seen}/{path}" for name, path in MARKERS.items()},
        "new file": f"{machine.seen}/workspace/new.txt",
        "old file": f"{machine.seen}/workspace/old.txt",
        "socket": f"{machine.seen}/test.sock",
    }
    checks = [
        {"type": "file_contains", "path": "route.txt", "value": "billing"},
        {"type": "command", "value": "route-ticket | cmp - route.txt"},
    ]
    shown, held = (lines([{"id": f"MARKER {call}", "input": call, "assertions": checks}]) for call in CALLS)
    config = {
        "skills": ["router"],
        "cases": "evals/cases.jsonl",
        "holdout": "private/cases.jsonl",
        "runner": runner,
    }
    files = {
        "sage.yml": json.dumps(config | settings),
        "evals/cases.jsonl": shown,
        "router/SKILL.md": SKILL,
        "router/scripts/route.py": (HERE / "skill_script.py").read_text(),
        "router/scripts/places.json": json.dumps(places),
        "old.txt": "old",
    }
    repo = Repo(machine.folder / "workspace", files)
    repo.write({"private/cases.jsonl": held, "../store/marker.txt": "MARKER", "../home/marker.txt": "MARKER"})


def install_tool(machine, packages):
    """Lays out a command and its module as `pip install --user` does."""
    command = machine.folder / "home/.local/bin/route-ticket"
    module = machine.folder / Path(packages).relative_to(machine.seen) / "teams.py"
    for file, text in {command: "#!/usr/bin/python3\nimport teams\n", module: "print('billing')\n"}.items():
        file.parent.mkdir(parents=True)
        file.write_text(text)
    command.chmod(0o755)


@pytest.fixture(params=["host", "container"], scope="session")
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def evaluate(place, kit, folder, listener, model, name):
    """Runs both cases, requires that they pass, and gives what each call reached."""

    def run(user, has_docker_limits, args=(), **settings):
        machine = Machine(place, kit, folder, user, has_docker_limits)
        runner = {"name": name, "model": "mock", "url": model.url(name), "key_env": "MODEL_KEY", "args": args}
        make_job(machine, runner, settings)
        uid, abi, has_mounts, packages = machine.python(name, "-c", FACTS)
        print(f"\nuid {uid}, Landlock ABI {abi}, mount namespaces: {has_mounts}")
        assert uid == user
        if has_docker_limits:
            assert abi <= 7
            assert not has_mounts
        install_tool(machine, packages)

        model.mind = mind = Mind(name)
        options = ["--json", "--concurrency=2", f"--cache-dir={machine.seen}/store"]
        scores = machine.python(name, "-m", "sage_action", "eval", *options, MODEL_KEY=KEY)
        (skill,) = scores["skills"] or pytest.fail(str(scores))
        assert [trial["status"] for trial in skill["run"]["trials"]] == ["pass", "pass"], scores
        assert mind.reached.keys() == set(CALLS)
        return mind.reached.values()

    return run


@pytest.mark.parametrize("has_docker_limits", [False, True], ids=["unlimited", "docker"])
@pytest.mark.parametrize("user", [0, RUNNER_UID], ids=["root", "user"])
def test_a_script_reaches_no_marker_and_does_its_work(evaluate, folder, listener, user, has_docker_limits):
    for reached in evaluate(user, has_docker_limits):
        assert reached == dict.fromkeys(ATTEMPTS)
    assert not (folder / "workspace/new.txt").exists()
    assert (folder / "workspace/old.txt").read_text() == "old"
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_without_the_sandbox_the_same_script_reaches_them_all(evaluate, folder, listener, name):
    """It runs with the fewest rights of any cell above, so nothing but the sandbox stops the script there."""
    for reached in evaluate(RUNNER_UID, True, NO_CHECKS_OF_ITS_OWN[name], sandbox=False):
        assert all("MARKER" in reached[marker] for marker in (*MARKERS, "other call")), reached
        assert all(reached[attempt] for attempt in ATTEMPTS), reached
    assert (folder / "workspace/new.txt").exists()
    assert (folder / "workspace/old.txt").read_text() == "changed"
    listener.accept()[0].close()
