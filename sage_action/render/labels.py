"""Looks up the words of the test that a comparison used."""

from sage_action.report import Comparison
from sage_action.verdict.methods import Labels, method_of


def labels(comparison: Comparison) -> Labels:
    return method_of(comparison.policy).labels


def filled(label: str, comparison: Comparison, **texts: str) -> str:
    """Fills a label's braces with the comparison's counts, and with `texts`."""
    ledger, decision = comparison.ledger, comparison.decision
    return label.format(
        both_pass=ledger.both_pass,
        both_fail=ledger.both_fail,
        level=ledger.both_pass + ledger.both_fail,
        mastered=decision.mastered,
        allowance=decision.allowance,
        counted=ledger.regressions - decision.excused,
        **texts,
    )
