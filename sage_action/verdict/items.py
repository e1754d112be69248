"""Writes each case out as an item of the report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sage_action.gate.betting import Bet, Fate
from sage_action.gate.ledger import State
from sage_action.report import Claim, Item, Rerun
from sage_action.report.items import RoundResult
from sage_action.verdict.inquiry import Inquiry
from sage_action.verdict.observations import Pair
from sage_action.verdict.screening import WHOLE, Expectation
from sage_action.verdict.standing import Standing

FIRMEST_FIRST: tuple[Fate, ...] = ("stands", "unknown", "pending", "cleared")

_RESULTS: dict[tuple[State, State], RoundResult] = {
    ("pass", "fail"): "recurred",
    ("pass", "unknown"): "unknown",
    ("fail", "unknown"): "unknown",
    ("unknown", "fail"): "unknown",
    ("unknown", "unknown"): "unknown",
}
_RECURRENCE: dict[Fate, RoundResult] = {"stands": "recurred", "cleared": "cleared", "unknown": "unknown"}


class Items:
    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._recurrences = {case.id: bet for case, bet in standing.recurrences}
        self._claims: dict[str, list[Claim]] = defaultdict(list)
        for inquiry in (*standing.harms, *standing.guards, standing.fixes):
            for id, claim in _claims_of(inquiry):
                self._claims[id].append(claim)
        if standing.policy.seeks_harm and standing.scope != "all":
            self._add_unexamined()

    def of(self, cases: Sequence[Pair]) -> list[Item]:
        outcome = self._standing.method.outcome
        items = [
            Item(
                case.id,
                outcome(case.base, case.head),
                case.base,
                case.head,
                case.input,
                case.expected,
                case.tags,
            )
            for case in cases
        ]
        noted = {*self._claims, *self._recurrences, *self._standing.seen.reruns}
        for place, case in enumerate(cases):
            if case.id in noted or case.deleted or case.role == "held_out":
                self._complete(items[place], case)
        return items

    def _add_unexamined(self) -> None:
        """Lists what a gain excuses too, so that the reviewer sees it."""
        examined = {id for id, claims in self._claims.items() if not all(claim.fix for claim in claims)}
        for inquiry in self._standing.harms_within("all"):
            for suspect in inquiry.suspects:
                if suspect.case.id not in examined and suspect.check.state(suspect.case.head) == "fail":
                    self._claims[suspect.case.id].append(
                        Claim(suspect.check.assertion, bar=suspect.check.bar)
                    )

    def _complete(self, item: Item, case: Pair) -> None:
        seen = self._standing.seen
        item.deleted = case.deleted
        if case.role == "held_out" and item.outcome == "regression":
            item.fate = "stands"  # Unlike an open case's, it needs no rounds to count.
        item.reruns = tuple(seen.reruns.get(case.id, ()))
        item.base_again = next(
            (each.base for each in seen.reruns_for(case.id, "harm_screen") if each.base), None
        )
        item.edited = next((each.head for each in seen.reruns_for(case.id, "edited")), None)
        if bet := self._recurrences.get(case.id):
            item.fate, item.rounds = bet.fate, _recurrence(bet)
        item.claims = tuple(self._claims.get(case.id, ()))
        fates = {claim.fate for claim in item.claims}
        if "stands" in fates or fates == {"cleared"}:
            item.confirmed = "stands" in fates
        if suspicions := [claim for claim in item.claims if not claim.fix]:
            gravest = min(suspicions, key=lambda claim: FIRMEST_FIRST.index(claim.fate))
            item.fate = gravest.fate
            if not seen.policy.confirm_regressions:
                item.rounds = tuple(_RESULTS.get(states, "cleared") for states in gravest.rounds)


def _claims_of(inquiry: Inquiry) -> Iterator[tuple[str, Claim]]:
    for suspect, bet in inquiry.bets:
        check, reruns = suspect.check, inquiry.rounds_of(suspect)
        counted = reruns if bet.fate == "unknown" else reruns[: bet.rounds]
        rounds = tuple(_states(rerun, check) for rerun in counted)
        yield (
            suspect.case.id,
            Claim(check.assertion, suspect.fix, rounds, inquiry.fate(suspect, bet), check.bar),
        )


def _states(rerun: Rerun, check: Expectation = WHOLE) -> tuple[State, State]:
    base, head = (check.state(side) if side else "unknown" for side in (rerun.base, rerun.head))
    return base, head


def _recurrence(bet: Bet) -> tuple[RoundResult, ...]:
    return () if bet.fate == "pending" else (_RECURRENCE[bet.fate],)
