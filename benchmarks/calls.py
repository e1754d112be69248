"""Counts the calls that the store and early stopping leave, in a simulation and on recorded public results."""

import json
import random
import sys
from pathlib import Path
from statistics import fmean

from benchmarks.simulated import Chances, Simulation, draw_items
from sage_action.config.policy import Policy
from sage_action.gate.ledger import Ledger
from sage_action.readers import read
from sage_action.report import Comparison

EDITS = 400
ITEMS, FLAKY = 100, 0.15
POLICY = Policy()
ROWS = {
    "Badly broken (40% break)": (0, 0.4),
    "Harmful (2% fixed, 10% break)": (0.02, 0.1),
    "Neutral": (0, 0),
    "A gain of 10 points": (0.1, 0),
    "A gain of 20 points": (0.2, 0),
}
PUBLIC = Path(__file__).resolve().parents[2] / "shared/data/public-pairs"


def hindsight(full: Comparison) -> int:
    """The fewest head calls that prove the verdict, for someone who knows every answer."""
    rule, counts = POLICY.rule, full.ledger
    mastered, failed = counts.both_pass + counts.regressions, counts.both_fail + counts.wins
    if full.verdict == "commit":
        shown = (
            Ledger(wins=w, both_pass=k, pass_unknown=mastered - k, fail_unknown=failed - w)
            for w in range(counts.wins + 1)
            for k in range(counts.both_pass + 1)
        )
    else:
        shown = (
            Ledger(regressions=r, both_fail=k, pass_unknown=mastered - r, fail_unknown=failed - k)
            for r in range(counts.regressions + 1)
            for k in range(counts.both_fail + 1)
        )
    by_size = sorted(shown, key=lambda ledger: -ledger.unknown)
    return next(sum(ledger) - ledger.unknown for ledger in by_size if rule.verdict(ledger) == full.verdict)


def measure(items: Chances, seed: str) -> dict[str, float]:
    """Shares of the 2n calls that running both sides in full takes, and whether any verdict differed."""
    whole = Simulation(items, seed)
    full, differs = whole.judge(POLICY), False
    earlier = (Simulation([(base, base) for base, _ in items], f"{seed} {n}").judge(POLICY) for n in range(3))
    flipped = {item.id for run in earlier for item in run.items if item.outcome in ("win", "regression")}
    calls = {"hindsight": hindsight(full)}
    for name, how in {
        "cold": {},
        "history": {"flipped": flipped},
        "four": {"concurrency": 4},
        "stored": {},
    }.items():
        world = Simulation(items, seed)
        if name != "cold":
            world.warm()
        for label in (name, "again"):
            if world.judge(POLICY, stop_early=True, **how).verdict != full.verdict:
                differs = True
                if not (world.renewed or whole.renewed):  # The two may have different wins to recheck.
                    sys.exit(f"Stopping early changed the verdict for {seed}")
            calls[label] = max(world.calls.total(), calls.get(label, 0))
    shares = {name: 100 * count / (2 * len(items)) for name, count in calls.items()}
    return shares | {"differs": 100 * differs}


def row(title: str, runs: list[dict[str, float]]) -> None:
    columns = ("stored", "four", "history", "hindsight", "cold", "again", "differs")
    print(f"| {title} | {' | '.join(f'{fmean(run[name] for run in runs):.1f}%' for name in columns)} |")


def public_pairs() -> list[dict[str, float]]:
    runs = []
    for expected in sorted(PUBLIC.glob("*/expected.json")):
        names = json.loads(expected.read_text())
        base, head = (
            {t.id: t.status == "pass" for t in read(expected.parent / names[side]).trials}
            for side in ("base", "head")
        )
        runs.append(measure([(base[id], head[id]) for id in base], expected.parent.name))
    return runs


def main() -> None:
    print(
        "| Edit | Base stored | 4 in flight | With history | Hindsight "
        "| Cold store | Same content again | Verdict differs |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, (fixed, broken) in ROWS.items():
        rng = random.Random(title)
        row(
            title,
            [measure(draw_items(rng, ITEMS, FLAKY, fixed, broken), f"{title} {n}") for n in range(EDITS)],
        )
    if runs := public_pairs():
        row(f"{len(runs)} public pairs", runs)
    print("A verdict differed from the full run's only where a recheck had base run afresh.")


if __name__ == "__main__":
    main()
