"""Looks into a first pass, for as long as that could change the check."""

from collections.abc import Mapping

from sage_action.errors import Exit
from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Script, Suspect
from sage_action.evaluate.strategies.rounds import Wager, run_rounds
from sage_action.gate.betting import Status, recurs
from sage_action.gate.recurrence import Round
from sage_action.report import Claim, Item
from sage_action.verdict.criteria import Standing

Standings = Mapping[str, Standing]
"""By provider."""

_RESULTS: dict[Status, Round] = {"stands": "recurred", "cleared": "cleared"}
_SKIPPED = "The budget in 'max_calls' did not cover a second run of what base fails, so that was skipped."


def examine(standings: Standings, asking: Asking, *, partial: bool = False) -> Script[list[str]]:
    """Runs the rounds that the policy asks for, and returns warnings.

    With `partial` results, as in a shard, there is no telling what matters, so everything is run.
    """
    warnings, policy = [], asking.criteria.policy
    if policy.confirm_regressions:
        warnings += yield from _recurrences(standings, asking, partial)
    if policy.mode == "no-harm":
        warnings += yield from _second_runs(standings, asking, partial)
        warnings += yield from run_rounds(asking, lambda: _open_suspicions(standings, partial))
    return list(dict.fromkeys(warnings))


def suspect_of(provider: str, item: Item) -> Suspect:
    return Suspect(provider, item.id, item.input)


def _matters(standing: Standing, partial: bool) -> bool:
    return partial or standing.outlook("cleared") != standing.outlook("stands")


def _recurrences(standings: Standings, asking: Asking, partial: bool) -> Script[list[str]]:
    """Finds which regressions recur, and so count toward ρ."""
    found = []
    for provider, standing in standings.items():
        for item in standing.items if _matters(standing, partial) else ():
            if item.outcome == "regression" and not item.rounds:
                wager = Wager(suspect_of(provider, item), Claim(), _recurs, standing.items)
                found.append((standing, item, wager))
    warnings = yield from run_rounds(
        asking, lambda: [wager for *_, wager in found if wager.status == "pending"]
    )
    for standing, item, wager in found:
        standing.record_round(item, _RESULTS.get(wager.status, "unknown"))
    return warnings


def _recurs(claim: Claim) -> Status:
    return recurs(claim.rounds, claim.control)


def _second_runs(standings: Standings, asking: Asking, partial: bool) -> Script[list[str]]:
    """Runs base once more where it failed and head is not known to pass, since that may hide a regression."""
    failed: dict[Suspect, Item] = {}
    for provider, standing in standings.items():
        if partial or (_matters(standing, partial) and standing.outlook("cleared") == Exit.PASSED):
            for item in standing.items:
                if item.base.state == "fail" and item.head.state != "pass" and not item.base_again:
                    failed[suspect_of(provider, item)] = item
    seconds = yield from asking.again(asking.turn("base", 1, "second"), list(failed))
    unasked = []
    for suspect, side in seconds.items():
        if side.unasked != "over_budget":
            failed[suspect].base_again = side
        if side.state != "fail" and failed[suspect].head.unasked == "stopped":
            unasked.append(suspect)
    for suspect, head in (yield from asking.again(asking.turn("head"), unasked)).items():
        standings[suspect.provider].record(failed[suspect], head)
    for standing in standings.values():
        standing.find_suspects()
    return [_SKIPPED] if any(side.unasked == "over_budget" for side in seconds.values()) else []


def _open_suspicions(standings: Standings, partial: bool) -> list[Wager]:
    wagers = []
    for provider, standing in standings.items():
        suspicions = standing.suspicions
        if suspicions and _matters(standing, partial):
            for item, claim in suspicions.claims:
                if suspicions.fate(claim) == "pending":
                    wagers.append(Wager(suspect_of(provider, item), claim, suspicions.status, standing.items))
    return wagers
