"""Holds Claude Code's file tools to a call's limits, since its own sandbox covers only commands."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from sage_action.sandbox.confinement import Confinement, within, within_any

READING, WRITING = ("Read", "Glob", "Grep"), ("Write", "Edit", "NotebookEdit")
REFUSAL = "Permission denied by the sandbox:"
_PACKAGES = str(Path(__file__).resolve().parents[3])
_CHECK = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import check; check()"


def command(limits: Confinement) -> str:
    """Only exit code 2 stops a tool, so every failure gives that."""
    return (
        shlex.join([sys.executable, "-I", "-S", "-c", _CHECK, _PACKAGES, json.dumps(limits)]) + " || exit 2"
    )


def check() -> None:
    limits, call = Confinement(*json.loads(sys.argv[2])), json.load(sys.stdin)
    given = call["tool_input"]
    named = given.get("file_path") or given.get("notebook_path") or given.get("path") or ""
    place = Path(call["cwd"], Path(named).expanduser())
    if call["tool_name"] == "Glob":  # Its pattern may start with a folder.
        place /= Path(re.split(r"[^/]*[*?\[{]", given["pattern"])[0]).expanduser()
    path = os.path.realpath(place)
    if call["tool_name"] in WRITING:
        is_allowed = limits.may_write(path)
    else:
        holds_hidden = any(within(each, path) for each in limits.hidden) and not within_any(path, limits.own)
        is_allowed = limits.may_read(path) and not holds_hidden
    if not is_allowed:
        print(json.dumps(_denial(path)))


def _denial(path: str) -> dict[str, object]:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": f"{REFUSAL} {path}"}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
