"""Several candidates against one base, under Holm's correction."""

from collections.abc import Sequence

from sage_action.errors import Exit
from sage_action.report import Comparison
from sage_action.verdict.judging import judge_again

Candidate = list[Comparison]
"""One comparison for each provider. All must pass, so the candidate's p is the largest."""


def corrected(candidates: Sequence[Candidate], unjudged: int = 0) -> list[Candidate]:
    """Steps down from α/K, in order of p, until one fails the test. `unjudged` candidates count in K."""
    rivals, found = len(candidates) + unjudged, list(candidates)
    for index in sorted(range(len(found)), key=lambda index: _worst_p(found[index])):
        found[index] = [judge_again(each, rivals=rivals) for each in found[index]]
        if all(each.decision.evidence.holds for each in found[index]):
            rivals -= 1
    return found


def best(candidates: Sequence[Candidate]) -> int | None:
    """The place of the one to keep: a commit before any other pass, then by Δ, p and the order given."""

    def merit(index: int) -> tuple[bool, float, float]:
        found = candidates[index]
        commits = all(each.verdict == "commit" for each in found)
        return commits, sum(each.decision.gain.low for each in found), -_worst_p(found)

    passing = (
        n for n, found in enumerate(candidates) if all(c.check.exit_code == Exit.PASSED for c in found)
    )
    return max(passing, key=merit, default=None)


def _worst_p(candidate: Candidate) -> float:
    return max(each.decision.evidence.high for each in candidate)
