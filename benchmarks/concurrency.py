"""Measures how full the command line keeps its calls in flight, and what killing it costs.

The model is on loopback, and every time is taken there, so start-up and the report do not count.
"""

import argparse
import json
import random
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import black_box
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import Repo


class Load(NamedTuple):
    skills: int
    cases: int
    concurrency: int
    latency: float
    """A reply takes this many seconds on average."""
    jitter: float = 0.0
    """A reply's time varies by up to this share, either way."""

    @property
    def calls(self) -> int:
        """Five wins commit, and three of them are then rechecked."""
        return self.skills * (2 * self.cases + (3 if self.cases >= 5 else 0))


MANY_SKILLS = Load(skills=20, cases=4, concurrency=32, latency=1.0)
ONE_SKILL = Load(skills=1, cases=500, concurrency=16, latency=0.2)
# Replies that do not come in waves leave each kill a different mix of stored and unanswered calls.
KILLED = MANY_SKILLS._replace(latency=0.2, jitter=0.5)


@dataclass
class Call:
    question: str
    asked: float
    answered: float = float("inf")


class SlowModel:
    """Takes its time over each call and records it. Only an edited skill gets the answer right."""

    def __init__(self, load: Load) -> None:
        self.calls: list[Call] = []
        self._load = load
        self._arrival = threading.Condition()

    def __call__(self, messages: list[dict[str, Any]]) -> str:
        call = Call(text_of(messages, "system", "user"), time.monotonic())
        with self._arrival:
            self.calls.append(call)
            self._arrival.notify_all()
        spread = random.Random(call.question).uniform(-1, 1) * self._load.jitter
        time.sleep(self._load.latency * (1 + spread))
        call.answered = time.monotonic()
        return "yes" if "edited" in call.question else "no"

    def wait_for(self, count: int) -> bool:
        """Wait until `count` calls have arrived, and return whether they did."""
        with self._arrival:
            return self._arrival.wait_for(lambda: len(self.calls) >= count, timeout=120)


class Kill(NamedTuple):
    paid_twice: int
    in_flight: int
    oldest_lost_reply: float
    """A reply that was sent this many seconds before the kill had not been stored."""


def changed_project(folder: Path, load: Load, url: str) -> Path:
    """Make a repository in which every skill is edited. No two of its calls are alike."""
    config = {
        "skills": ["skills/*"],
        "cases": "cases.jsonl",
        "model": {"url": url, "name": "mock"},
        "concurrency": load.concurrency,
    }
    cases = [{"id": f"case-{n}", "input": f"Case {n}", "expected": "yes"} for n in range(load.cases)]
    files = {"sage.yml": json.dumps(config), "cases.jsonl": "\n".join(map(json.dumps, cases))}
    edits = {}
    for n in range(load.skills):
        files[f"skills/{n}/SKILL.md"] = f"Skill {n}\n"
        edits[f"skills/{n}/SKILL.md"] = f"Skill {n}, edited\n"
    return Repo(folder / "repo", files).write(edits).path


def run_whole(repo: Path, store: Path, load: Load) -> None:
    """Run to the end, and check that every case of every skill was judged."""
    wins = [comparison["ledger"]["wins"] for comparison in black_box.judge(repo, store)]
    if wins != [load.cases] * load.skills:
        sys.exit(f"Every case should be a win, but the skills have {wins}.")


def time_a_run(load: Load) -> None:
    model = SlowModel(load)
    with FakeModel(model) as server, TemporaryDirectory() as folder:
        run_whole(changed_project(Path(folder), load, server.url), Path(folder, "store"), load)
    took = max(call.answered for call in model.calls) - min(call.asked for call in model.calls)
    ideal = load.calls / load.concurrency * load.latency
    print(
        f"{load.skills} × {load.cases} (skills × cases), {load.latency:g} s a reply: {took:.2f} s from the first"
        f" request to the last reply, {took / ideal:.2f}× the ideal."
        f" At most {server.most_in_flight} of {load.concurrency} were in flight."
    )
    if len(model.calls) != load.calls:
        sys.exit(f"The run made {len(model.calls)} calls instead of {load.calls}.")
    if server.most_in_flight > load.concurrency:
        sys.exit("The bound was exceeded.")


def kill_and_resume(load: Load, seed: int) -> Kill:
    """Kill a run shortly after a random call, and run again on its store."""
    rng = random.Random(seed)
    model = SlowModel(load)
    with FakeModel(model) as server, TemporaryDirectory() as folder:
        repo, store = changed_project(Path(folder), load, server.url), Path(folder, "store")
        process = black_box.start(repo, store)
        reached = model.wait_for(rng.randint(1, load.calls))
        time.sleep(rng.uniform(0, load.latency))
        process.kill()
        killed = time.monotonic()
        _, log = process.communicate()
        if not reached:
            sys.exit(f"The run never reached the call at which it was to be killed:\n{log}")
        time.sleep(2 * load.latency)  # The server reads and answers what the dead process had sent.
        before = list(model.calls)
        run_whole(repo, store, load)

    asked_again = {call.question for call in model.calls[len(before) :]}
    lost = [call for call in before if call.question in asked_again]
    ages = [killed - call.answered for call in lost if call.answered <= killed]
    in_flight = [call for call in before if call.answered > killed]
    return Kill(len(lost), len(in_flight), max(ages, default=0.0))


def report_kills(load: Load, count: int) -> None:
    kills = [kill_and_resume(load, seed) for seed in range(count)]
    worst = max(kills)
    pairs = ", ".join(f"{kill.paid_twice}/{kill.in_flight}" for kill in kills)
    print(
        f"{count} kills: at most {worst.paid_twice} calls were paid twice, with {worst.in_flight} in flight"
        f" at that kill. Paid twice/in flight: {pairs}."
    )
    if oldest := max(kill.oldest_lost_reply for kill in kills):
        print(
            f"Of the replies sent but not yet stored, the oldest left {1000 * oldest:.0f} ms before its kill."
        )
    if worst.paid_twice > load.concurrency:
        sys.exit("A kill lost more calls than can be in flight.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=8, help="how many runs to kill (default: 8)")
    kills = parser.parse_args().kills
    time_a_run(MANY_SKILLS)
    time_a_run(ONE_SKILL)
    if kills > 0:
        report_kills(KILLED, kills)


if __name__ == "__main__":
    main()
