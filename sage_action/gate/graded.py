"""The rule on scores from 0 to 1: Δ = G − λL, ρ = L / Σ base, and the sign-flip test.

G and L are the total gain and loss. A change within the dead band is a tie.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from sage_action.gate.decision import Condition, Ruling, certainty, gravest_fault
from sage_action.gate.rule import Rule, Verdict
from sage_action.gate.sign_flip import sign_flip

ONE = 63_000_000
"""A full score. Six decimals and the mean of up to ten passes and fails are whole numbers of this unit."""
_GRID = ONE // 300
"""The test weighs each change to this step, and as one step at least. Any weights by size alone keep its level."""


class Scored(NamedTuple):
    """An item's scores in units of 1/ONE. None is unknown."""

    base: int | None
    head: int | None
    counts: bool | None = True
    """Whether a loss counts toward ρ. None where it is not known if it recurs."""


def units(score: float) -> int:
    return round(score * ONE)


def change(base: int, head: int, band: int) -> int:
    return head - base if abs(head - base) > band else 0


def decide_graded(items: Sequence[Scored], rule: Rule, band: int) -> Ruling:
    """Δ and p only improve as a head score rises or a base score falls, so the ends bound every filling."""
    known, worst, best = _fillings(items, band)
    delta, least, most = (_delta(changes, rule.lam) for changes in (known, worst, best))
    gain = Condition(float(delta), float(least), float(most), 0.0, certainty(least > 0, most > 0))
    p, sure = _test(known, rule)
    (high, sure), (low, possible) = (
        (p, sure) if each == known else _test(each, rule) for each in (worst, best)
    )
    evidence = Condition(p, low, high, float(rule.alpha), certainty(sure, possible))
    cap = _cap(items, rule.tau, band)
    verdict = _verdict(gain.holds, evidence.holds, cap.holds)
    _, worst_total, best_total = map(sum, _fillings(items, 0))
    mastered = sum(item.base or 0 for item in items) // ONE
    fault = gravest_fault(sum(best), over_cap=cap.holds is False, outweighed=gain.holds is False)
    return Ruling(
        verdict=verdict,
        gain=gain,
        evidence=evidence,
        cap=cap,
        mastered=mastered,
        allowance=rule.allowance(mastered),
        naive=_verdict(certainty(worst_total > 0, best_total > 0)),
        pairing_only=_verdict(gain.holds, cap.holds),
        reason=fault if verdict == "abstain" else None,
        excused=sum(item.counts is False for item in items),
    )


def loses(items: Sequence[Scored], level: Fraction, band: int) -> bool:
    """The test in reverse: whether the scores fell by more than luck explains, however the unknowns turn out."""
    *_, best = _fillings(items, band)
    return sum(best) < 0 and _test([-size for size in best], Rule(Fraction(1), level, Fraction(1)))[1]


def _fillings(items: Sequence[Scored], band: int) -> tuple[list[int], list[int], list[int]]:
    """The changes among the known items, at worst and at best."""

    def changes(pairs: Iterable[tuple[int, int]]) -> list[int]:
        return [size for base, head in pairs if (size := change(base, head, band))]

    known = changes((b, h) for b, h, _ in items if b is not None and h is not None)
    open_ = [(b, h) for b, h, _ in items if b is None or h is None]
    worst = changes((ONE if b is None else b, h or 0) for b, h in open_)
    best = changes((b or 0, ONE if h is None else h) for b, h in open_)
    return known, known + worst, known + best


def _delta(changes: list[int], lam: Fraction) -> Fraction:
    return (sum(c for c in changes if c > 0) + lam * sum(c for c in changes if c < 0)) / ONE


def _test(changes: list[int], rule: Rule) -> tuple[float, bool]:
    steps = [max(1, (abs(c) + _GRID // 2) // _GRID) * (1 if c > 0 else -1) for c in changes]
    return sign_flip(steps, rule.lam, rule.alpha)


def _cap(items: Sequence[Scored], tau: Fraction, band: int) -> Condition:
    def loss(base: int, head: int) -> int:
        return max(0, -change(base, head, band))

    def share(lost: int, mass: int) -> Fraction:
        return Fraction(lost, mass) if mass else Fraction(0)

    known = [(loss(b, h), b, counts) for b, h, counts in items if b is not None and h is not None]
    lost, mass = sum(n for n, _, counts in known if counts is not False), sum(b for _, b, _ in known)
    no_head = [b for b, h, _ in items if b is not None and h is None]
    no_base = [h for b, h, _ in items if b is None]
    # At worst an unknown base is 0 or 1, and those that lose most from 1 are the first to raise ρ.
    added = accumulate(sorted((loss(ONE, h or 0) for h in no_base), reverse=True), initial=0)
    most_lost, sure_mass = lost + sum(loss(b, 0) for b in no_head), mass + sum(no_head)
    high = max(share(most_lost + more, sure_mass + n * ONE) for n, more in enumerate(added))
    most_mass = sure_mass + sum(ONE if h is None else min(ONE, h + band) for h in no_base)
    low = share(sum(n for n, _, counts in known if counts), most_mass)
    return Condition(
        float(share(lost, mass)), float(low), float(high), float(tau), certainty(high <= tau, low <= tau)
    )


def _verdict(*holds: bool | None) -> Verdict:
    return "commit" if all(holds) else "abstain" if False in holds else "undecided"
