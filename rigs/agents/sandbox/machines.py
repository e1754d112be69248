"""Starts the gate on the host or inside the image, as root or as an ordinary user, with or without Docker's limits."""

import json
import os
import shutil
import subprocess
import sys
from errno import ENOSYS, EPERM
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest

from rigs.agents.install import PROGRAMS, search_path
from rigs.agents.sandbox.docker_limits import CAPABILITIES
from rigs.image import ask
from rigs.job import ROOT

HERE = Path(__file__).parent
_IMAGE_PYTHON = "/opt/sage-action/venv/bin/python"
_NEW_NAMESPACES = 0x7E020000
_ONLY_FOR_ADMINISTRATORS = {
    *("clone", "clone3", "unshare", "setns", "mount", "umount", "umount2", "pivot_root", "mount_setattr"),
    *("move_mount", "open_tree", "fsconfig", "fsmount", "fsopen", "fspick", "keyctl"),
}


def docker_profile():
    """Gives the file that SECCOMP_PROFILE names, or else buildah's profile without the namespaces that Docker refuses."""
    if "SECCOMP_PROFILE" in os.environ:
        return json.loads(Path(os.environ["SECCOMP_PROFILE"]).read_bytes())
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_bytes())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in _ONLY_FOR_ADMINISTRATORS]
    no_namespace = {"index": 0, "value": _NEW_NAMESPACES, "op": "SCMP_CMP_MASKED_EQ"}
    profile["syscalls"] += [
        {"names": ["clone"], "action": "SCMP_ACT_ALLOW", "args": [no_namespace]},
        {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS},
    ]
    return profile | {"defaultErrnoRet": EPERM}


def open_folder(parent):
    """Gives a temporary folder that any user can enter, which pytest's are not."""
    folder = TemporaryDirectory(prefix="rig-", dir=parent)
    Path(folder.name).chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def kit():
    """A folder with all that imitates Docker."""
    with open_folder("/var/tmp") as name:
        folder = Path(name)
        shutil.copy(HERE / "docker_limits.py", folder)
        (folder / "seccomp.json").write_text(json.dumps(docker_profile()))
        ask("cc", "-shared", "-fPIC", "-o", folder / "abi7.so", HERE / "abi7.c", "-ldl")
        yield folder


@pytest.fixture(scope="session")
def host(kit):
    """The gate on the system's Python, since the tests' own may lie in root's home."""
    ask("/usr/bin/python3", "-m", "venv", "--without-pip", kit / "venv")
    python = kit / "venv/bin/python"
    options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--no-deps", "--require-hashes"]
    ask(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        *options,
        "-r",
        ROOT / "requirements/runtime.txt",
    )
    (packages,) = kit.glob("venv/lib/python*/site-packages")
    shutil.copytree(ROOT / "sage_action", packages / "sage_action")
    return Host(python)


@pytest.fixture(scope="session")
def container(buildah, image, kit):
    name = ask(*buildah, "from", "--pull-never", "--security-opt=seccomp=unconfined", image)
    yield Container(buildah, name, kit)
    ask(*buildah, "rm", name)


class Host(NamedTuple):
    python: Path

    def seen(self, folder):
        return folder

    def command(self, folder, arguments):
        return arguments


class Container(NamedTuple):
    """It starts with no seccomp profile and with the right to mount, so that `Machine` decides what is taken away."""

    buildah: list
    name: str
    kit: Path
    python = _IMAGE_PYTHON

    def seen(self, folder):
        return Path("/github")

    def command(self, folder, arguments):
        node = shutil.which("node")
        mounts = [
            f"{folder}:{self.seen(folder)}",
            *(f"{path}:{path}:ro" for path in (self.kit, PROGRAMS, node)),
        ]
        options = ["--isolation=chroot", *(f"--volume={each}" for each in mounts)]
        options += [f"--cap-add=CAP_{name.upper()}" for name in (*CAPABILITIES, "sys_admin")]
        return [*self.buildah, "run", *options, self.name, "--", *arguments]


class Machine:
    """The job's files lie in `folder`, which its commands see at `seen`."""

    def __init__(self, place, kit, folder, user, has_docker_limits):
        self.folder, self.seen, self.user = folder, place.seen(folder), user
        self._place, self._kit, self._has_docker_limits = place, kit, has_docker_limits

    def python(self, program, *arguments, **env):
        """Runs the gate's Python in the checkout, with only the given variables, a home and the program on PATH."""
        env |= {"HOME": self.seen / "home", "PATH": f"{self.seen}/home/.local/bin:{search_path(program)}"}
        limits = []
        if self._has_docker_limits:
            limits = [self._place.python, self._kit / "docker_limits.py", self._kit / "seccomp.json"]
            env["LD_PRELOAD"] = self._kit / "abi7.so"
        user = [
            "setpriv",
            f"--reuid={self.user}",
            f"--regid={self.user}",
            "--clear-groups",
            "--inh-caps=-all",
        ]
        clean = [
            "env",
            "-i",
            f"--chdir={self.seen}/workspace",
            *(f"{name}={value}" for name, value in env.items()),
        ]
        ask("chown", "-R", f"{self.user}:{self.user}", self.folder)
        command = self._place.command(
            self.folder, [*limits, *user, *clean, self._place.python, "-I", *arguments]
        )
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)
