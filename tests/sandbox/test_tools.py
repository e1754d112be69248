"""A confined command still runs what the job installed, and does ordinary work with real tools."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.cases import case_project, lines
from tests.support.kernels import needs_landlock, needs_seccomp, sage_on

pytestmark = [needs_landlock, needs_seccomp]
PYTHON = Path(sys.base_prefix, "bin/python3")
WHEEL = "tiny-1-py3-none-any.whl"
WHEEL_FILES = {
    "tiny.py": "",
    "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
    "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tiny-1.dist-info/RECORD": "",
}


class Job:
    """A home with the checkout inside it, as on GitHub's runners."""

    def __init__(self, folder, kernel):
        self.home, self._kernel = folder / "home", kernel
        self.repo = case_project(self.home, files={"evals/agent.sh": "echo ok"})

    def write(self, files):
        """A file that starts with `#!` can be run."""
        for name, text in files.items():
            path = self.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def failures(self, commands, path=(), files=(), **env):
        """Runs each command as the check of a case. Gives those that did not pass, each with the reason."""
        checks = {command: [{"type": "command", "value": command}] for command in commands}
        cases = ({"id": id, "input": "1", "files": files, "assertions": each} for id, each in checks.items())
        self.repo.write({"evals/cases.jsonl": lines(cases)})
        env |= {"HOME": self.home, "PATH": os.pathsep.join([*map(str, path), str(PYTHON.parent), os.defpath])}
        result = sage_on(self._kernel, "eval", "--json", cwd=self.repo.path, TMPDIR="/tmp", **env)
        trials = result.report["skills"][0]["run"]["trials"]
        assert len(trials) == len(commands)
        return {trial["id"]: trial["reason"] for trial in trials if trial["status"] != "pass"}


@pytest.fixture(params=["this", "container"])
def job(request):
    """It is on the disk, as a real one is. A checkout in /dev/shm would close that folder to commands."""
    with TemporaryDirectory(dir="/tmp") as folder:
        yield Job(Path(folder), request.param)


def installed(name):
    return Path(shutil.which(name) or pytest.skip(f"{name} is not installed"))


def packages(prefix):
    return sysconfig.get_path("purelib", "posix_user", {"userbase": prefix})


def test_tools_in_the_home_and_the_checkout_run_and_their_neighbours_stay_hidden(job):
    venv.create(job.repo.path / ".venv", symlinks=True)
    venv.create(job.home / ".local/pipx/venvs/tool", symlinks=True)
    job.write(
        {
            f"{packages('.local')}/for_user.py": "",
            ".local/bin/for-user": f"#!{PYTHON}\nimport for_user",
            f"{packages('repo/.venv')}/in_venv.py": "",
            f"{packages('.local/pipx/venvs/tool')}/in_pipx.py": "",
            ".local/pipx/venvs/tool/bin/tool": f"#!{job.home}/.local/pipx/venvs/tool/bin/python\nimport in_pipx",
            ".nvm/versions/node/v1/bin/in-nvm": "#!/bin/sh\n. ~/.nvm/versions/node/v1/lib/part",
            ".nvm/versions/node/v1/lib/part": "true",
            ".cargo/bin/in-rustup": "#!/bin/sh\n~/.rustup/toolchains/stable/bin/real",
            ".rustup/toolchains/stable/bin/real": "#!/bin/sh\ntrue",
            "repo/node_modules/.bin/in-modules": '#!/bin/sh\n. "${0%/*}/../other/part"',
            "repo/node_modules/other/part": "true",
        }
    )
    (job.home / ".local/bin/in-pipx").symlink_to(job.home / ".local/pipx/venvs/tool/bin/tool")
    neighbours = (".cargo/marker", ".local/share/marker", "repo/marker")
    job.write(dict.fromkeys(neighbours, "mine"))
    folders = (
        ".local/bin",
        "repo/.venv/bin",
        ".nvm/versions/node/v1/bin",
        ".cargo/bin",
        "repo/node_modules/.bin",
    )
    tools = ["for-user", "python -c 'import in_venv'", "in-pipx", "in-nvm", "in-rustup", "in-modules"]
    reads = [f"cat {job.home / name}" for name in neighbours]
    assert list(job.failures(tools + reads, [job.home / folder for folder in folders])) == reads


def test_ordinary_work(job):
    commands = [
        "touch a && git init -q && git add a && git commit -qm First",
        "touch a && tar cf a.tar --owner=1234 --group=1234 a && mkdir b && tar xpf a.tar -C b",
        "python3 -c 'import multiprocessing; multiprocessing.get_context(\"fork\").Pool(1).map(abs, [1])'",
        "echo a | cat /dev/stdin > /dev/stdout && echo b > /dev/stderr",
        'echo a > "$(mktemp)"',
    ]
    assert job.failures(commands, [installed("git").parent]) == {}


def test_pip_installs_into_the_workspace_through_pyenv(job):
    root = subprocess.check_output([installed("pyenv"), "root"], text=True).strip()
    if not PYTHON.is_relative_to(root):
        pytest.skip("this Python is not one of pyenv's")
    with zipfile.ZipFile(job.repo.path / "evals" / WHEEL, "w") as wheel:
        for name, text in WHEEL_FILES.items():
            wheel.writestr(name, text)
    command = (
        f"pip install --no-index --disable-pip-version-check --target more {WHEEL} && test -e more/tiny.py"
    )
    version = Path(sys.base_prefix).name
    assert job.failures([command], [f"{root}/shims"], [WHEEL], PYENV_ROOT=root, PYENV_VERSION=version) == {}


def test_java_uses_the_calls_own_folders(job):
    commands = [
        f'java -XshowSettings:properties -version 2>&1 | grep -F "{name} = ${variable}"'
        for name, variable in {"user.home": "HOME", "java.io.tmpdir": "TMPDIR"}.items()
    ]
    assert job.failures(commands, [installed("java").parent]) == {}
