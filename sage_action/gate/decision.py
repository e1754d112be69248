"""A verdict, with everything needed to explain it."""

from collections.abc import Callable
from fractions import Fraction
from typing import Literal

from msgspec import Struct

from sage_action.gate.advice import Advice, advise
from sage_action.gate.binomial import p_value
from sage_action.gate.ledger import Ledger, Tally
from sage_action.gate.rule import NAIVE, Rule, Verdict

Reason = Literal["worse", "broke_too_much", "too_little_evidence", "no_change"]


class Condition(Struct, frozen=True):
    value: float
    """Over the items known on both sides."""
    low: float
    high: float
    """`low` and `high` bound the value over every filling of the unknowns."""
    threshold: float
    holds: bool | None
    """None where it depends on the unknowns."""


class Ruling(Struct, frozen=True):
    verdict: Verdict
    gain: Condition
    """Δ > 0"""
    evidence: Condition
    """p < α"""
    cap: Condition
    """ρ ≤ τ"""
    mastered: int
    allowance: int
    """The regressions that the cap allows among the `mastered` items."""
    naive: Verdict
    pairing_only: Verdict
    reason: Reason | None = None
    advice: Advice | None = None
    """`reason` and `advice` are set when the verdict is `abstain`. Only the binomial test can name changes."""
    excused: int = 0
    """Regressions that did not recur, and so are not in ρ."""


def decide(ledger: Ledger, rule: Rule, doubtful: int = 0) -> Ruling:
    """`doubtful` regressions may yet be excused from ρ."""
    verdict, lenient = rule.verdict(ledger, doubtful), rule.excusing(doubtful)
    most_wins, most_mastered = ledger.hopeful(), ledger.hopeful(ledger.either_way)

    def condition(
        measure: Callable[[Rule, Tally], float],
        threshold: Fraction,
        test: Callable[[Rule, Tally], bool],
        best: Tally,
    ) -> Condition:
        low, high = sorted((measure(rule, ledger.worst), measure(lenient, best)))
        holds = certainty(test(rule, ledger.worst), test(lenient, best))
        return Condition(measure(rule, ledger.known), low, high, float(threshold), holds)

    return Ruling(
        verdict=verdict,
        gain=condition(lambda r, t: float(r.delta(t)), Fraction(0), Rule.gains, most_wins),
        evidence=condition(
            lambda r, t: p_value(t.wins, t.regressions, r.lam), rule.alpha, Rule.convinces, most_wins
        ),
        cap=condition(Rule.rho, rule.tau, Rule.within_cap, most_mastered),
        mastered=ledger.surely_mastered,
        allowance=rule.allowance(ledger.surely_mastered),
        naive=NAIVE.verdict(ledger),
        pairing_only=rule._replace(alpha=Fraction(1)).verdict(ledger, doubtful),
        reason=why_abstain(ledger, lenient) if verdict == "abstain" else None,
        advice=advise(ledger, lenient) if verdict == "abstain" else None,
        excused=rule.excused,
    )


def certainty(at_worst: bool, at_best: bool) -> bool | None:
    return True if at_worst else None if at_best else False


def why_abstain(ledger: Ledger, rule: Rule) -> Reason:
    best = ledger.hopeful()
    over_cap = not rule.within_cap(ledger.hopeful(ledger.either_way))
    return gravest_fault(best.wins - best.regressions, over_cap=over_cap, outweighed=not rule.gains(best))


def gravest_fault(total: int, *, over_cap: bool, outweighed: bool) -> Reason:
    """Takes what remains however the unknowns turn out. `outweighed` means that Δ is not above 0."""
    if total < 0:
        return "worse"
    if over_cap:
        return "broke_too_much"
    if total == 0:
        return "no_change"
    return "broke_too_much" if outweighed else "too_little_evidence"
