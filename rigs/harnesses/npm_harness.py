"""A harness from npm, installed under .rig/ by the step that `init` writes, and gated by the sage.yml that it writes."""

import json
import os
import subprocess

from rigs.harnesses.python_example import ROOT
from tests.support.repos import Repo

EXAMPLE = ROOT / "examples/pytest"
CASES = [json.loads(line) for line in (EXAMPLE / "evals/cases.jsonl").read_text().splitlines()]
SKILL = "skills/triage/SKILL.md"
NODE = ROOT / ".rig/promptfoo/node"
"""promptfoo's rig keeps a Node that is new enough for these too."""


def install(name, package):
    """The folder that npm takes for its global one."""
    if not (NODE / "bin/node").exists():
        options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, "-p", NODE, "nodejs=22.22"], check=True)
    prefix = ROOT / ".rig" / name
    installed = prefix / "installed.txt"
    if not installed.exists() or installed.read_text() != package:
        env = os.environ | {"PATH": f"{NODE / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        options = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", "--global", package, *options], env=env, check=True)
        installed.write_text(package)
    return prefix


def programs(prefix):
    return f"{prefix / 'bin'}{os.pathsep}{NODE / 'bin'}"


def gated(folder, prefix, files, settings=""):
    """Two skills and the suite's `files`, gated by `init`, with an edit to one skill in the working tree."""
    skills = {
        SKILL: (EXAMPLE / SKILL).read_text(),
        "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets.\n---\n\nSay hello.\n",
    }
    repo = Repo(folder / "repo", skills | files)
    (folder / ".npmrc").write_text(f"prefix={prefix}\n")
    result = repo.sage("init")
    assert result.code == 0, result.text
    workflow = "".join(path.read_text() for path in repo.path.glob(".github/workflows/*"))
    assert f"npm install --global {(prefix / 'installed.txt').read_text()}" in workflow
    repo.commit({"sage.yml": (repo.path / "sage.yml").read_text() + settings})
    return repo.write({SKILL: (EXAMPLE / "edited-skill.md").read_text()})
