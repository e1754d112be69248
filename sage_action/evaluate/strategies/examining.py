"""Looks into a first pass, for as long as that could change the check."""

from collections.abc import Callable, Mapping
from functools import partial

from sage_action.errors import Exit
from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Script, Suspect
from sage_action.evaluate.strategies.rounds import Wager, run_rounds
from sage_action.gate.betting import Status, recurs
from sage_action.gate.ledger import State
from sage_action.gate.recurrence import Round
from sage_action.report import Claim, Item, Side
from sage_action.verdict.claims import Inquiry, has_a_pass
from sage_action.verdict.standing import Standing

_RESULTS: dict[Status, Round] = {"stands": "recurred", "cleared": "cleared"}
_SKIPPED = "The budget in 'max_calls' did not cover a second run of what base fails, so that was skipped."


def examine(standings: Mapping[str, Standing], asking: Asking, *, partial: bool = False) -> Script[list[str]]:
    """Runs the rounds that the policy asks for on each provider's items, and returns warnings.

    With `partial` results, as in a shard, there is no telling what matters, so everything is run.
    """
    examination, policy = _Examination(standings, asking, partial), asking.criteria.policy
    warnings = []
    if policy.confirm_regressions:
        warnings += yield from examination.recurrences()
    if policy.seeks_harm:
        yield from examination.finish_head(
            lambda item: policy.mode == "fix" or len(item.base.assertions or ()) > 1
        )
    if policy.mode == "fix":  # Without a fix, nothing else matters.
        examination.find_claims()
        warnings += yield from run_rounds(asking, examination.open_fixes)
    warnings += yield from examination.second_runs()
    warnings += yield from run_rounds(asking, examination.open_suspicions)
    return list(dict.fromkeys(warnings))


def suspect_of(provider: str, item: Item) -> Suspect:
    return Suspect(provider, item.id, item.input)


class _Examination:
    def __init__(self, standings: Mapping[str, Standing], asking: Asking, partial: bool) -> None:
        self._standings, self._asking, self._partial = standings, asking, partial

    def find_claims(self) -> None:
        for standing in self._standings.values():
            standing.find_claims()

    def recurrences(self) -> Script[list[str]]:
        """Finds which regressions recur, and so count toward ρ."""
        found = []
        for standing in self._standings.values():
            if not any(self._asking.is_unfinished(item.id) for item in standing.items):
                standing.find_claims()  # With no fix to confirm, `fix` may already be lost.
        for provider, standing in self._mattering().items():
            for item in standing.items:
                if item.outcome == "regression" and not item.rounds:
                    wager = Wager(
                        suspect_of(provider, item), Claim(), _recurs, standing.method.states, standing.items
                    )
                    found.append((standing, item, wager))
        warnings = yield from run_rounds(
            self._asking, lambda: [wager for *_, wager in found if wager.status == "pending"]
        )
        for standing, item, wager in found:
            standing.record_round(item, _RESULTS.get(wager.status, "unknown"))
        return warnings

    def finish_head(self, is_needed: Callable[[Item], bool]) -> Script[None]:
        """Asks head for what an early stop left out, where that could hold a claim or the only pass."""
        for provider, standing in self._standings.items():
            if standing.outlook("cleared") != Exit.PASSED or standing.verdict("stands") == "commit":
                continue
            items = [item for item in standing.items if self._asking.is_unfinished(item.id)]
            if standing.ledger.surely_mastered:
                items = list(filter(is_needed, items))
            heads = yield from self._asking.again(
                self._asking.turn("head"), [suspect_of(provider, item) for item in items]
            )
            for item, head in zip(items, heads.values(), strict=True):
                standing.record(item, head)

    def open_fixes(self) -> list[Wager]:
        """Gives the fixes to test, until one is confirmed."""
        wagers = []
        for provider, standing in self._standings.items():
            assert standing.fixes
            is_needed = not standing.fixes.fates()["stands"] and standing.verdict("stands") != "commit"
            if self._partial or (is_needed and self._matters(standing)):
                wagers += _wagers(provider, standing, standing.fixes)
        return wagers

    def second_runs(self) -> Script[list[str]]:
        """Runs base once more where it failed and head is not known to pass, since that may hide a regression."""
        failed: dict[Suspect, Item] = {}
        for provider, standing in self._standings.items():
            if self._partial or standing.outlook("cleared") == Exit.PASSED:
                rests_on_no_harm = standing.policy.seeks_harm and standing.verdict("stands") != "commit"
                for item in (*(standing.items if rests_on_no_harm else ()), *standing.evidence.open_cases):
                    if item.base.state == "fail" and item.head.state != "pass" and not item.base_again:
                        failed[suspect_of(provider, item)] = item
        seconds = yield from self._asking.again(self._asking.turn("base", 1, "second"), list(failed))
        for suspect, side in seconds.items():
            if side.unasked != "over_budget":
                failed[suspect].base_again = side
        yield from self.finish_head(lambda item: _may_pass(item.base_again))
        self.find_claims()
        return [_SKIPPED] if any(side.unasked == "over_budget" for side in seconds.values()) else []

    def open_suspicions(self) -> list[Wager]:
        wagers = []
        for provider, standing in self._mattering().items():
            harms = standing.harms if self._partial or standing.verdict("stands") != "commit" else []
            for inquiry in filter(None, (*harms, standing.open_harms)):
                wagers += _wagers(provider, standing, inquiry)
        return wagers

    def _mattering(self) -> dict[str, Standing]:
        return {
            provider: standing for provider, standing in self._standings.items() if self._matters(standing)
        }

    def _matters(self, standing: Standing) -> bool:
        return self._partial or standing.outlook("cleared") != standing.outlook("stands")


def _wagers(provider: str, standing: Standing, inquiry: Inquiry) -> list[Wager]:
    others = [*standing.items, *standing.evidence.open_cases]
    return [
        Wager(suspect_of(provider, item), claim, inquiry.status, partial(_states, claim.assertion), others)
        for item, claim in inquiry.claims
        if inquiry.fate(claim) == "pending"
    ]


def _states(assertion: str | None, base: Side, head: Side) -> tuple[State, State]:
    return base.state_of(assertion), head.state_of(assertion)


def _recurs(claim: Claim) -> Status:
    return recurs(claim.rounds, claim.control)


def _may_pass(side: Side | None) -> bool:
    return side is not None and (side.state == "unknown" or has_a_pass(side))
