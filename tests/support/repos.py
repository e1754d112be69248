"""Real git repositories with a small skill and suite, and the command line run against them.

The suite has the items 1 to 20. The skill lists the items that it gets right, so `skill(range(1, 11))` scores 10.

Under `tests/`, commands are called in process, unless the test is marked `end_to_end`. Rigs and benchmarks always
start a process.
"""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from tests.support import in_process

SKILL = "skills/a/SKILL.md"
COMMAND = "sh evals/run.sh"
RUNNER = r"""
set -f
set -- $(find "$SAGE_SKILL" -type f ! -path '*/evals/*' -exec paste -s {} +)
words=" $* "
[ -z "$CALLS" ] || echo "$SAGE_SKILL $SAGE_REPEAT" >> "$CALLS"
n=0; while [ $((n+=1)) -le "20" ]; do
  case "$words" in *" $n "*) ok=true ;; *) ok=false ;; esac
  echo "{\"id\": \"item-$n\", \"passed\": $ok, \"output\": \"answer $ok\"}"
done > "$SAGE_RESULTS/results.jsonl"
"""


def skill(items):
    return " ".join(map(str, items)) + "\n"


BASE = skill(range(1, 11))
GAIN = skill(range(1, 17))
"""6 wins"""
TRADE = skill(range(4, 21))
"""10 wins and 3 regressions"""
CONFIG = f"skills:\n  - path: skills/a\n    command: {COMMAND}\n"
_INHERITED = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG", "TMPDIR")}
"""Read once, since a command that runs in process replaces `os.environ`."""

IN_PROCESS = False
"""Set for each test by `tests/conftest.py`."""


def environment(**extra):
    """Nothing of the developer's git settings, tokens or CI reaches the product."""
    return _INHERITED | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{_INHERITED['PATH']}",
        "GIT_CONFIG_GLOBAL": "/dev/null",
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
        **{name: str(value) for name, value in extra.items()},
    }


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def report(self):
        return json.loads(self.stdout)

    @property
    def comparison(self):
        (only,) = self.report["comparisons"]
        return only

    @property
    def counts(self):
        return self.comparison["ledger"]["wins"], self.comparison["ledger"]["regressions"]

    @property
    def text(self):
        return self.stdout + self.stderr

    def __str__(self):
        return f"exit code {self.code}\nstdout:\n{_ends(self.stdout)}\nstderr:\n{_ends(self.stderr)}"


def _ends(text, most=3000):
    if len(text) > 2 * most:
        text = f"{text[:most]}\n[{len(text) - 2 * most} characters left out]\n{text[-most:]}"
    return indent(text.rstrip(), "    ")


PROGRAM = [sys.executable, "-m", "sage_action"]
TRANSCRIPT = []
"""Each command's arguments and result. A failing test shows its own."""


def sage(*args, cwd, **env):
    args, variables = list(map(str, args)), environment(**env)
    # A server's thread may run a command in the middle of another, and PYTHON* is read only at start-up.
    nested = threading.current_thread() is not threading.main_thread()
    if IN_PROCESS and not nested and not any(name.startswith("PYTHON") for name in env):
        result = Result(*in_process.call(args, cwd, variables))
    else:
        done = subprocess.run(
            [*PROGRAM, *args], cwd=cwd, env=variables, capture_output=True, text=True, timeout=3600
        )
        result = Result(done.returncode, done.stdout, done.stderr)
    TRANSCRIPT.append((args, result))
    assert "\nTraceback (most recent call last)" not in f"\n{result.stderr}", result.stderr
    assert result.code != 4, result.text
    return result


_FIRST_COMMITS = {}
"""The contents of `.git` for each set of files. Most tests start alike, and a copy saves two processes."""


class Repo:
    def __init__(self, path, files=None):
        """With `files`, makes a repository whose main branch holds them."""
        self.path = Path(path)
        self.calls_file = self.path.parent / "calls"
        if files is not None:
            self.path.mkdir(parents=True)
            self._start(files)

    def _start(self, files):
        key = tuple(files.items())
        if key in _FIRST_COMMITS:
            self.write(files | _FIRST_COMMITS[key])
            return
        self.init().commit(files)
        made = filter(Path.is_file, (self.path / ".git").rglob("*"))
        _FIRST_COMMITS[key] = {path.relative_to(self.path): path.read_bytes() for path in made}

    def init(self):
        """Makes what `git init` would, without a process."""
        for folder in ("objects", "refs"):
            (self.path / ".git" / folder).mkdir(parents=True, exist_ok=True)
        return self.write({".git/HEAD": "ref: refs/heads/main\n", ".git/config": "[core]\nbare = false\n"})

    def point(self, ref, commit):
        """Does what `git update-ref` would, without a process."""
        self.write({f".git/{ref}": f"{commit}\n"})

    def git(self, *args):
        done = subprocess.run(
            ["git", "-c", "maintenance.auto=false", *args],
            cwd=self.path,
            env=environment(),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file, and a Path makes a symbolic link."""
        for name, content in files.items():
            path = self.path / name
            path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    path.symlink_to(content)
                else:
                    path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", "Edit")
        return self.tip()

    def tip(self, ref="HEAD"):
        """The commit at HEAD or at a full ref. Its file saves a process, unless git has packed it."""
        file = self.path / ".git" / ref
        text = file.read_text().strip() if file.is_file() else self.git("rev-parse", ref)
        return self.tip(text.removeprefix("ref: ")) if text.startswith("ref: ") else text

    def sage(self, *args, **env):
        defaults = {"CALLS": self.calls_file, "XDG_CACHE_HOME": self.path.parent / "cache"}
        return sage(*args, cwd=self.path, **defaults | env)

    def run(self, *args, **env):
        return self.sage("run", "--json", *args, **env)

    @property
    def calls(self):
        """One line for each time that the suite ran."""
        return self.calls_file.read_text().splitlines() if self.calls_file.exists() else []


def project(folder, files=None):
    """The usual repository. `files` adds to it or replaces its files."""
    return Repo(folder / "repo", {SKILL: BASE, "evals/run.sh": RUNNER, "sage.yml": CONFIG} | (files or {}))
