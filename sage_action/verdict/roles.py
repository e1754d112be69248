"""The one table of what each kind of case may do."""

from typing import Literal, NamedTuple

CaseRole = Literal["counted", "held_out", "added", "open", "edited"]
Scope = Literal["nothing", "regressed", "all"]
"""What is examined for harm: nothing, the whole cases that regressed, or every check."""


class Rights(NamedTuple):
    in_ledger: bool = False
    harm: Scope = "nothing"
    """The most that is examined. Each role's suspects have a k of their own, so that none dilutes another's."""
    guards_always: bool = False
    """It is examined in every mode, and whatever the edit gains."""
    may_fix: bool = False
    """Beside held-out cases only they may, since the author can read the others."""
    shows_fix: bool = False
    """It was written to show a fix, so one unlucky first run does not rule that out."""


RIGHTS: dict[CaseRole, Rights] = {
    # Base's cases, and the added ones too under `count_new_cases`.
    "counted": Rights(in_ledger=True, harm="all", may_fix=True),
    # The cases of `holdout`. They take the place of the counted ones.
    "held_out": Rights(in_ledger=True, harm="all", may_fix=True),
    # The cases that only head has.
    "added": Rights(harm="regressed", may_fix=True, shows_fix=True),
    # Beside held-out cases, the suite's own.
    "open": Rights(harm="all", guards_always=True),
    # Head's form of a case that it edits. It is asked only to tell the reviewer, where base's form regressed.
    "edited": Rights(),
}


def narrower(one: Scope, other: Scope) -> Scope:
    return min(one, other, key=("nothing", "regressed", "all").index)
