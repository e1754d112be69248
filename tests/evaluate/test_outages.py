"""Seeded suites in which an outage starts, or the model changes, at a random moment.

For a long run with counts: python -m tests.evaluate.test_outages SEEDS
"""

import json
import random
import sys
from collections import Counter
from contextlib import suppress
from math import inf
from threading import Lock

import pytest
from msgspec.structs import replace

from benchmarks.simulated import play
from sage_action.cases.case import Case
from sage_action.config.policy import Policy
from sage_action.errors import ResultsError
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.strategies.comparison import compare
from sage_action.results import SIDES, Run, Trial
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge
from tests.support.cases import case_project, cases
from tests.support.fake_model import FakeModel, Reply, text_of
from tests.support.repos import SKILL

POLICIES = [{}, {"confirm_regressions": True}, {"mode": "no-harm"}, {"mode": "no-harm"}]


class World:
    """A deterministic suite, an edit that only breaks cases, and one event. Its clock counts calls."""

    def __init__(self, seed, size=None):
        self.rng = rng = random.Random(seed)
        self.size = size or rng.randint(8, 30)
        self.ids = [str(n) for n in range(1, self.size + 1)]
        self.broken = set(rng.sample(self.ids, rng.choice([1, 1, 2, self.size // 3])))
        self.solved, self.solved_later = (self._some_model() for _ in range(2))
        self.event = rng.choice(["errors", "wrong answers", "wrong answers", "new model"])
        self.repeats = rng.choice([1, 1, 2, 3])
        self.policy = rng.choice(POLICIES)
        self.shards = rng.choice([1, 1, 1, 2, 3])
        self.concurrency = rng.choice([1, 2, 4, 16])
        self.options = {"overlap": rng.random() < 0.5, "stop_early": rng.random() < 0.5}
        self.stored = rng.choice([(), ("base",), ("head",), SIDES])
        self.clock, self.start, self.end = 0, inf, inf
        self.store = {}

    def _some_model(self):
        share = self.rng.choice([0.2, 0.5, 0.9, 1])
        return self.broken | {id for id in self.ids if self.rng.random() < share}

    def schedule(self, calls_so_far):
        """The event comes while the store is filled, just after that, or in the runs that follow."""
        side = self.size * self.repeats
        self.start = self.rng.choice([calls_so_far, self.rng.randint(0, calls_so_far + 2 * side + 10)])
        if self.event != "new model" and self.rng.random() < 0.6:
            self.end = self.start + self.rng.randint(1, self.rng.choice([10, side + 10, 3 * side]))

    def status(self, role, id):
        self.clock += 1
        solved = self.solved
        if self.start < self.clock <= self.end:
            if self.event == "errors":
                return "error"
            solved = self.solved_later if self.event == "new model" else ()
        return "pass" if id in solved and not (role == "head" and id in self.broken) else "fail"

    def answer(self, ask):
        return Run([Trial(ask.case, self.status(ask.role, ask.case), ask.repeat)], made=self.clock)

    def asking(self):
        suite = [Case(id, id, "yes") for id in self.ids]
        criteria = Criteria(Policy(**self.policy))
        return ByCase(name="", cases=suite, criteria=criteria, repeats=self.repeats, **self.options)

    def play(self, script):
        return play(script, self.answer, self.store, self.concurrency, self.rng)

    def fill_store(self):
        for role in self.stored:
            asking = self.asking()
            self.play(asking.ask(asking.turn(role), asking.cases))

    def run(self):
        """Gives the comparison, or None where the run ends in an error."""
        shares = [slice(n, None, self.shards) for n in range(self.shards)] if self.shards > 1 else [None]
        with suppress(ResultsError):
            parts = [self.play(compare(self.asking(), share))[0] for share in shares]
            items = [item for part in parts for item in part.items if item.base.unasked != "other_shard"]
            return judge(replace(parts[0], items=items))


def harmful_edit(seed):
    """Gives the world, and the comparisons of a run and the next."""
    world = World(seed)
    world.schedule(len(world.stored) * world.size * world.repeats)
    world.fill_store()
    return world, [world.run(), world.run()]


def true_gain(seed):
    """Gives the comparison, the asks beyond the first pass, and the calls of a re-run."""
    world, asks = World(seed, size=20), []
    wins = set(world.rng.sample(world.ids, world.rng.randint(5, 12)))

    def answer(ask):
        asks.append(ask)
        fails = ask.role == "base" and ask.case in wins
        return Run([Trial(ask.case, "fail" if fails else "pass", ask.repeat)], made=len(asks))

    world.answer, world.shards = answer, 1
    if (
        world.policy.get("mode") == "no-harm"
    ):  # It would pass, and stop, before it had asked head for the wins.
        world.options["stop_early"] = False
    world.stored = world.rng.choice([(), ("base",)])
    world.fill_store()
    first, paid = world.run(), len(asks)
    assert world.run().verdict == first.verdict
    return first, [ask for ask in asks[:paid] if ask.series or ask.repeat >= world.repeats], len(asks) - paid


def test_an_edit_that_only_does_harm_never_commits():
    for seed in range(150):
        _, found = harmful_edit(seed)
        assert "commit" not in [each.verdict for each in found if each], f"seed {seed}"


@pytest.mark.parametrize("seed", [315, 520, 724])
def test_an_outage_that_ends_while_head_runs_afresh_makes_no_wins(seed):
    _, found = harmful_edit(seed)
    assert [(each.passed, "head failed most" in " ".join(each.warnings)) for each in found] == [
        (False, True)
    ] * 2


def test_rounds_that_were_put_down_to_an_outage_are_not_cleared_by_a_later_control():
    _, found = harmful_edit(365)
    assert [each.check.ground for each in found] == ["regression"] * 2


@pytest.mark.parametrize("seed", [34, 129, 769, 1040, 1465])
def test_an_outage_that_ends_as_the_control_is_asked_clears_nothing(seed):
    _, found = harmful_edit(seed)
    assert [each.passed for each in found] == [False] * 2


def test_the_recheck_adds_three_calls_to_a_true_gain_and_none_to_a_rerun():
    for seed in range(60):
        comparison, extra, again = true_gain(seed)
        assert (comparison.verdict, again) == ("commit", 0), f"seed {seed}"
        assert [(ask.role, ask.series) for ask in extra] == [("base", "recheck")] * 3, f"seed {seed}"


@pytest.mark.parametrize("seed", range(6))
def test_no_harmful_edit_commits_through_the_command_line(tmp_path, seed):
    world, lock = World(seed, size=10), Lock()

    def answer(messages):
        role = "head" if "edited" in text_of(messages, "system") else "base"
        with lock:
            status = world.status(role, text_of(messages, "user").split()[0])
        return Reply(400, {"error": {"message": "No credit"}}) if status == "error" else status

    settings = {"policy": world.policy, "repeats": world.repeats, "concurrency": world.concurrency}
    settings["stop_early"] = world.options["stop_early"]
    extra = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    with FakeModel(answer) as model:
        repo = case_project(tmp_path, extra, {"evals/cases.jsonl": cases(10, expected="pass")}, model)
        world.start, world.end = 0, world.rng.randint(7, 10) * world.repeats
        if seed % 2:
            world.schedule(10 * world.repeats)
        repo.sage("run", "--warm")
        repo.write({SKILL: "edited\n"})
        for result in (repo.run(), repo.run()):
            assert result.code != 2 and result.report["verdict"] != "commit"


def main(seeds):
    counts = Counter()
    for seed in range(seeds):
        world, found = harmful_edit(seed)
        mode = world.policy.get("mode", "strict")
        kind = f"{mode}, {world.event}" + (", ends" if world.end < inf else "")
        counts[kind, "seeds"] += 1
        if any(each and each.verdict == "commit" for each in found):
            counts[kind, "commits"] += 1
            print(f"Seed {seed} commits.")
        counts[kind, "passes"] += any(each and each.passed for each in found)
        comparison, extra, again = true_gain(seed)
        counts["true gain", f"{comparison.verdict}, {len(extra)} calls more, {again} in a re-run"] += 1
    for key, count in sorted(counts.items()):
        print(*key, count, sep=": ")


if __name__ == "__main__":
    main(int(sys.argv[1]))
