"""Times `sage-action compare` against a bare script that imports scipy.special and parses the same files.

With a commit as its argument, it times this checkout against that commit instead.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

BARE = """
import json, sys, scipy.special
sides = [[json.loads(line) for line in open(path)] for path in sys.argv[1:]]
print("comparisons are not made")
"""
ROUNDS = {1_000: 9, 20_000: 5, 100_000: 3, 200_000: 3, 1_000_000: 2}


def write_sides(folder: Path, items: int) -> list[str]:
    """Base passes 60%, and each item flips on head with probability 0.1."""
    rng = random.Random(items)
    paths = [folder / "base.jsonl", folder / "head.jsonl"]
    with paths[0].open("w") as base, paths[1].open("w") as head:
        for n in range(items):
            passed = rng.random() < 0.6
            for file, result in ((base, passed), (head, passed != (rng.random() < 0.1))):
                print(json.dumps({"id": f"case-{n}", "passed": result}), file=file)
    return [str(path) for path in paths]


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Seconds on the clock, and peak megabytes."""
    with output.open("wb") as sink:
        started = time.perf_counter()
        _, _, usage = os.wait4(subprocess.Popen(command, stdout=sink).pid, 0)
        seconds = time.perf_counter() - started
    with output.open("rb") as printed:
        if b"comparisons" not in printed.read(1000):
            sys.exit(f"{command} printed no result")
    return seconds, usage.ru_maxrss / 1024


def against(commit: str, items: int = 200_000, rounds: int = 9) -> None:
    """Each side passes 60% at random, so that nearly half of the items are wins or regressions."""
    root, rng = Path(__file__).resolve().parents[1], random.Random(items)
    with TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.run(
            ["git", "archive", commit, "sage_action"], cwd=root, capture_output=True, check=True
        )
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        files = [folder / "base.jsonl", folder / "head.jsonl"]
        for file in files:
            rows = (json.dumps({"id": f"case-{n}", "passed": rng.random() < 0.6}) for n in range(items))
            file.write_text("\n".join(rows))

        def seconds(tree: Path, flags: list[str]) -> float:
            started = time.perf_counter()
            command = [sys.executable, "-m", "sage_action", "compare", *files, *flags]
            if subprocess.run(command, cwd=tree, stdout=subprocess.DEVNULL).returncode != 1:
                sys.exit(f"{command} did not block the edit")
            return time.perf_counter() - started

        for flags in ([], ["--json"]):
            ours, theirs = zip(
                *((seconds(root, flags), seconds(folder, flags)) for _ in range(rounds)), strict=True
            )
            print(
                f"{' '.join(['compare', *flags])} on {items:,} rows: {min(ours) / min(theirs):.2f}× {commit}'s time"
            )


def main() -> None:
    print(
        "| Items | Time against the bare script | Against a tenth of the items: time, memory | Peak memory |"
    )
    print("|--:|--:|--:|--:|")
    best: dict[int, tuple[float, float]] = {}
    for items, rounds in ROUNDS.items():
        with TemporaryDirectory() as folder:
            files = write_sides(Path(folder), items)
            ours = [sys.executable, "-m", "sage_action", "compare", *files, "--json"]
            runs = [
                (
                    measure(ours, Path(folder, "out")),
                    measure([sys.executable, "-c", BARE, *files], Path(folder, "out")),
                )
                for _ in range(rounds)
            ]
        seconds, megabytes = best[items] = min(run[0] for run in runs)
        tenth = best.get(items // 10)
        growth = f"{seconds / tenth[0]:.1f}×, {megabytes / tenth[1]:.1f}×" if tenth else ""
        print(
            f"| {items:,} | {seconds / min(run[1][0] for run in runs):.2f}× | {growth} | {megabytes:,.0f} MB |"
        )


if __name__ == "__main__":
    against(sys.argv[1]) if sys.argv[1:] else main()
