"""From a verdict to the check, under the modes and `must_pass`. These are this project's, not the paper's."""

from collections.abc import Collection
from fractions import Fraction
from typing import Literal

from msgspec import Struct

from sage_action.errors import Exit
from sage_action.gate.binomial import significant
from sage_action.gate.ledger import Ledger, Tally
from sage_action.gate.recurrence import Fate
from sage_action.gate.rule import Verdict

Ground = Literal[
    "verdict",
    "must_pass",
    "no_harm",
    "net_harm",
    "regression",
    "open_regression",
    "possible_harm",
    "fix",
    "no_fix",
    "possible_fix",
    "nothing_measured",
    "never_loaded",
]

_EXITS = {"commit": Exit.PASSED, "abstain": Exit.BLOCKED, "undecided": Exit.UNDECIDED}


class Check(Struct, frozen=True):
    exit_code: Exit
    """Before `report` mode or a waiver lifts it."""
    ground: Ground = "verdict"


def strict(verdict: Verdict) -> Check:
    return Check(_EXITS[verdict])


def no_harm(verdict: Verdict, ledger: Ledger, fates: Collection[Fate], alpha: Fraction) -> Check:
    """Passes a commit, and any edit with no net harm and no regression that stands. `fates` are the regressions'."""
    if verdict == "commit":
        return strict(verdict)
    if harms(ledger.hopeful(), alpha):
        found = Check(Exit.BLOCKED, "net_harm")
    elif "stands" in fates:
        found = Check(Exit.BLOCKED, "regression")
    elif ledger.may_regress or harms(ledger.worst, alpha) or any(fate != "cleared" for fate in fates):
        return Check(Exit.UNDECIDED, "possible_harm")
    else:
        return Check(Exit.PASSED, "no_harm")
    return found if verdict == "abstain" else strict(verdict)


def with_fix(harm: Check, verdict: Verdict, fixes: Collection[Fate]) -> Check:
    """Narrows the check of `no-harm` to edits with a confirmed fix."""
    if verdict == "commit" or harm.ground == "net_harm":
        return harm
    if "stands" in fixes:
        return Check(Exit.PASSED, "fix") if harm.exit_code == Exit.PASSED else harm
    if "unknown" in fixes:
        return harm if harm.exit_code == Exit.BLOCKED else Check(Exit.UNDECIDED, "possible_fix")
    return Check(Exit.BLOCKED, "no_fix") if verdict == "abstain" else strict(verdict)


def with_open_cases(check: Check, fates: Collection[Fate]) -> Check:
    """Beside held-out cases, the open ones can block only through a regression that stands."""
    if check.exit_code == Exit.BLOCKED:
        return check
    if "stands" in fates:
        return Check(Exit.BLOCKED, "open_regression")
    return Check(Exit.UNDECIDED, "possible_harm") if "unknown" in fates and not check.exit_code else check


def harms(tally: Tally, alpha: Fraction) -> bool:
    """The test in reverse. It gets half of α, and the fresh rounds get the other half."""
    return significant(tally.regressions, tally.wins, Fraction(1), alpha / 2)


def guarded(check: Check, broken: bool, unknown: bool) -> Check:
    """`broken` and `unknown` say whether any item under `must_pass` is so."""
    if broken:
        return Check(Exit.BLOCKED, "must_pass")
    return Check(Exit.UNDECIDED, "must_pass") if unknown and check.exit_code == Exit.PASSED else check


def unseen_share(mastered: int, alpha: float) -> float:
    """An edit could break this share of inputs like the mastered ones, and still break none of them with probability α."""
    return 1 - alpha ** (1 / mastered) if mastered else 1.0
