"""An example whose harness is a Python package, installed under .rig/ and run on a mock model."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.fake_model import Reply, by_keywords, text_of
from tests.support.repos import Repo

ROOT = Path(__file__).parents[2]
WINS = {"refund", "forgot-password", "new-username", "delete-profile", "crash", "freeze"}
LEDGER = {"wins": 6, "regressions": 0, "both_pass": 5, "both_fail": 1, "unknown": 0}


def install(name, requirements=None):
    """The folder of the harness's programs."""
    venv, requirements = ROOT / ".rig" / name, requirements or ROOT / "examples" / name / "requirements.txt"
    installed = venv / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/python", "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return venv / "bin"


def edited_example(name, folder):
    """The example committed on main, with its edited skill in the working tree."""
    example = ROOT / "examples" / name
    paths = (path for path in example.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    files = {str(path.relative_to(example)): path.read_bytes() for path in paths}
    return Repo(folder / "repo", files).write({"skills/triage/SKILL.md": files["edited-skill.md"]})


def run(repo, programs, model, *args):
    return repo.run(
        *args,
        PATH=f"{programs}{os.pathsep}{os.environ['PATH']}",
        HOME=repo.path.parent,
        OPENAI_BASE_URL=model.url,
        OPENAI_MODEL="mock",
        OPENAI_API_KEY="not-a-real-key",
    )


def refuses_base(messages):
    """On the base skill only, an error for the questions that the edit would win."""
    on_base = "- account:" not in text_of(messages, "system", "developer")
    if on_base and by_keywords(messages) == "other":
        return Reply(400, {"error": {"message": "The upstream model is unavailable."}})
    return by_keywords(messages)


def items(result, outcome):
    return {item["id"]: item for item in result.comparison["items"] if item["outcome"] == outcome}
