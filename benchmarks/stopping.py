"""Measures the command line's CPU time with `stop_early`, against a full run of the same edit.

Base is stored beforehand. The model is on loopback in this process, so its own time does not count.
"""

import argparse
import json
import random
import resource
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import black_box
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import Repo

SKILL = "skills/a/SKILL.md"
# Shares of all cases. The edit breaks 15% of the mastered ones, so the default cap of 10% is passed after two
# thirds of them, which are 40% of all. It wins too many for a lack of wins to settle the check sooner.
OUTCOMES = {"both": 0.51, "base": 0.09, "head": 0.30, "neither": 0.10}


class Run(NamedTuple):
    seconds: float
    """This is user and system time together, with that of the git processes that the run starts."""
    calls: int
    verdict: str


def shuffled_outcomes(size: int) -> list[str]:
    """Return, for each case, the sides that pass it."""
    outcomes = []
    for outcome, share in OUTCOMES.items():
        outcomes += [outcome] * round(share * size)
    random.Random(size).shuffle(outcomes)
    return outcomes


def answer(messages: list[dict[str, Any]]) -> str:
    """The skill's text names its side, and a case's last word names the sides that pass it."""
    side = text_of(messages, "system").strip()
    passes_on = text_of(messages, "user").split()[-1]
    return "yes" if passes_on in (side, "both") else "no"


def project(folder: Path, size: int, url: str) -> Repo:
    config = {"skills": ["skills/a"], "cases": "cases.jsonl", "model": {"url": url, "name": "mock"}}
    lines = []
    for n, outcome in enumerate(shuffled_outcomes(size)):
        lines.append(json.dumps({"id": f"case-{n}", "input": f"Case {n}: {outcome}", "expected": "yes"}))
    files = {"sage.yml": json.dumps(config), "cases.jsonl": "\n".join(lines), SKILL: "base\n"}
    return Repo(folder / "repo", files)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_run(repo: Repo, store: Path, model: FakeModel, *flags: str) -> Run:
    model.requests.clear()
    started = children_seconds()
    (comparison,) = black_box.judge(repo.path, store, *flags)
    seconds = children_seconds() - started
    if any(text_of(request["messages"], "system").strip() != "head" for request in model.requests):
        sys.exit("Base was asked again, although it was stored.")
    return Run(seconds, len(model.requests), comparison["verdict"])


def measure(size: int) -> tuple[Run, Run]:
    """Return a full run and one that stops early, each on its own copy of the stored base."""
    with FakeModel(answer) as model, TemporaryDirectory() as folder:
        repo = project(Path(folder), size, model.url)
        store, copy = Path(folder, "store"), Path(folder, "copy")
        black_box.finish(black_box.start(repo.path, store, "--warm"))
        shutil.copytree(store, copy)
        repo.write({SKILL: "head\n"})
        full = timed_run(repo, store, model)
        stopped = timed_run(repo, copy, model, "--stop-early")
    if stopped.verdict != full.verdict:
        sys.exit(f"Stopping early changed the verdict from {full.verdict} to {stopped.verdict}.")
    return full, stopped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000], help="numbers of cases")
    sizes = parser.parse_args().sizes
    print(
        "| Cases | Calls saved | CPU, full | CPU, stopped | Ratio | Per answer, full | Per answer, stopped |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for size in sizes:
        full, stopped = measure(size)
        cells = [
            f"{size:,}",
            f"{1 - stopped.calls / full.calls:.1%}",
            f"{full.seconds:.2f} s",
            f"{stopped.seconds:.2f} s",
            f"{stopped.seconds / full.seconds:.2f}×",
            f"{1000 * full.seconds / full.calls:.2f} ms",
            f"{1000 * stopped.seconds / stopped.calls:.2f} ms",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
