"""A simulated agent behind the product's own strategies."""

import random
from collections import Counter
from collections.abc import Callable, Collection
from itertools import count
from typing import Any, TypeVar

from sage_action.cases.case import Case
from sage_action.config.policy import Policy
from sage_action.evaluate.strategies.asks import Ask, Forget, Recall, Script
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.strategies.comparison import compare
from sage_action.report import Comparison
from sage_action.results import Run, Trial
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge

T = TypeVar("T")
Chances = list[tuple[float, float]]
"""Each item's chance of passing on base and on head."""


def draw_items(rng: random.Random, n: int, flaky: float, fixed: float = 0, broken: float = 0) -> Chances:
    """Flaky items pass half the time on both sides. The others are certain, and base passes 60% in all."""
    mastered = 0.6 - flaky / 2 - broken
    kinds = [(0.5, 0.5), (0, 1), (1, 0), (1, 1), (0, 0)]
    return rng.choices(kinds, [flaky, fixed, broken, mastered, 0.4 - flaky / 2 - fixed], k=n)


def play(
    script: Script[T],
    answer: Callable[[Ask], Run],
    store: dict[Ask, Run],
    concurrency: int = 1,
    rng: random.Random | None = None,
) -> T:
    """Runs a script with no threads. Its asks are answered in order, or with `rng` in any that threads could give."""
    try:
        while True:
            step = next(script)
            if isinstance(step, Recall):
                step.found |= {ask: store[ask] for ask in step.asks if ask in store}
                continue
            if isinstance(step, Forget):
                for ask in step.asks:
                    store.pop(ask, None)
                continue
            flying: list[Ask] = []
            while True:
                while len(flying) < concurrency and (ask := step.next()):
                    flying.append(ask)
                if not flying:
                    break
                ask = flying.pop(rng.randrange(len(flying)) if rng else 0)
                run = answer(ask)
                if all(trial.graded for trial in run.trials):
                    store[ask] = run
                step.record(ask, run)
    except StopIteration as end:
        return end.value


class Simulation:
    """One edit. An answer depends only on the seed, side, item and repeat, so every order sees the same world."""

    def __init__(self, items: Chances, seed: object, repeats: int = 1) -> None:
        self.items, self.seed, self.repeats = items, seed, repeats
        self.cases = [Case(str(n), str(n), "yes") for n in range(len(items))]
        self.store: dict[Ask, Run] = {}
        self.calls: Counter[str] = Counter()
        """Counted at the agent, by side, in the last `judge`."""
        self.renewed = False
        """Whether a recheck had a side run afresh, in the last `judge`."""
        self._clock = count(1)

    def warm(self) -> None:
        play(self._asking(Policy()).base_runs(1), self.answer, self.store)

    def judge(
        self, policy: Policy, *, stop_early: bool = False, flipped: Collection[str] = (), concurrency: int = 1
    ) -> Comparison:
        self.calls = Counter()
        asking = self._asking(policy, stop_early=stop_early, flipped=flipped)
        (evidence,) = play(compare(asking), self.answer, self.store, concurrency)
        self.renewed = bool(asking.renewed)
        return judge(evidence)

    def _asking(self, policy: Policy, **how: Any) -> ByCase:
        return ByCase(
            name="simulated", criteria=Criteria(policy), repeats=self.repeats, cases=self.cases, **how
        )

    def answer(self, ask: Ask) -> Run:
        self.calls[ask.role] += 1
        passes = chance = self.items[int(ask.case)][ask.role == "head"]
        if chance not in (0, 1):
            passes = (
                random.Random(f"{self.seed} {ask.role} {ask.case} {ask.repeat}{ask.series}").random() < chance
            )
        return Run([Trial(ask.case, "pass" if passes else "fail", ask.repeat)], made=next(self._clock))
