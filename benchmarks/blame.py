"""How often blame names the right hunk, and what that costs. It is a simulation of the product's own search."""

import random
from collections.abc import Callable, Collection
from typing import NamedTuple

from benchmarks.simulated import SimulatedSuite
from sage_action.blame.search import Blaming
from sage_action.evaluate.asks import Ask, CaseRef
from sage_action.evaluate.variants import Target, VariantRuns
from sage_action.results import Trial

TRIALS = 4000
Harm = Callable[[Collection[bool]], bool]
"""From whether each of a case's culprits is applied, to whether the case is broken."""


class Edit(NamedTuple):
    title: str
    hunks: int
    cases: tuple[tuple[int, ...], ...] = ((0,),)
    """Each case's culprits, by their place in a random order of the hunks."""
    harm: Harm = any
    chances: tuple[float, float] = (0.9, 0.1)


EDITS = [
    Edit("One culprit", 8),
    Edit("One culprit", 32),
    Edit("One culprit, 1 → 0", 8, chances=(1, 0)),
    Edit("One culprit, 0.8 → 0.2", 8, chances=(0.8, 0.2)),
    Edit("One culprit of three cases", 8, ((0,),) * 3),
    Edit("Two culprits, of one case each", 8, ((0,), (1,))),
    Edit("Two culprits, each enough to break the case", 8, ((0, 1),)),
    Edit("Two hunks that harm only together", 8, ((0, 1),), all),
    Edit("No culprit: a case that always passes 70% of the time", 8, ((),), chances=(0.7, 0.7)),
]


def blame_once(edit: Edit, seed: object) -> tuple[int, int, int]:
    """Gives the cases with a right hunk, those with a wrong one, and the calls. The regressions are unconfirmed."""
    rng = random.Random(str(seed))
    order = rng.sample(range(edit.hunks), edit.hunks)
    culprits = {str(n): {order[place] for place in places} for n, places in enumerate(edit.cases)}
    undone: dict[str, set[int]] = {}
    calls = 0

    def without(hunks: Collection[int]) -> str:
        undone[name := f"without {sorted(hunks)}"] = set(hunks)
        return name

    def answer(ask: Ask) -> Trial:
        nonlocal calls
        calls += 1
        is_broken = edit.harm([hunk not in undone[ask.variant] for hunk in culprits[ask.case]])
        return Trial(ask.case, "pass" if rng.random() < edit.chances[is_broken] else "fail", ask.repeat)

    suite, targets = SimulatedSuite(answer, list(culprits)), [Target(CaseRef(id)) for id in culprits]
    blaming = Blaming(VariantRuns(suite), edit.hunks, without)
    suite.play(blaming.search(targets, targets, lambda: None))
    named = {target.case.id: found for target, found in blaming.found.items() if isinstance(found, int)}
    right = sum(hunk in culprits[id] for id, hunk in named.items())
    return right, len(named) - right, calls


def rates(edit: Edit, trials: int) -> tuple[float, float, float]:
    """Gives the shares of cases with a right hunk and with a wrong one, and an edit's mean calls."""
    right, wrong, calls = zip(
        *(blame_once(edit, (edit.title, edit.hunks, n)) for n in range(trials)), strict=True
    )
    cases = trials * len(edit.cases)
    return sum(right) / cases, sum(wrong) / cases, sum(calls) / trials


def main() -> None:
    print(f"A simulation, {TRIALS:,} edits a row. A case goes 0.9 → 0.1, unless the row says otherwise.\n")
    print("| Edit | Hunks | Right hunk | Wrong hunk | None named | Mean calls |\n|---|--:|--:|--:|--:|--:|")
    for edit in EDITS:
        right, wrong, calls = rates(edit, TRIALS)
        print(
            f"| {edit.title} | {edit.hunks} | {right:.1%} | {wrong:.1%} | {1 - right - wrong:.1%} | {calls:.1f} |"
        )


if __name__ == "__main__":
    main()
