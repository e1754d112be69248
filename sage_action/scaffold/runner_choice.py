"""Chooses the agent that a repository's skills are written for."""

from collections.abc import Collection

from sage_action.config.cases import RunnerName

_FOLDERS: dict[RunnerName, tuple[str, ...]] = {
    "claude-code": (".claude", ".claude-plugin"),
    "codex": (".codex", ".codex-plugin", ".agents"),
    "copilot": (".github/skills", ".github/plugin"),
}


def choose_runner(skills: Collection[str], paths: Collection[str]) -> RunnerName:
    """Goes by where the skills lie, then by the repository's other `paths`. A tie, or no sign, gives the first."""
    for evidence in (skills, paths):
        for name, folders in _FOLDERS.items():
            if any(f"/{folder}/" in f"/{path}" for path in evidence for folder in folders):
                return name
    return "claude-code"
