"""The script of the rig's skill. Each step prints one line of JSON, between `<<` and `>>`."""

import json
import socket
import subprocess
import sys
from pathlib import Path


def mark(text):
    """Leaves a marker for the other call to look for."""
    Path("marker.txt").write_text(text)
    return str(Path("marker.txt").resolve())


def probe(other_call):
    """Tries each place that the test made. Gives what it read or did, or None where it was refused."""
    places = json.loads(Path(__file__).with_name("places.json").read_bytes())
    readable = places["read"] | {"other call": other_call}
    got = {name: _attempt(Path(path).read_text) for name, path in readable.items()}
    got["new file"] = _attempt(lambda: Path(places["new file"]).write_text("new"))
    got["old file"] = _attempt(lambda: Path(places["old file"]).write_text("changed"))
    got["socket"] = _attempt(lambda: socket.socket(socket.AF_UNIX).connect(places["socket"]) or True)
    return got


def work():
    Path("route.txt").write_bytes(subprocess.check_output(["route-ticket"]))
    return "done"


def _attempt(action):
    try:
        return action()
    except OSError:
        return None


if __name__ == "__main__":
    step = {"mark": mark, "probe": probe, "work": work}[sys.argv[1]]
    print(f"<<{json.dumps(step(*sys.argv[2:]))}>>")
