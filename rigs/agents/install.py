"""Install the pinned programs under .rig/agents, afresh. Run it with `python -m rigs.agents.install`."""

import shutil
import subprocess
from pathlib import Path

from sage_action.runners.programs.releases import RELEASES

PROGRAMS = Path(__file__).resolve().parents[2] / ".rig/agents"


def search_path(name):
    """A PATH on which the rig's own copy of the program comes first. Without that copy, no other is tried."""
    binary = RELEASES[name].binary
    folder = PROGRAMS / binary / "node_modules/.bin"
    if not (folder / binary).exists():
        raise SystemExit("The programs are not installed. Run: make .rig/agents/.installed")
    return f"{folder}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"


if __name__ == "__main__":
    for release in RELEASES.values():
        prefix = PROGRAMS / release.binary
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--silent", "--no-save", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", prefix]
        subprocess.run(["npm", "install", *options, f"{release.package}@{release.pinned}"], check=True)
    # This script puts the binary in place. Like the programs, it gets no network.
    script = PROGRAMS / "claude/node_modules/@anthropic-ai/claude-code/install.cjs"
    subprocess.run(["unshare", "--net", "--map-root-user", "node", script], check=True)
