"""Chooses the agent that a repository's skills are written for."""

import posixpath
from collections.abc import Collection

from sage_action.config.cases import RunnerName
from sage_action.repo.skills import is_instructions

_FOLDERS: dict[RunnerName, tuple[str, ...]] = {
    "claude-code": (".claude", ".claude-plugin"),
    "codex": (".codex", ".codex-plugin", ".agents"),
    "copilot": (".github/skills", ".github/plugin"),
}
_READERS: dict[str, RunnerName] = {
    "AGENTS.md": "codex",
    "CLAUDE.md": "claude-code",
    "copilot-instructions.md": "copilot",
}


def choose_runner(skills: Collection[str], paths: Collection[str]) -> RunnerName:
    """Goes by where the skills lie, then by the repository's other `paths`. A tie, or no sign, gives the first.

    Where only instructions are gated, it is the agent that reads the first file by itself.
    """
    if skills and all(map(is_instructions, skills)):
        return _READERS[posixpath.basename(next(iter(skills)))]
    skills = [skill for skill in skills if not is_instructions(skill)]
    for evidence in (skills, paths):
        for name, folders in _FOLDERS.items():
            if any(f"/{folder}/" in f"/{path}" for path in evidence for folder in folders):
                return name
    return "claude-code"
