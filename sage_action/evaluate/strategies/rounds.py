"""Runs regressions afresh on both sides, to tell the edit's doing from noise."""

from collections.abc import Mapping
from typing import Protocol

from sage_action.errors import ResultsError
from sage_action.evaluate.strategies.asks import Script, Suspect
from sage_action.gate.recurrence import Round, fate
from sage_action.report import Item, Side
from sage_action.results import Role
from sage_action.verdict.criteria import PERFECT, Standing


class Repeatable(Protocol):
    def again(self, role: Role, round: int, suspects: list[Suspect]) -> Script[list[Side]]:
        """Gets a fresh result for each suspect. Rounds count from 1."""


def run_rounds(
    standings: Mapping[str, Standing], suite: Repeatable, *, partial: bool = False
) -> Script[list[str]]:
    """Adds rounds to each provider's regressions while they could change the check, and returns notes on faults.

    With `partial` results, as in a shard, there is no telling, so every round is run.
    """
    faults: list[str] = []

    def record(suspect: Suspect, item: Item, base: Side, head: Side) -> None:
        standing = standings[suspect.provider]
        outcome = standing.method.outcome(base, head)
        result: Round = "recurred" if outcome == "regression" else "cleared"
        if outcome == "unknown":
            result = "unknown"
            faults.append((head if head.mean is None else base).reason or "No reason was recorded.")
        standing.record_round(item, result)

    while items := _next_round(standings, partial):
        round = 1 + len(next(iter(items.values())).rounds)
        failing = {}
        for suspect, head in (yield from _again(suite, "head", round, list(items))).items():
            if standings[suspect.provider].method.outcome(PERFECT, head) == "regression":
                failing[suspect] = head
            else:  # Whatever base does, this is no regression, or not a known one.
                record(suspect, items[suspect], PERFECT, head)
        for suspect, base in (yield from _again(suite, "base", round, list(failing))).items():
            record(suspect, items[suspect], base, failing[suspect])
    return [f"A fresh round gave no result: {fault}" for fault in list(dict.fromkeys(faults))[:3]]


def _again(suite: Repeatable, role: Role, round: int, suspects: list[Suspect]) -> Script[dict[Suspect, Side]]:
    if not suspects:
        return {}
    try:
        sides = yield from suite.again(role, round, suspects)
    except ResultsError as error:
        sides = [Side("unknown", reason=error.cause)] * len(suspects)
    return dict(zip(suspects, sides, strict=True))


def _next_round(standings: Mapping[str, Standing], partial: bool) -> dict[Suspect, Item]:
    """Finds the regressions that need a round and have had the fewest."""
    pending = {}
    for provider, standing in standings.items():
        needed = standing.rounds_needed
        if not standing.fates(needed, "pending")["pending"]:
            continue
        if partial or standing.outlook("cleared") != standing.outlook("stands"):
            for item in standing.items:
                if item.outcome == "regression" and fate(item.rounds, needed) == "pending":
                    pending[Suspect(provider, item.id, item.input)] = item
    fewest = min((len(item.rounds) for item in pending.values()), default=0)
    return {suspect: item for suspect, item in pending.items() if len(item.rounds) == fewest}
