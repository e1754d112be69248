"""Simulates `no-harm` and `fix` on small suites, through the product's own strategies."""

import random
from multiprocessing.pool import Pool
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulated import SimulatedSuite
from sage_action.config.policy import Mode, Policy
from sage_action.errors import Exit
from sage_action.evaluate.asks import Ask
from sage_action.gate.interval import gain_interval
from sage_action.report import Comparison
from sage_action.results import Trial

SIZES = (4, 20)
Chances = list[tuple[float, float]]
"""For each of a case's assertions, its chance of being met on base and on head."""


class Edit(NamedTuple):
    title: str
    mode: Mode
    usual: Chances
    first: Chances | None = None
    """The first case, where it differs from the others."""
    added: Chances | None = None


class World:
    """One edit to a suite. An answer depends only on the seed and on what is asked."""

    def __init__(self, edit: Edit, size: int, seed: object) -> None:
        self.edit, self.seed, self.calls = edit, seed, 0
        self.chances = {str(n): edit.usual for n in range(size)} | {"0": edit.first or edit.usual}
        self.roles = dict.fromkeys(self.chances, "counted") | ({"new": "added"} if edit.added else {})
        self.chances["new"] = edit.added or []

    def judged(self) -> Comparison:
        return SimulatedSuite(self.answer, self.roles, policy=Policy(mode=self.edit.mode)).judged()

    def answer(self, ask: Ask) -> Trial:
        self.calls += 1
        rng = random.Random(f"{self.seed} {ask}")
        met = {
            str(n): rng.random() < each[ask.role == "head"] for n, each in enumerate(self.chances[ask.case])
        }
        return Trial(ask.case, "pass" if all(met.values()) else "fail", ask.repeat, assertions=met)


def steady(chance: float, assertions: int = 1) -> Chances:
    return [(chance, chance)] * assertions


USUAL = steady(0.9)
NEVER_WHOLE = [(0.9, 0), (0, 0), *steady(0.9, 4)]
EDITS = [
    Edit("One case goes 0.9 → 0", "no-harm", USUAL, [(0.9, 0)]),
    Edit("One case goes 0.9 → 0", "fix", USUAL, [(0.9, 0)]),
    Edit("The same, while an added case goes 0.1 → 0.9", "fix", USUAL, [(0.9, 0)], [(0.1, 0.9)]),
    Edit("One case goes 0.9 → 0.1", "no-harm", USUAL, [(0.9, 0.1)]),
    Edit("One case goes 0.8 → 0.2", "no-harm", USUAL, [(0.8, 0.2)]),
    Edit(
        "One assertion of six goes 0.9 → 0, in a case that never passes whole", "no-harm", USUAL, NEVER_WHOLE
    ),
    *(
        Edit(f"Neutral, {words} at {chance}", "no-harm", steady(chance, assertions))
        for words, assertions in (("one assertion", 1), ("six assertions", 6))
        for chance in (0.9, 0.7, 0.5)
    ),
    Edit("An added case goes 0.1 → 0.9", "fix", USUAL, added=[(0.1, 0.9)]),
    Edit("An old case goes 0.1 → 0.9", "fix", USUAL, [(0.1, 0.9)]),
    *(
        Edit(f"No change, at {chance}", "fix", steady(chance), added=steady(chance))
        for chance in (0.9, 0.5, 0.2)
    ),
    Edit("No change, six assertions at 0.5", "fix", steady(0.5, 6), added=steady(0.5, 6)),
]


def measure(edit: Edit, size: int, trials: int) -> tuple[float, float, float]:
    """Gives the percent that pass, the percent that are blocked, and the calls as a multiple of one full run."""
    codes, calls = [], []
    for seed in range(trials):
        world = World(edit, size, f"{edit.title} {size} {seed}")
        codes.append(world.judged().exit_code)
        calls.append(world.calls / (2 * len(world.roles)))
    return 100 * codes.count(Exit.PASSED) / trials, 100 * codes.count(Exit.BLOCKED) / trials, fmean(calls)


def table(pool: Pool, trials: int) -> str:
    lines = ["| Edit | Mode | Pass | Blocked | Calls |", "|---|---|--:|--:|--:|"]
    for edit in EDITS:
        passed, blocked, calls = zip(
            *pool.starmap(measure, [(edit, size, trials) for size in SIZES], 1), strict=True
        )
        cells = [" / ".join(f"{each:.1f}" for each in column) for column in (passed, blocked)]
        cells.append(" / ".join(f"{each:.2f}×" for each in calls))
        lines.append(f"| {edit.title} | `{edit.mode}` | {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def least_coverage(items: int) -> float:
    """Gives the interval's lowest exact coverage, in percent, over a grid of chances of a win and of a regression."""
    from scipy.stats import multinomial

    ledgers = [
        (wins, lost, items - wins - lost) for wins in range(items + 1) for lost in range(items + 1 - wins)
    ]
    intervals = [gain_interval(wins, lost, items) for wins, lost, _ in ledgers]
    grid, coverages = (0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5), []
    for win in grid:
        for loss in grid:
            chances = multinomial.pmf(ledgers, items, [win, loss, 1 - win - loss])
            covers = [each.low <= 100 * (win - loss) <= each.high for each in intervals]
            coverages.append(chances[covers].sum())
    return 100 * min(coverages)
